// CSV, with a row for each token or, to be split into fields, a text in each row. A record's source
// is its rows as they are to be written, and its label slots are where new cells go.
#include <fmt/ranges.h>

#include "model/corpus/column_roles.h"
#include "model/corpus/csv_layout.h"
#include "model/corpus/fields.h"
#include "model/corpus/json_writer.h"
#include "model/corpus/row_syntax.h"

namespace chaintag {
namespace {

class CsvSyntax final : public Syntax {
 public:
  explicit CsvSyntax(const DataSource& source)
      : options_(source.options), purpose_(source.purpose) {}

  Framing framing() const override { return Framing::kParser; }
  bool HoldsConfidence() const override { return true; }
  bool WritesSpans() const override { return fields_.has_value(); }

  std::string Describe() const override {
    if (layout_.inputs.empty() || !layout_.label) return "";
    return fmt::format("tokens in {}, labels in {} and sequences by {}",
                       layout_.NameOf(layout_.inputs[0]), layout_.NameOf(*layout_.label),
                       layout_.sequence ? layout_.NameOf(*layout_.sequence) : "empty rows");
  }

  void Remember(InputSpec& input) const override {
    input.tab_separated = true;
    if (!options_.token_column.empty()) input.token_column = options_.token_column;
    if (layout_.header_line == 0) return;
    if (!options_.label_column.empty() && layout_.label)
      input.label_column = layout_.header[*layout_.label];
    if (options_.token_column.empty()) return;
    std::vector<std::string> names;
    names.reserve(layout_.inputs.size());
    for (const size_t column : layout_.inputs) names.push_back(layout_.header[column]);
    input.token_column = fmt::to_string(fmt::join(names, ","));
  }

  absl::StatusOr<bool> Settle(Cursor& sample, bool is_last) override {
    constexpr size_t kEnoughBytes = size_t{60} << 10;
    constexpr ptrdiff_t kEnoughLines = 20;
    start_ += sample.rest;
    if (!is_last &&
        (start_.size() < kEnoughBytes || std::ranges::count(start_, '\n') < kEnoughLines))
      return false;
    sample.line = 1;
    CHAINTAG_ASSIGN(layout_, CsvLayout::Find(std::exchange(start_, {}), options_, purpose_));
    rows_.emplace(layout_.dialect);
    // One column shows no separator, so it is written in the usual way.
    written_ = layout_.header.size() == 1 ? CsvDialect() : layout_.dialect;
    if (!layout_.text) return true;
    Sequence text;
    text.text = "";
    CHAINTAG_TRY(purpose_.model->input.Check(text));
    fields_.emplace(*purpose_.model);
    return true;
  }

  absl::Status Feed(Cursor& text, bool is_last, std::vector<Record>& records) override {
    const absl::Status status =
        rows_->Feed(text.rest, is_last, [&](Row cells) { return AddRow(cells, records); });
    text.line = rows_->line();
    if (is_last) EndRecord(records);
    return status;
  }

  void Write(const Record& record, const Result& result, const ModelInfo& model,
             std::string& out) const override {
    const char* copied = record.source.data();
    for (size_t position = 0; position < record.label_slots.size(); ++position) {
      out.append(copied, record.label_slots[position].data());
      copied = record.label_slots[position].data();
      if (!record.is_sequence) {
        WriteNames(out);
      } else if (fields_) {
        WriteFields(record, result, out);
      } else {
        const bool is_tagged = position < result.labels.size();
        AddCell(is_tagged ? model.labels[result.labels[position]] : "", out);
        if (purpose_.with_confidence)
          AddCell(is_tagged ? std::string_view(ConfidenceText(result.confidence[position])) : "",
                  out);
      }
    }
    out.append(copied, record.source.data() + record.source.size());
  }

 private:
  using Row = std::span<const std::string>;

  absl::Status AddRow(Row cells, std::vector<Record>& records) {
    const size_t line = rows_->line();
    const size_t width = layout_.header.size();
    if (line < layout_.header_line || IsEmptyRow(cells)) {
      Keep(cells, false);
      if (!layout_.sequence) EndRecord(records);
      return absl::OkStatus();
    }
    // The added columns need names, even where the others have none.
    if (!std::exchange(has_names_, true) && (layout_.header_line != 0 || fields_)) {
      Keep(layout_.header, true);
      EndRecord(records);
      if (layout_.header_line != 0) return absl::OkStatus();
    }
    if (cells.size() > width && !IsEmptyRow(cells.subspan(width))) {
      return Invalid("{}, but the first row has {}. A cell that holds {} must be in quotes",
                     Counted(cells.size(), "cell"), width, Quoted({&layout_.dialect.separator, 1}));
    }
    cells = cells.first(std::min(cells.size(), width));
    if (!layout_.text) return AddPosition(cells, records);
    Begin();
    record_.sequence.text =
        record_.sequence.storage.Keep(*layout_.text < cells.size() ? cells[*layout_.text] : "");
    if (purpose_.echoes_rows) Echo(cells);
    Keep(cells, true);
    EndRecord(records);
    return absl::OkStatus();
  }

