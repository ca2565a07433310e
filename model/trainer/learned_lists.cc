#include "model/trainer/learned_lists.h"

#include <algorithm>
#include <numeric>

namespace chaintag {
namespace {

// Such a fold would find few of its words in the lists, and so teach nothing of the whole lists.
bool OneFoldHasMost(const Examples& examples, std::span<const size_t> folds) {
  std::array<size_t, kFolds> positions{};
  for (size_t index = 0; index < folds.size(); ++index)
    positions[folds[index]] += examples[index].length;
  return 3 * *std::max_element(positions.begin(), positions.end()) >
         2 * std::accumulate(positions.begin(), positions.end(), size_t{0});
}

}  // namespace

absl::StatusOr<LearnedLists> LearnedLists::Create(const Model& model, const Model* init,
                                                  const Examples& examples,
                                                  std::span<const Sequence> sequences) {
  const FeatureSpec& spec = model.features;
  LearnedLists lists;
  lists.folds_ = AssignFolds(sequences);
  if (const auto lexicon = spec.lists.find(""); lexicon != spec.lists.end()) {
    lists.lexicon_.emplace(lexicon->second);
    for (size_t index = 0; index < sequences.size(); ++index)
      lists.lexicon_->Add(examples, index, lists.folds_[index], sequences[index].columns[0],
                          model.info);
  }
  CHAINTAG_ASSIGN(const Template lines, ParseTemplate(spec.text, spec.name));
  const size_t counted = OneFoldHasMost(examples, lists.folds_) ? 0 : sequences.size();
  for (const auto& [name, macro] : lines.CountedMacros()) {
    const bool inherits = init != nullptr && init->features.lists.contains(name);
    CHAINTAG_ASSIGN(LabelTally tally,
                    LabelTally::Create(macro, spec, model.info.input.tokenizer,
                                       inherits ? init->features.lists.at(name) : ""));
    for (size_t index = 0; index < counted; ++index)
      tally.Add(examples, index, lists.folds_[index], sequences[index].columns);
    lists.tallies_.emplace(name, std::move(tally));
  }
  return lists;
}

void LearnedLists::Write(std::optional<size_t> hidden_fold, size_t min_count,
                         FeatureSpec& spec) const {
  if (lexicon_) spec.lists[""] = lexicon_->Text(hidden_fold);
  for (const auto& [name, tally] : tallies_) spec.lists[name] = tally.Text(hidden_fold, min_count);
}

}  // namespace chaintag
