#include "model/trainer/learned_lists.h"

#include <algorithm>
#include <numeric>

namespace chaintag {
namespace {

// Such a fold would find few of its words in the lists, and so teach nothing of the whole lists.
bool OneFoldHasMost(const Examples& examples, const Folds& folds) {
  std::array<size_t, kFolds> positions{};
  for (const size_t index : folds.originals) positions[folds.of[index]] += examples[index].length;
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
  const Folds& folds = lists.folds_;
  const auto inherited = [init](const std::string& name) {
    return init != nullptr && init->features.lists.contains(name)
               ? std::string_view(init->features.lists.at(name))
               : "";
  };
  if (spec.lists.contains("")) {
    Lexicon& lexicon = lists.lexicon_.emplace(inherited(""));
    for (const size_t index : folds.originals)
      lexicon.Add(examples, index, folds.of[index], sequences[index].columns[0], model.info);
  }
  CHAINTAG_ASSIGN(const Template lines, ParseTemplate(spec.text, spec.name));
  const std::map<std::string, Macro> macros = lines.CountedMacros();
  std::span<const size_t> counted = folds.originals;
  if (!macros.empty() && OneFoldHasMost(examples, folds)) {
    lists.skips_labels_ = true;
    counted = {};
  }
  for (const auto& [name, macro] : macros) {
    CHAINTAG_ASSIGN(LabelTally tally,
                    LabelTally::Create(macro, spec, model.info.input.tokenizer, inherited(name)));
    for (const size_t index : counted)
      tally.Add(examples, index, folds.of[index], sequences[index].columns);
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
