#include "model/dataset/learned_lists.h"

#include <algorithm>
#include <numeric>

#include "model/core/thread_team.h"
#include "model/dataset/example_filler.h"

namespace chaintag {
namespace {

// Such a fold would find few of its words in the lists, and so teach nothing of the whole lists.
bool OneFoldHasMost(const TrainingData& data, std::span<const size_t> counted) {
  std::array<size_t, kFolds> positions{};
  for (const size_t index : counted) positions[data.folds.Of(index)] += data.examples[index].length;
  return 3 * *std::max_element(positions.begin(), positions.end()) >
         2 * std::accumulate(positions.begin(), positions.end(), size_t{0});
}

}  // namespace

absl::StatusOr<LearnedLists> LearnedLists::Create(const TrainingData& data, const Model* init,
                                                  std::span<const Sequence> sequences,
                                                  std::span<const size_t> taught) {
  const Model& model = data.model;
  const Examples& examples = data.examples;
  const FeatureSpec& spec = model.features;
  const Folds& folds = data.folds;
  LearnedLists lists;
  std::vector<size_t> counted;
  std::set_intersection(folds.originals.begin(), folds.originals.end(), taught.begin(),
                        taught.end(), std::back_inserter(counted));
  const auto inherited = [init](const std::string& name) {
    return init != nullptr && init->features.lists.contains(name)
               ? std::string_view(init->features.lists.at(name))
               : "";
  };
  if (spec.lists.contains("")) {
    Lexicon& lexicon = lists.lexicon_.emplace(inherited(""));
    for (const size_t index : counted)
      lexicon.Add(examples, index, folds.Of(index), sequences[index].columns[0], model.info);
    lexicon.Seal();
  }
  const std::map<std::string, Macro> macros = data.lines.CountedMacros();
  if (!macros.empty() && OneFoldHasMost(data, counted)) {
    lists.skips_labels_ = true;
    counted.clear();
  }
  for (const auto& [name, macro] : macros) {
    CHAINTAG_ASSIGN(LabelTally tally,
                    LabelTally::Create(macro, spec, model.info.input.tokenizer, inherited(name)));
    for (const size_t index : counted)
      tally.Add(examples, index, folds.Of(index), sequences[index].columns);
    tally.Seal();
    lists.tallies_.emplace(name, std::move(tally));
  }
  return lists;
}

void LearnedLists::Write(std::optional<size_t> hidden_fold, size_t min_count,
                         FeatureSpec& spec) const {
  if (lexicon_) spec.lists[""] = lexicon_->Text(hidden_fold);
  for (const auto& [name, tally] : tallies_) spec.lists[name] = tally.Text(hidden_fold, min_count);
}

absl::Status ExtractWithLearnedLists(std::span<const Sequence> sequences,
                                     std::span<const size_t> taught, const DatasetOptions& options,
                                     const Model* init, TrainingData& data) {
  FeatureSpec& spec = data.model.features;
  CHAINTAG_ASSIGN(const LearnedLists lists, LearnedLists::Create(data, init, sequences, taught));
  if (lists.skips_labels())
    options.log.Info(
        "one sequence is most of the data, so the step `labels` learns nothing from it");
  // The last part is what is shown the whole lists, and makes the model's own.
  std::vector<size_t> parts(sequences.size(), kFolds);
  for (const size_t index : taught) parts[index] = data.folds.Of(index);
  std::array<std::vector<size_t>, kFolds + 1> members;
  for (size_t index = 0; index < parts.size(); ++index) members[parts[index]].push_back(index);
  FeatureSpec whole_spec;
  Extractor whole;
  const MemoryGuard guard(options);
  std::mutex mutex;
  const auto extract = [&](size_t part) -> absl::Status {
    if (part < kFolds && members[part].empty()) return absl::OkStatus();
    FeatureSpec own = spec;
    lists.Write(part < kFolds ? std::optional(part) : std::nullopt, options.min_count, own);
    CHAINTAG_ASSIGN(Extractor extractor,
                    Extractor::Create(data.lines, own, data.model.info.input, &data.extractor));
    CHAINTAG_TRY(
        ExampleFiller(extractor, guard, data.examples, mutex).Fill(members[part], sequences));
    if (part == kFolds)
      std::tie(whole_spec, whole) = std::pair(std::move(own), std::move(extractor));
    return absl::OkStatus();
  };
  std::array<absl::Status, kFolds + 1> statuses;
  ThreadTeam(std::min(options.threads, statuses.size()))
      .ParallelFor(statuses.size(), [&](size_t part) { statuses[part] = extract(part); });
  for (const absl::Status& status : statuses) CHAINTAG_TRY(status);
  spec = std::move(whole_spec);
  data.extractor = std::move(whole);
  if (const auto lexicon = spec.lists.find(""); lexicon != spec.lists.end()) {
    options.log.Info(
        "lexicon: {} from the training data",
        Counted(std::count(lexicon->second.begin(), lexicon->second.end(), '\n'), "span"));
  }
  return absl::OkStatus();
}

absl::StatusOr<TrainingData> WithListsFrom(std::span<const size_t> taught, const TrainingData& data,
                                           DatasetOptions options, const Model* init) {
  TrainingData copy;
  copy.examples = data.examples.WithoutFeatures();
  copy.training_count = data.training_count;
  copy.training_positions = data.training_positions;
  copy.model = data.model;
  copy.lines = data.lines;
  copy.extractor = data.extractor;
  copy.folds = data.folds;
  options.log = {};
  CHAINTAG_TRY(ExtractWithLearnedLists(data.sequences, taught, options, init, copy));
  copy.examples.Seal();
  return copy;
}

}  // namespace chaintag
