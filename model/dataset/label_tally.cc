#include "model/dataset/label_tally.h"

#include <numeric>

#include "model/core/text.h"
#include "model/features/label_counts.h"

namespace chaintag {

absl::StatusOr<LabelTally> LabelTally::Create(const Macro& macro, const FeatureSpec& spec,
                                              Tokenizer tokenizer, std::string_view inherited) {
  LabelTally tally;
  CHAINTAG_ASSIGN(tally.attribute_, tally.attributes_.Add(macro, spec, tokenizer));
  while (!inherited.empty()) {
    std::string_view line = TakeUntil(inherited, '\n');
    const uint32_t text = tally.NumberOf(TakeUntil(line, '\t'));
    LabelCounts::EachCount(line, [&](std::string_view label, size_t count) {
      tally.CountOf(text, label).inherited = count;
    });
  }
  return tally;
}

uint32_t LabelTally::NumberOf(std::string_view text) {
  const auto [found, is_new] = by_text_.try_emplace(HashText(text).id, lines_.size());
  if (is_new) lines_.push_back({storage_.Keep(text)});
  return found->second;
}

LabelTally::Count& LabelTally::CountOf(uint32_t text, std::string_view label) {
  std::vector<Count>& counts = lines_[text].counts;
  const auto found = std::ranges::lower_bound(counts, label, {}, &Count::label);
  return found != counts.end() && found->label == label ? *found : *counts.insert(found, {label});
}

void LabelTally::Add(const Examples& examples, size_t index, size_t fold,
                     std::span<const Column> columns) {
  const Example& example = examples[index];
  for (size_t position = 0; position < example.length; ++position) {
    const std::span<const Label> own = examples.LabelsAt(example, position);
    if (own.size() != 1) continue;
    const std::string_view cell = columns[attributes_[attribute_].column][position];
    const auto [text, is_new] = by_cell_.try_emplace(HashText(cell).id);
    if (is_new) text->second = NumberOf(attributes_.Evaluate(attribute_, cell));
    ++CountOf(text->second, examples.label_names()[own[0]]).by_fold[fold];
  }
}

void LabelTally::Seal() {
  by_text_ = by_cell_ = decltype(by_text_)();
  std::ranges::sort(lines_, {}, &Line::text);
}

std::string LabelTally::Text(std::optional<size_t> hidden_fold, size_t min_count) const {
  std::string list;
  for (const auto& [text, counts] : lines_) {
    const size_t start = list.size();
    size_t total = 0;
    size_t needed = std::max<size_t>(1, min_count);
    list += text;
    for (const Count& count : counts) {
      // The earlier model may have been trained on this very data, so the two are not summed.
      const size_t all = std::max(
          count.inherited, std::accumulate(count.by_fold.begin(), count.by_fold.end(), size_t{0}));
      const size_t shown = all - (hidden_fold ? count.by_fold[*hidden_fold] : 0);
      if (shown != 0)
        ((list += '\t').append(count.label) += '\t') += fmt::format_int(shown).c_str();
      total += shown;
      if (count.inherited != 0) needed = 1;
    }
    list += '\n';
    if (total < needed || !LabelCounts::CanHold(text)) list.resize(start);
  }
  return list;
}

}  // namespace chaintag
