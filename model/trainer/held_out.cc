#include "model/trainer/held_out.h"

#include <algorithm>
#include <cmath>

#include "model/optimize/vector_math.h"
#include "model/tagger/answerer.h"
#include "model/trainer/objective.h"

namespace chaintag {

Evaluation EvaluateHeldOut(const Problem& problem, std::span<const float> bias, ThreadTeam& team) {
  const Scorer& scorer = problem.scorer();
  std::vector<float> full_bias(scorer.bias().begin(), scorer.bias().end());
  std::copy(bias.begin(), bias.end(), full_bias.begin());
  const Examples& examples = problem.data().examples;
  Evaluation evaluation(problem.data().model.info.labels);
  // Both number labels in this order, so their numbers agree.
  for (const std::string& name : examples.label_names()) evaluation.IdOf(name).IgnoreError();
  std::mutex mutex;
  team.ParallelFor(team.size(), [&](size_t thread) {
    BatchScores scores(scorer.layout());
    Answerer answerer(problem.data().model.info, scorer);
    const Sequence unconstrained;
    std::vector<Result> results;
    std::vector<Question> questions;
    std::vector<Label> known;
    for (size_t index = thread; index < problem.held_out().size(); index += team.size()) {
      const ExampleBatch& batch = problem.held_out()[index];
      results.resize(batch.members.size());
      questions.clear();
      for (Result& result : results) questions.push_back({&unconstrained, &result});
      scores.states.Fill(batch.places(), full_bias);
      scorer.Score(batch.hits, scores);
      answerer.Answer(questions, {.spans = false}, scores);
      for (size_t each = 0; const ExampleBatch::Member& member : batch.members) {
        // An enforced scheme may have no path of this length.
        std::vector<Label>& predicted = results[each++].labels;
        predicted.resize(member.length);
        known.clear();
        for (size_t position = 0; position < predicted.size(); ++position) {
          const std::span<const Label> labels = examples.LabelsAt(*member.example, position);
          known.push_back(labels.size() == 1 ? labels[0] : Evaluation::kUnknown);
        }
        const std::lock_guard lock(mutex);
        evaluation.Add(known, predicted, {});
      }
    }
  });
  return evaluation;
}

bool HasLongFields(const TrainingData& data) {
  const LabelSet& labels = data.model.info.labels;
  const std::optional<Label> outside = labels.Find(labels.marking().outside);
  size_t repeats = 0;
  for (size_t index = 0; index < data.training_count; ++index) {
    const Example& example = data.examples[index];
    for (size_t position = 1; position < example.length; ++position) {
      const std::span<const Label> own = data.examples.LabelsAt(example, position);
      repeats += own.size() == 1 && own[0] != outside &&
                         std::ranges::equal(own, data.examples.LabelsAt(example, position - 1))
                     ? 1
                     : 0;
    }
  }
  return 3 * repeats > data.training_positions;
}

std::optional<Label> DominantOutsideLabel(const TrainingData& data) {
  constexpr double kRareShare = 0.1;
  const LabelSet& labels = data.model.info.labels;
  const std::optional<Label> outside = labels.Find(labels.marking().outside);
  if (!outside || labels.scheme() == Scheme::kNone) return std::nullopt;
  double known = 0;
  double in_spans = 0;
  for (size_t index = 0; index < data.training_count; ++index) {
    for (size_t position = 0; position < data.examples[index].length; ++position) {
      const std::span<const Label> own = data.examples.LabelsAt(data.examples[index], position);
      known += own.size() == 1 ? 1 : 0;
      in_spans += own.size() == 1 && own[0] != outside ? 1 : 0;
    }
  }
  return in_spans < kRareShare * known ? outside : std::nullopt;
}

std::optional<float> FitOutsideBias(const Problem& problem, Label outside, ThreadTeam& team,
                                    const Log& log) {
  constexpr float kStep = 0.25F;
  constexpr int kSteps = 24;
  constexpr size_t kFewestSpans = 20;
  // Recall may cost precision, but F1 can also rise from nearly 0 by labelling everything a span.
  constexpr double kMostMistakes = 1.25;
  constexpr double kLeastUsefulF1 = 0.1;
  std::vector<float> bias(problem.scorer().labels());
  std::vector<double> f1;
  std::vector<double> mistakes;
  for (int step = -1; step <= kSteps; ++step) {
    bias[outside] = static_cast<float>(-step) * kStep;
    const Evaluation evaluation = EvaluateHeldOut(problem, bias, team);
    const Agreement spans = evaluation.Spans();
    if (spans.known < kFewestSpans) {
      log.Info("bias on O: none, since {} held out are too few to fit one",
               Counted(spans.known, "span"));
      return std::nullopt;
    }
    f1.push_back(spans.F1());
    mistakes.push_back(1 - evaluation.Accuracy());
    if (step > 0 && mistakes.back() > kMostMistakes * mistakes[1]) break;
  }
  // F1 on a small set is jagged, so each is judged with its neighbours.
  const auto smoothed = [&](size_t step) { return f1[step] + 2 * f1[step + 1] + f1[step + 2]; };
  size_t best = 0;
  for (size_t step = 1; step + 2 < f1.size(); ++step)
    best = smoothed(step) > smoothed(best) ? step : best;
  if (f1[best + 1] <= std::max(f1[1], kLeastUsefulF1)) {
    log.Info("bias on O: none, since spans are rare but none helps on held-out sequences");
    return 0;
  }
  const float amount = -static_cast<float>(best) * kStep;
  log.Info("bias on O: {:g}, since spans are rare; it takes held-out F1 from {:.4f} to {:.4f}",
           amount, f1[1], f1[best + 1]);
  return amount;
}

// The loss is convex in the factor, so bisection on the sign of its slope finds the minimum.
float FitTemperature(Problem& problem, std::span<const float> weights, ThreadTeam& team) {
  constexpr int kHalvings = 12;
  Objective objective(problem, problem.held_out(), 0, team);
  VariableSet used = VariableSet::None(weights.size());
  for (size_t weight = 0; weight < weights.size(); ++weight) used.Add(weight, weights[weight] != 0);
  objective.Narrow(used);
  Buffer<float> scaled(weights.size());
  Buffer<float> gradient(weights.size());
  double low = 1e-3;
  double high = 30;
  for (int halving = 0; halving < kHalvings; ++halving) {
    const double factor = std::sqrt(low * high);
    std::transform(weights.begin(), weights.end(), scaled.begin(),
                   [factor](float weight) { return static_cast<float>(weight * factor); });
    objective.EvaluateNarrowly(scaled, gradient);
    (Dot(gradient.data(), weights.data(), weights.size()) < 0 ? low : high) = factor;
  }
  return static_cast<float>(1 / std::sqrt(low * high));
}

}  // namespace chaintag
