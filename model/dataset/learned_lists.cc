#include "model/dataset/learned_lists.h"

#include <algorithm>
#include <numeric>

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
  std::vector<std::optional<size_t>> hidden_folds(sequences.size());
  for (const size_t index : taught) hidden_folds[index] = data.folds.Of(index);
  MemoryGuard guard(options);
  for (size_t fold = 0; fold <= kFolds; ++fold) {
    const std::optional<size_t> hidden = fold < kFolds ? std::optional(fold) : std::nullopt;
    lists.Write(hidden, options.min_count, spec);
    CHAINTAG_ASSIGN(data.extractor, Extractor::Create(data.lines, spec, data.model.info.input));
    for (size_t index = 0; index < sequences.size(); ++index) {
      if (hidden_folds[index] != hidden) continue;
      CHAINTAG_TRY(data.examples.Extract(index, data.extractor, sequences[index], guard));
    }
  }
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
  copy.folds = data.folds;
  options.log = {};
  CHAINTAG_TRY(ExtractWithLearnedLists(data.sequences, taught, options, init, copy));
  copy.examples.Seal();
  return copy;
}

}  // namespace chaintag
