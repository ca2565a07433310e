// CoNLL-U, its Plus and Universal NER's .iob2: an id, the token, and then fields that are never
// features, since they would give the label away or be absent when tagging.
#include <fmt/ranges.h>

#include <algorithm>

#include "model/core/text.h"
#include "model/corpus/column_roles.h"
#include "model/corpus/conllu_fields.h"
#include "model/corpus/row_syntax.h"

namespace chaintag {
namespace {

class TreebankSyntax final : public RowSyntax {
 public:
  // With `is_open_ended`, the first row decides how many fields follow the named ones.
  TreebankSyntax(const DataSource& source, std::vector<std::string> names, size_t form,
                 std::vector<size_t> label_fields, bool is_open_ended)
      : RowSyntax(source, Separator::kTabs),
        names_(std::move(names)),
        id_(FindColumn("ID", names_)),
        form_(form),
        misc_(FindColumn("MISC", names_)),
        fields_(is_open_ended ? 0 : names_.size()),
        label_fields_(std::move(label_fields)) {}

  std::string Describe() const override {
    std::vector<std::string> labels;
    labels.reserve(label_fields_.size());
    for (const size_t field : label_fields_) labels.push_back(EscapeBytes(names_[field]));
    return fmt::format("tokens in {} and labels in {}", EscapeBytes(names_[form_]),
                       fmt::join(labels, " and "));
  }

  absl::StatusOr<bool> Settle(Cursor& sample, bool is_last) override {
    const size_t label_field = label_fields_[0];
    const std::vector<Row> rows = SampleRows(sample, SIZE_MAX);
    if (!rows.empty() && fields_ == 0)
      fields_ =
          std::max(rows[0].cells.size(), purpose_.needs_labels ? label_field + 1 : label_field);
    if (label_field == fields_) before_label_ = "\t";
    if (first_line_ == 0 && !rows.empty()) first_line_ = rows[0].line;
    if (first_line_ == 0) return false;
    const auto has_label = [&](const Row& row) {
      return std::ranges::any_of(label_fields_, [&](size_t field) {
        return field >= row.cells.size() || row.cells[field] != "_";
      });
    };
    if (!purpose_.needs_labels || std::ranges::any_of(rows, has_label)) return true;
    if (!is_last) return false;
    sample.line = first_line_;
    return Invalid(
        "{} is empty in every row. If the labels are in another field, name it with --label-column",
        EscapeBytes(names_[label_field]));
  }

  void Write(const Record& record, const Result& result, const ModelInfo& model,
             std::string& out) const override {
    if (label_fields_.size() == 1) return RowSyntax::Write(record, result, model, out);
    const char* copied = record.source.data();
    std::vector<std::string_view> cells(fields_);
    for (size_t position = 0; position < result.labels.size(); ++position) {
      std::string_view row = record.label_slots[position];
      out.append(copied, row.data());
      copied = row.data() + row.size();
      std::ranges::fill(cells, "");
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

  bool HasNoSpaceAfter(Cells cells) const {
    for (std::string_view misc = misc_ ? cells[*misc_] : ""; !misc.empty();) {
      if (TakeUntil(misc, '|') == "SpaceAfter=No") return true;
    }
    return false;
  }

  void NoteMultiword(std::string_view range, Cells cells, Record& record) const {
    const std::optional<uint16_t> first = ParseNumber<uint16_t>(TakeUntil(range, '-'));
    const std::optional<uint16_t> last = ParseNumber<uint16_t>(range);
    if (!first || !last || *last <= *first) return;
    const MultiwordRow row{static_cast<uint32_t>(record.label_slots.size()), *last - *first + 1U,
                           cells[form_]};
    record.clues.multiwords.push_back(row);
    if (HasNoSpaceAfter(cells)) record.clues.unspaced.push_back(row.first + row.count);
  }

  absl::Status AddRow(Cells cells, Record& record) const override {
    if (cells.size() != fields_) {
      return Invalid("{} where there should be {}, with tabs between them and _ for an empty one",
                     Counted(cells.size(), "field"), fields_);
    }
    const std::string_view id = id_ ? cells[*id_] : "";
    const size_t not_digit = id.find_first_not_of("0123456789");
    if (not_digit != std::string_view::npos) {
      // A multiword range (3-4) or an empty node (3.1) is kept in the output, but is no position.
      const char mark = not_digit > 0 ? id[not_digit] : ' ';
      if (mark == '-' && purpose_.needs_labels) NoteMultiword(id, cells, record);
      if (mark == '-' || mark == '.') return absl::OkStatus();
      return Invalid(
          "the first field must be the token's number, but is {}. For a plain column file, use "
          "--format columns",
          Quoted(id));
    }
    record.sequence.columns.resize(1);
    record.sequence.columns[0].push_back(cells[form_]);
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
      if (index + 1 < label_fields_.size() && cell.contains(kBetweenFields))
        return Invalid("{} holds a space, so its field must come last in --label-column",
                       Quoted(cell));
      if (index > 0) label += kBetweenFields;
      label += cell;
    }
    AddLabel(record.sequence.storage.Keep(label), {cells.front().begin(), cells.back().end()},
             record);
    return absl::OkStatus();
  }

  const std::vector<std::string> names_;
  const std::optional<size_t> id_;
  const size_t form_;
  const std::optional<size_t> misc_;
  size_t fields_;
  size_t first_line_ = 0;
  const std::vector<size_t> label_fields_;
};

}  // namespace

MadeSyntax MakeConlluSyntax(const DataSource& source) {
  const DataOptions& options = source.options;
  std::vector<std::string> names = GlobalColumns(source.start);
  if (names.empty()) names = ConlluColumns();
  CHAINTAG_ASSIGN(std::vector<size_t> fields,
                  LabelFields(options.label_column, source.purpose, names));
  if (fields.size() > 1 && !options.label_separator.empty())
    return Invalid("--label-separator cannot go with a --label-column of several fields");
  const std::optional<size_t> form = options.token_column.empty()
                                         ? UsualColumn(ColumnRole::kToken, names)
                                         : FindColumn(options.token_column, names);
  if (!form || std::ranges::contains(fields, *form))
    return Invalid("--token-column must name one field that is not the label. They are {}",
                   ListColumns(names));
  return std::make_unique<TreebankSyntax>(source, std::move(names), *form, std::move(fields),
                                          false);
}

MadeSyntax MakeIob2Syntax(const DataSource& source) {
  return std::make_unique<TreebankSyntax>(source,
                                          std::vector<std::string>{"ID", "field 2", "field 3"},
                                          kForm, std::vector<size_t>{kForm + 1}, true);
}

}  // namespace chaintag
