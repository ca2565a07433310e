// Judges and adjusts a problem's current weights by its held-out examples.
#pragma once

#include "model/eval/evaluation.h"
#include "model/trainer/problem.h"

namespace chaintag {

// `bias` has an amount for each label, or is empty.
Evaluation EvaluateHeldOut(const Problem& problem, std::span<const float> bias, ThreadTeam& team);

// The label O, if spans are so rare that the likeliest labelling finds too few of them.
std::optional<Label> DominantOutsideLabel(const TrainingData& data);

// The bias on `outside` that gives the best F1 of those that do no other harm, which may be 0.
// Nothing if there are too few spans to tell. Logs what it gains.
std::optional<float> FitOutsideBias(const Problem& problem, Label outside, ThreadTeam& team,
                                    const Log& log);

// The number to divide the weights by, so that the held-out labels are likeliest.
float FitTemperature(Problem& problem, std::span<const float> weights, ThreadTeam& team);

// Whether over a third of the positions repeat the label before them, other than O, as in
// citations.
bool HasLongFields(const TrainingData& data);

}  // namespace chaintag
