// CoNLL-U and Universal NER's .iob2: an id, the token, and then fields that are never features,
// since they would give the label away or be absent when tagging.
#include <fmt/ranges.h>

#include <algorithm>

#include "model/core/text.h"
#include "model/corpus/conllu_fields.h"
#include "model/corpus/row_syntax.h"

namespace chaintag {
namespace {

bool HasNoSpaceAfter(Cells cells) {
  if (cells.size() != kConlluFieldCount) return false;
  for (std::string_view misc = cells[kMisc]; !misc.empty();) {
    if (TakeUntil(misc, '|') == "SpaceAfter=No") return true;
  }
  return false;
}

void NoteMultiword(Cells cells, Record& record) {
  std::string_view range = cells[kId];
  const std::optional<uint16_t> first = ParseNumber<uint16_t>(TakeUntil(range, '-'));
  const std::optional<uint16_t> last = ParseNumber<uint16_t>(range);
  if (!first || !last || *last <= *first) return;
  const MultiwordRow row{static_cast<uint32_t>(record.label_slots.size()), *last - *first + 1U,
                         cells[kForm]};
  record.clues.multiwords.push_back(row);
  if (HasNoSpaceAfter(cells)) record.clues.unspaced.push_back(row.first + row.count);
}

class TreebankSyntax final : public RowSyntax {
 public:
  // `fields` is 0 if the first row decides.
  TreebankSyntax(const DataOptions& options, Purpose purpose, size_t fields,
                 std::vector<size_t> label_fields)
      : RowSyntax(options, purpose, Separator::kTabs),
        fields_(fields),
        label_fields_(std::move(label_fields)) {}

  absl::StatusOr<bool> Settle(Cursor& sample) override {
    const std::vector<Row> rows = SampleRows(sample);
    if (rows.empty()) return false;
    const size_t label_field = label_fields_[0];
    if (fields_ == 0)
      fields_ =
          std::max(rows[0].cells.size(), purpose_.needs_labels ? label_field + 1 : label_field);
    if (label_field == fields_) before_label_ = "\t";
    return true;
  }

  void Write(const Record& record, const Result& result, const ModelInfo& model,
             std::string& out) const override {
    if (label_fields_.size() == 1) return RowSyntax::Write(record, result, model, out);
    const char* copied = record.source.data();
    for (size_t position = 0; position < result.labels.size(); ++position) {
      std::string_view row = record.label_slots[position];
      out.append(copied, row.data());
      copied = row.data() + row.size();
      std::array<std::string_view, kConlluFieldCount> cells;
      for (std::string_view& cell : cells) {
        while (cell.empty() && !row.empty()) cell = TakeUntil(row, '\t');
      }
      SpreadLabel(model.labels[result.labels[position]], label_fields_, cells);
      fmt::format_to(std::back_inserter(out), "{}", fmt::join(cells, "\t"));
    }
    out.append(copied, record.source.data() + record.source.size());
  }

 private:
  bool IsComment(std::string_view /*line*/) const override { return true; }

  absl::Status AddRow(Cells cells, Record& record) const override {
    if (cells.size() != fields_) {
      return Invalid("{} where there should be {}, with tabs between them and _ for an empty one",
                     Counted(cells.size(), "field"), fields_);
    }
    const size_t not_digit = cells[kId].find_first_not_of("0123456789");
    if (not_digit != std::string_view::npos) {
      // A multiword range (3-4) or an empty node (3.1) is kept in the output, but is no position.
      const char mark = not_digit > 0 ? cells[kId][not_digit] : ' ';
      if (mark == '-' && purpose_.needs_labels) NoteMultiword(cells, record);
      if (mark == '-' || mark == '.') return absl::OkStatus();
      return Invalid(
          "the first field must be the token's number, but is {}. For a plain column file, use "
          "--format columns",
          Quoted(cells[kId]));
    }
    record.sequence.columns.resize(1);
    record.sequence.columns[0].push_back(cells[kForm]);
    std::vector<uint32_t>& unspaced = record.clues.unspaced;
    const size_t next = record.sequence.columns[0].size();
    if (purpose_.needs_labels && HasNoSpaceAfter(cells) &&
        (unspaced.empty() || unspaced.back() < next))
      unspaced.push_back(next);
    if (label_fields_.size() > 1) return AddJoinedLabel(cells, record);
    const std::string_view label =
        label_fields_[0] < fields_ ? cells[label_fields_[0]] : After(cells.back());
    AddLabel(label, label, record);
    return absl::OkStatus();
  }

  // Its slot is the whole row.
  absl::Status AddJoinedLabel(Cells cells, Record& record) const {
    std::string label;
    for (size_t index = 0; purpose_.needs_labels && index < label_fields_.size(); ++index) {
      const std::string_view cell = cells[label_fields_[index]];
      if (cell == options_.unknown_label) {
        label = cell;
        break;
      }
      if (index + 1 < label_fields_.size() && cell.find(kBetweenFields) != std::string_view::npos)
        return Invalid("{} holds a space, so its field must come last in --label-column",
                       Quoted(cell));
      if (index > 0) label += kBetweenFields;
      label += cell;
    }
    AddLabel(record.sequence.storage.Keep(label), {cells.front().begin(), cells.back().end()},
             record);
    return absl::OkStatus();
  }

  size_t fields_;
  const std::vector<size_t> label_fields_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Syntax>> MakeConlluSyntax(const DataOptions& options,
                                                         Purpose purpose) {
  CHAINTAG_ASSIGN(std::vector<size_t> fields, LabelFields(options.label_column, purpose));
  if (fields.size() > 1 && !options.label_separator.empty())
    return Invalid("--label-separator cannot go with a --label-column of several fields");
  return std::make_unique<TreebankSyntax>(options, purpose, kConlluFieldCount, std::move(fields));
}

absl::StatusOr<std::unique_ptr<Syntax>> MakeIob2Syntax(const DataOptions& options,
                                                       Purpose purpose) {
  return std::make_unique<TreebankSyntax>(options, purpose, 0, std::vector<size_t>{kForm + 1});
}

}  // namespace chaintag
