#include "model/trainer/audit.h"

#include <cmath>
#include <ranges>

#include "model/dataset/learned_lists.h"
#include "model/lattice/posterior.h"

namespace chaintag {
namespace {

std::optional<Label> KnownLabel(const Examples& examples, const Example& example, size_t position) {
  const std::span<const Label> labels =
      position < example.length ? examples.LabelsAt(example, position) : std::span<const Label>();
  return labels.size() == 1 ? std::optional(labels[0]) : std::nullopt;
}

// Fills in the verdict on each known label of a held-out example.
void Weigh(const Examples& examples, const Example& example, const Lattice& lattice,
           const Posterior& posterior, std::span<Suspect> verdicts) {
  constexpr float kShareOfNeighbours = 0.6F;
  const size_t stride = lattice.stride();
  for (size_t position = 0; position < example.length; ++position) {
    const std::optional<Label> given = KnownLabel(examples, example, position);
    if (!given) continue;
    const std::optional<Label> previous = KnownLabel(examples, example, position - 1);
    const std::optional<Label> next = KnownLabel(examples, example, position + 1);
    const std::span<const float> marginals = posterior.Marginals(position);
    // A wrong label casts doubt on its neighbours too, so they count only in part.
    const auto merit = [&](Label label) {
      constexpr float kLeast = 1e-30F;
      const float* const steps = lattice.transitions->scores();
      const float beside = lattice.states[position * stride + label] +
                           (previous ? steps[*previous * stride + label] : 0) +
                           (next ? steps[label * stride + *next] : 0);
      return (1 - kShareOfNeighbours) * std::log(std::max(marginals[label], kLeast)) +
             kShareOfNeighbours * std::max(beside, -kMaxWeight);
    };
    Suspect& verdict = verdicts[position];
    verdict.probability = marginals[*given];
    for (Label label = 0; label < marginals.size(); ++label) {
      if (label == *given) continue;
      verdict.doubt = std::max(verdict.doubt, merit(label) - merit(*given));
      if (marginals[label] <= verdict.likelier_probability) continue;
      verdict.likelier = label;
      verdict.likelier_probability = marginals[label];
    }
  }
}

absl::Status WeighFold(const TrainingData& data, const TrainOptions& options, size_t fold,
                       size_t folds, const TrainHooks& hooks, std::span<Suspect> verdicts) {
  // Dealt out in turn, a sequence is judged by the rest of its own document too.
  Split split;
  for (size_t index = 0; index < data.training_count; ++index)
    (data.folds.families[index] % folds == fold ? split.held_out : split.training).push_back(index);
  std::optional<TrainingData> unaware;
  if (data.has_learned_lists) {
    CHAINTAG_ASSIGN(unaware, WithListsFrom(split.training, data, options, nullptr));
  }
  ThreadTeam team(options.threads);
  CHAINTAG_ASSIGN(Problem problem,
                  PoseProblem(unaware ? *unaware : data, split, options, nullptr, hooks, team));
  const std::string stage = fmt::format("fold {} of {}", fold + 1, folds);
  const auto monitor = [&](size_t iteration, double objective, std::span<const float> /*weights*/) {
    if (hooks.progress) hooks.progress({stage, iteration, objective});
    return hooks.IsInterrupted() ? std::optional<std::string>("interrupted") : std::nullopt;
  };
  const Penalty penalty = ChoosePenalty(options, data, nullptr);
  const double tolerance = Roughly(ChooseTolerance(options, data, nullptr));
  problem.SetWeights(Optimize({{penalty.l1, tolerance, IterationLimit(options), team, monitor},
                               problem,
                               options.algorithm,
                               penalty.l2},
                              problem.PointOf(problem.initial()))
                         .point,
                     team);
  if (hooks.IsInterrupted()) return absl::CancelledError("interrupted");

  const Scorer& scorer = problem.scorer();
  team.ParallelFor(problem.held_out().size(), [&](size_t index) {
    const ExampleBatch& batch = problem.held_out()[index];
    BatchScores scores(scorer.layout());
    scores.states.Fill(batch.places(), scorer.bias());
    scorer.Score(batch.hits, scores);
    Posterior posterior;
    for (size_t each = 0; const ExampleBatch::Member& member : batch.members) {
      const Lattice& lattice = scores.lattices[each++];
      if (posterior.Run(lattice).ok())
        Weigh(problem.data().examples, *member.example, lattice, posterior,
              verdicts.subspan(member.example->first, member.length));
    }
  });
  return absl::OkStatus();
}

// The same five positions in a row, in every column, should have the same label in the middle.
// Where they do not, those with the commonest label are left alone, if there is one.
void FindConflicts(const TrainingData& data, std::span<Suspect> verdicts) {
  constexpr size_t kReach = 2;
  struct Use {
    uint64_t context;
    Label label;
    size_t verdict;

    auto operator<=>(const Use&) const = default;
  };
  std::vector<Use> uses;
  for (size_t index = 0; index < verdicts.size() && data.model.info.input.columns != 0; ++index) {
    const Suspect& each = verdicts[index];
    const std::optional<Label> label =
        KnownLabel(data.examples, data.examples[each.example], each.position);
    TextHash context = kEmptyText;
    for (const Column& column : data.sequences[each.example].columns) {
      for (size_t at = each.position - kReach; at != each.position + kReach + 1; ++at)
        context = context.FollowedBy(HashText(at < column.size() ? column[at] : ""))
                      .FollowedBy(HashText("\t"));
    }
    if (label) uses.push_back({context.id, *label, index});
  }
  std::ranges::sort(uses);
  for (const auto same : uses | std::views::chunk_by([](const Use& a, const Use& b) {
                           return a.context == b.context;
                         })) {
    if (same.front().label == same.back().label) continue;
    auto groups =
        same | std::views::chunk_by([](const Use& a, const Use& b) { return a.label == b.label; }) |
        std::ranges::to<std::vector>();
    std::ranges::stable_sort(groups, std::greater(), std::ranges::size);
    for (size_t group = groups[0].size() == groups[1].size() ? 0 : 1; group < groups.size();
         ++group) {
      const Suspect& other = verdicts[groups[group == 0 ? 1 : 0].front().verdict];
      for (const Use& use : groups[group])
        verdicts[use.verdict].conflict = {other.example, other.position};
    }
  }
}

}  // namespace

absl::StatusOr<std::vector<Suspect>> Audit(const TrainingData& data, const TrainOptions& options,
                                           size_t folds, const TrainHooks& hooks) {
  if (data.folds.family_count < 2) return Invalid("an audit needs two different sequences or more");
  folds = std::min(folds, data.folds.family_count);
  std::vector<Suspect> verdicts;
  for (size_t example = 0; example < data.training_count; ++example) {
    for (size_t position = 0; position < data.examples[example].length; ++position)
      verdicts.push_back({example, position, 1, 0, -1, -INFINITY});
  }
  for (size_t fold = 0; fold < folds; ++fold)
    CHAINTAG_TRY(WeighFold(data, options, fold, folds, hooks, verdicts));
  FindConflicts(data, verdicts);
  std::erase_if(verdicts, [](const Suspect& each) {
    return !each.conflict && each.doubt <= 0 && each.likelier_probability <= each.probability;
  });
  std::ranges::stable_sort(verdicts, std::greater(), &Suspect::doubt);
  return verdicts;
}

}  // namespace chaintag
