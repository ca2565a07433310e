// The answers that are read off a lattice's posterior.
#pragma once

#include <span>

#include "model/core/label_set.h"
#include "model/core/options.h"
#include "model/lattice/posterior.h"

namespace chaintag {

void DecodeByMarginals(const Posterior& posterior, size_t length, std::vector<Label>& labels);

// For each position, the likeliest label but the result's own.
void FindRunnersUp(const Posterior& posterior, Result& result);

// Each list is in the order of the labels.
void SelectMarginals(const Posterior& posterior, size_t length, Selection selection,
                     Ragged<LabelProbability>& out);
absl::Status SelectEdgeMarginals(const Lattice& lattice, Posterior& posterior, Selection selection,
                                 Ragged<EdgeProbability>& out);

// The probability that a labelling has exactly this span, of the type of `label`, whatever labels
// spell it.
float SpanProbability(const LabelSet& labels, Posterior& posterior, size_t length, const Span& span,
                      Label label);

}  // namespace chaintag
