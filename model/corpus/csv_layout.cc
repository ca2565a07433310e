#include "model/corpus/csv_layout.h"

#include <absl/strings/ascii.h>

#include "model/corpus/column_roles.h"
#include "model/corpus/format_choice.h"

namespace chaintag {
namespace {

using Header = std::span<const std::string>;

// A file's first rows, as one dialect reads them.
struct Reading {
  struct Row {
    size_t line;
    std::vector<std::string> cells;
  };
  CsvDialect dialect;
  std::vector<Row> rows = {};  // From the header on, without the empty ones.
  bool has_header = false;
  bool has_empty_row = false;
  absl::Status too_wide = {};  // Of its first row, with any separator.

  // The greatest is the likeliest.
  auto Merit() const {
    const size_t width = rows.empty() ? 0 : rows[0].cells.size();
    const size_t fitting =
        std::ranges::count_if(rows, [width](const Row& row) { return row.cells.size() == width; });
    return std::tuple(has_header, 10 * fitting >= 9 * rows.size(), width);
  }
};

// The column that the user names, or else the model's, or one with a usual name.
std::optional<size_t> ColumnFor(ColumnRole role, std::string_view named,
                                std::string_view remembered, Header header) {
  if (!named.empty()) {
    const std::vector<size_t> columns =
        FindColumns("", named, header).value_or(std::vector<size_t>());
    return columns.empty() ? std::nullopt : std::optional(columns[0]);
  }
  const std::optional<size_t> column =
      ParseColumnNumber(remembered) ? std::nullopt : FindColumn(remembered, header);
  return column ? column : UsualColumn(role, header);
}

bool IsName(std::string_view column) {
  // No table is as wide as a year.
  constexpr int kMostColumns = 1'000;
  return !column.empty() &&
         ParseColumnNumber(TakeUntil(column, ',')).value_or(INT32_MAX) >= kMostColumns;
}

bool IsHeader(Header cells, bool is_first, const DataOptions& options, const Purpose& purpose) {
  if (IsName(options.text_column)) return FindColumn(options.text_column, cells).has_value();
  if (!options.text_column.empty()) {
    const auto is_word = [](const std::string& cell) {
      return std::ranges::none_of(
          cell, [](char byte) { return byte == ' ' || absl::ascii_isdigit(byte); });
    };
    return is_first && (UsualColumn(ColumnRole::kText, cells) ||
                        (cells.size() > 1 && std::ranges::all_of(cells, is_word)));
  }
  const auto names = [](const std::string& flag) { return IsName(flag) ? flag : ""; };
  const InputSpec* known = purpose.KnownInput();
  const std::optional<size_t> token = ColumnFor(ColumnRole::kToken, names(options.token_column),
                                                known != nullptr ? known->token_column : "", cells);
  const std::optional<size_t> label =
      ColumnFor(ColumnRole::kLabel, names(options.label_column), purpose.UsualLabelColumn(), cells);
  const std::optional<size_t> sequence =
      ColumnFor(ColumnRole::kSequence, names(options.sequence_column), "", cells);
  // One usual name might be a token. A label of the model's is no name.
  if (label && purpose.model != nullptr && purpose.model->labels.Find(cells[*label])) return false;
  return (token &&
          (label || sequence || IsName(options.token_column) || (is_first && cells.size() == 1))) ||
         (label && (sequence || IsName(options.label_column)));
}

Reading Read(std::string_view start, CsvDialect dialect, const DataOptions& options,
             const Purpose& purpose) {
  constexpr size_t kMostTitleRows = 10;
  constexpr size_t kMostRows = 2'000;
  Reading reading{dialect};
  CsvRows rows(reading.dialect);
  const absl::Status ending = rows.Feed(start, false, [&](Header cells) {
    if (IsEmptyRow(cells)) {
      reading.has_empty_row |= reading.rows.size() > 1;
      return absl::OkStatus();
    }
    if (!reading.has_header && reading.rows.size() <= kMostTitleRows &&
        IsHeader(cells, reading.rows.empty(), options, purpose))
      reading = {.dialect = reading.dialect, .has_header = true};
    reading.rows.push_back({rows.line(), {cells.begin(), cells.end()}});
    return reading.rows.size() < kMostRows ? absl::OkStatus() : absl::CancelledError();
  });
  if (reading.rows.empty() && absl::IsOutOfRange(ending)) reading.too_wide = ending;
  return reading;
}

// Those who write tabs seldom put cells in quotes, and a quotation mark out of place shows it.
bool QuotesCells(std::string_view start) {
  if (start.contains("\n\"\t") || start.contains("\t\"\t") || start.contains("\t\"\n"))
    return false;
  return CsvRows({'\t'}).Feed(start, false, [](Header /*cells*/) { return absl::OkStatus(); }).ok();
}

Reading BestReading(std::string_view start, const DataOptions& options, const Purpose& purpose) {
  std::optional<Reading> best;
  absl::Status too_wide;
  for (const char separator : {',', ';', '\t', '|'}) {
    Reading reading =
        Read(start, {separator, separator != '\t' || QuotesCells(start)}, options, purpose);
    too_wide.Update(reading.too_wide);
    if (!best || reading.Merit() > best->Merit()) best = std::move(reading);
  }
  best->too_wide = too_wide;
  return *std::move(best);
}

// A plain `id` may as well count the rows.
std::optional<size_t> RepeatingId(const Reading& reading, Header header) {
  const std::optional<size_t> column = FindColumn("id", header);
  for (size_t index = 2; column && index < reading.rows.size(); ++index) {
    const Header before = reading.rows[index - 1].cells;
    const Header cells = reading.rows[index].cells;
    if (*column < std::min(before.size(), cells.size()) &&
        (cells[*column].empty() || cells[*column] == before[*column]))
      return column;
  }
  return std::nullopt;
}

bool HoldsTexts(const Reading& reading, size_t column) {
  size_t spaces = 0;
  for (const Reading::Row& row : reading.rows)
    spaces += column < row.cells.size() ? std::ranges::count(Trim(row.cells[column]), ' ') : 0;
  return spaces > reading.rows.size();
}

absl::Status PlaceTokens(const Reading& reading, const DataOptions& options, const Purpose& purpose,
                         CsvLayout& layout) {
  const Header header = layout.header;
  const InputSpec* known = purpose.KnownInput();
  const auto named = [&](std::string_view flag, const std::string& name,
                         std::optional<size_t>& column) -> absl::Status {
    if (name.empty()) return absl::OkStatus();
    CHAINTAG_ASSIGN(const std::vector<size_t> columns, FindColumns(flag, name, header));
    column = columns[0];
    return columns.size() == 1 ? absl::OkStatus() : Invalid("{} names one column of CSV", flag);
  };
  if (!options.token_column.empty()) {
    CHAINTAG_ASSIGN(layout.inputs, FindColumns("--token-column", options.token_column, header));
  } else if (known != nullptr && IsName(known->token_column) == reading.has_header) {
    layout.inputs = FindColumns("", known->token_column, header).value_or(layout.inputs);
  }
  const auto ends_in_label = [&](const Reading::Row& row) {
    return purpose.needs_labels || purpose.model->labels.Find(Trim(row.cells.back()));
  };
  const bool is_bare =
      !reading.has_header && header.size() == 2 &&
      2 * std::ranges::count_if(reading.rows, ends_in_label) > std::ssize(reading.rows);
  const std::optional<size_t> usual = is_bare ? 0 : UsualColumn(ColumnRole::kToken, header);
  if (layout.inputs.empty() && usual) layout.inputs = {*usual};
  layout.label = is_bare ? header.size() - 1
                         : ColumnFor(ColumnRole::kLabel, "", purpose.UsualLabelColumn(), header);
  layout.sequence = UsualColumn(ColumnRole::kSequence, header).or_else([&] {
    return RepeatingId(reading, header);
  });
  layout.document = UsualColumn(ColumnRole::kDocument, header);
  CHAINTAG_TRY(named("--label-column", options.label_column, layout.label));
  CHAINTAG_TRY(named("--sequence-column", options.sequence_column, layout.sequence));
  if (layout.label && std::ranges::contains(layout.inputs, *layout.label)) layout.label.reset();

  const std::string columns = ListColumns(reading.rows[0].cells);
  const bool holds_texts = !layout.inputs.empty() && options.token_column.empty() &&
                           HoldsTexts(reading, layout.inputs[0]);
  if (!purpose.needs_labels && (layout.inputs.empty() || holds_texts))
    return Invalid(
        "say which column to tag, with --text-column, or with --token-column if each row is a "
        "token. The first row has {}",
        columns);
  if (holds_texts)
    return Invalid(
        "{} holds whole texts, but labelled CSV has a row for each token. Write texts as JSON "
        "lines, with spans or with lists of tokens and labels",
        layout.NameOf(layout.inputs[0]));
  if (layout.inputs.empty() || (purpose.needs_labels && !layout.label))
    return Invalid(
        "say which columns to read, with --token-column, --label-column and --sequence-column. The "
        "first row has {}",
        columns);
  constexpr size_t kLongestUsualSequence = 1'000;
  if (!layout.sequence && !reading.has_empty_row && header.size() > layout.inputs.size() + 1 &&
      reading.rows.size() > kLongestUsualSequence)
    return Invalid(
        "nothing shows where its sequences end; name the column that does with --sequence-column. "
        "The first row has {}",
        columns);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CsvLayout> CsvLayout::Find(std::string_view start, const DataOptions& options,
                                          const Purpose& purpose) {
  const Reading reading = BestReading(start, options, purpose);
  if (!reading.has_header) CHAINTAG_TRY(reading.too_wide);
  if (reading.rows.empty()) return Invalid("it has no whole row");
  CsvLayout layout;
  layout.dialect = reading.dialect;
  layout.header.resize(reading.rows[0].cells.size());
  if (reading.has_header) {
    layout.header_line = reading.rows[0].line;
    layout.header = reading.rows[0].cells;
  }
  for (const std::string& name :
       {options.text_column, options.token_column, options.label_column}) {
    if (!reading.has_header && IsName(name))
      return Invalid("no column is called {}. The first row has {}", Quoted(name),
                     ListColumns(reading.rows[0].cells));
  }
  if (options.text_column.empty()) {
    CHAINTAG_TRY(PlaceTokens(reading, options, purpose, layout));
    return layout;
  }
  if (purpose.needs_labels)
    return Invalid("a column of text has no labels; labelled CSV has a row for each token");
  CHAINTAG_ASSIGN(const std::vector<size_t> columns,
                  FindColumns("--text-column", options.text_column, layout.header));
  if (columns.size() != 1) return Invalid("--text-column names one column");
  layout.text = columns[0];
  return layout;
}

std::string CsvLayout::NameOf(size_t column) const {
  return header[column].empty() ? fmt::format("column {}", column) : Quoted(header[column]);
}

bool HasCsvHeader(const DataSource& source) {
  constexpr size_t kEnoughForHeader = 4096;
  const Reading reading =
      BestReading(source.start.substr(0, kEnoughForHeader), source.options, source.purpose);
  if (!reading.has_header || reading.rows[0].cells.size() < 2) return false;
  if (FormatOfPath(source.path) == Format::kCsv || IsName(source.options.token_column) ||
      IsName(source.options.label_column))
    return true;
  // Other columns are input to a template, or to a model that has them.
  const InputSpec* known = source.purpose.KnownInput();
  return reading.rows[0].line == 1 && source.purpose.template_columns <= 1 &&
         (known == nullptr || known->columns == 1 || IsName(known->token_column));
}

}  // namespace chaintag