  absl::Status AddPosition(Row cells, std::vector<Record>& records) {
    const auto cell = [cells](size_t column) {
      return column < cells.size() ? std::string_view(cells[column]) : "";
    };
    // Some tables give an id in its first row alone, and R and pandas have words for an empty cell.
    static constexpr std::array<std::string_view, 7> kMissing{"",     "NA",   "NaN", "nan",
                                                              "None", "null", "NULL"};
    for (const auto& [column, last] :
         {std::pair{layout_.document, &document_}, std::pair{layout_.sequence, &id_}}) {
      const std::string_view id = column ? Trim(cell(*column)) : "";
      if (std::ranges::contains(kMissing, id) || id == *last) continue;
      EndRecord(records);
      *last = id;
    }
    const bool has_token = !cell(layout_.inputs[0]).empty();
    Keep(cells, has_token);
    if (!has_token) {
      if (record_.empty_token_line == 0) record_.empty_token_line = rows_->line();
      return absl::OkStatus();
    }
    Begin();
    record_.row_lines.push_back(rows_->line());
    Sequence& sequence = record_.sequence;
    sequence.columns.resize(layout_.inputs.size());
    for (size_t input = 0; input < layout_.inputs.size(); ++input) {
      const std::string_view own = cell(layout_.inputs[input]);
      sequence.columns[input].push_back(sequence.storage.Keep(Trim(own).empty() ? own : Trim(own)));
    }
    if (!purpose_.needs_labels) return absl::OkStatus();
    const std::string_view label = Trim(cell(layout_.label.value_or(0)));
    if (label.empty())
      return Invalid("the label is empty. For one that is not known, see --unknown-label");
    AddLabelCell(sequence.storage.Keep(label), options_, sequence);
    return absl::OkStatus();
  }

  void Begin() {
    if (!std::exchange(record_.is_sequence, true)) record_.line = rows_->line();
  }

  void Keep(Row cells, bool gains_cells) {
    if (purpose_.model == nullptr) return;
    for (size_t column = 0; column < (gains_cells ? layout_.header.size() : cells.size());
         ++column) {
      if (column > 0) source_ += written_.separator;
      if (column < cells.size()) written_.AppendCell(cells[column], source_);
    }
    if (gains_cells) slots_.push_back(source_.size());
    source_ += '\n';
  }

  void Echo(Row cells) {
    std::string& echo = record_.echo = R"("row":{)";
    for (size_t column = 0; column < cells.size(); ++column) {
      AppendJsonString(
          layout_.header[column].empty() ? fmt::to_string(column) : layout_.header[column],
          echo += column == 0 ? "" : ",");
      AppendJsonString(cells[column], echo += ':');
    }
    echo += "},";
  }

  void EndRecord(std::vector<Record>& records) {
    record_.source = record_.sequence.storage.Keep(source_);
    for (const size_t slot : slots_) record_.label_slots.push_back(record_.source.substr(slot, 0));
    records.push_back(std::exchange(record_, {}));
    source_.clear();
    slots_.clear();
  }

  // A spreadsheet shows a cell that starts with an apostrophe as text, whatever follows.
  void AddCell(std::string_view cell, std::string& out) const {
    out += written_.separator;
    const std::string_view content = TrimSpace(cell);
    if (content.empty() || !std::string_view("=+-@").contains(content[0]))
      return written_.AppendCell(cell, out);
    written_.AppendCell(std::string("'").append(cell), out);
  }

  void WriteNames(std::string& out) const {
    std::vector<std::string> taken = layout_.header;
    const auto add = [&](std::string name) {
      while (!ParseColumnNumber(name) && FindColumn(name, taken)) name += "_tagged";
      AddCell(taken.emplace_back(std::move(name)), out);
    };
    for (const std::string& name :
         fields_ ? fields_->names() : std::vector<std::string>{"predicted"}) {
      add(name);
      if (purpose_.with_confidence) add(name + "_confidence");
    }
  }

  void WriteFields(const Record& record, const Result& result, std::string& out) const {
    thread_local std::vector<Fields::Value> values;
    fields_->Fill(*record.sequence.text, result, values);
    for (const Fields::Value& value : values) {
      AddCell(value.text, out);
      if (purpose_.with_confidence) AddCell(value.confidence, out);
    }
  }

  const DataOptions options_;
  const Purpose purpose_;
  std::string start_;
  CsvLayout layout_;
  CsvDialect written_;
  std::optional<Fields> fields_;

  // What is being fed.
  std::optional<CsvRows> rows_;
  bool has_names_ = false;
  std::string document_;
  std::string id_;
  Record record_;
  std::string source_;
  std::vector<size_t> slots_;
};

}  // namespace

MadeSyntax MakeCsvSyntax(const DataSource& source) { return std::make_unique<CsvSyntax>(source); }

}  // namespace chaintag
