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
    Counts& counts = tally.texts_[std::string(TakeUntil(line, '\t'))];
    LabelCounts::EachCount(line, [&](std::string_view label, size_t count) {
      counts[std::string(label)].inherited = count;
    });
  }
  return tally;
}

void LabelTally::Add(const Examples& examples, size_t index, size_t fold,
                     std::span<const Column> columns) {
  const Example& example = examples[index];
  for (size_t position = 0; position < example.length; ++position) {
    const std::span<const Label> own = examples.LabelsAt(example, position);
    if (own.size() != 1) continue;
    const std::string_view cell = columns[attributes_[attribute_].column][position];
    Counts*& counts = by_cell_[HashText(cell).id];
    if (counts == nullptr) counts = &texts_[attributes_.Evaluate(attribute_, cell)];
    ++(*counts)[examples.label_names()[own[0]]].by_fold[fold];
  }
}

std::string LabelTally::Text(std::optional<size_t> hidden_fold, size_t min_count) const {
  std::string list;
  for (const auto& [text, counts] : texts_) {
    const size_t start = list.size();
    size_t total = 0;
    size_t needed = std::max<size_t>(1, min_count);
    list += text;
    for (const auto& [label, count] : counts) {
      // The earlier model may have been trained on this very data, so the two are not summed.
      const size_t all = std::max(
          count.inherited, std::accumulate(count.by_fold.begin(), count.by_fold.end(), size_t{0}));
      const size_t shown = all - (hidden_fold ? count.by_fold[*hidden_fold] : 0);
      if (shown != 0) list.append("\t").append(label).append("\t").append(std::to_string(shown));
      total += shown;
      if (count.inherited != 0) needed = 1;
    }
    list += '\n';
    if (total < needed || !LabelCounts::CanHold(text)) list.resize(start);
  }
  return list;
}

}  // namespace chaintag
