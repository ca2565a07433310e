// Column files, as CoNLL, CRF++ and Wapiti have them.
#include <fmt/ranges.h>

#include <algorithm>

#include "model/core/limits.h"
#include "model/corpus/column_layout.h"
#include "model/corpus/line_split.h"
#include "model/corpus/lookalikes.h"

namespace chaintag {
namespace {

bool HaveOneWidth(Rows rows) {
  return std::ranges::all_of(
      rows, [&](const SampleRow& row) { return row.cells.size() == rows[0].cells.size(); });
}

bool HoldSpaces(const LabelSet& labels) {
  return std::ranges::any_of(labels.names(),
                             [](const std::string& name) { return name.contains(' '); });
}

class ColumnSyntax final : public RowSyntax {
 public:
  explicit ColumnSyntax(const DataSource& source) : RowSyntax(source, Separator::kTabs) {}

  bool HoldsConfidence() const override { return true; }

  std::string Describe() const override {
    const std::span<const size_t> inputs = layout_.inputs;
    if (inputs.empty()) return "";
    const size_t unused = layout_.width - inputs.size() - (layout_.label ? 1 : 0);
    return fmt::format("tokens in column {}{} and labels in {}{}", inputs[0],
                       inputs.size() > 1 ? ", " + Counted(inputs.size() - 1, "further input") : "",
                       layout_.is_ragged ? "the last" : fmt::to_string(layout_.label.value_or(0)),
                       unused == 0 ? "" : fmt::format(" ({} left out)", Counted(unused, "column")));
  }

  void Remember(InputSpec& input) const override {
    RowSyntax::Remember(input);
    input.ignores_extra_columns = layout_.is_ragged && purpose_.is_for_wapiti;
    if (!layout_.is_ragged &&
        (layout_.inputs.size() + 1 < layout_.width || !options_.token_column.empty()))
      input.token_column = fmt::to_string(fmt::join(layout_.inputs, ","));
  }

  absl::StatusOr<bool> Settle(Cursor& sample, bool is_last) override {
    if (layout_.width == 0) {
      const std::vector<Row> rows = FirstRows(sample);
      if (rows.empty()) return false;
      CHAINTAG_TRY(Place(rows, sample.line));
    }
    return !ReadsOn() || Survey(SampleRows(sample, SIZE_MAX), is_last);
  }

  void Write(const Record& record, const Result& result, const ModelInfo& model,
             std::string& out) const override {
    if (!turns_spaces_to_tabs_ && !record.starts_document)
      return RowSyntax::Write(record, result, model, out);
    WriteByLines(record, result, model.labels, out);
  }

 private:
  // Comments may be any line that starts with #, if that leaves rows that are numbered.
  std::vector<Row> FirstRows(Cursor sample) {
    is_numbered_ = true;
    std::vector<Row> rows = ChooseSeparator(sample);
    is_numbered_ = !rows.empty() && rows[0].cells.size() > 1 && AreNumbered(rows);
    return is_numbered_ ? rows : ChooseSeparator(sample);
  }

  std::vector<Row> ChooseSeparator(Cursor sample) {
    separator_ = Separator::kTabs;
    std::vector<Row> as_tabs = SampleRows(sample);
    separator_ = Separator::kSpaces;
    std::vector<Row> as_spaces = SampleRows(sample);
    if (as_tabs.empty() || as_spaces.empty()) return as_spaces;
    has_tabs_ = as_tabs[0].cells.size() > 1;
    if (has_tabs_ ? SpacesSeparateToo(as_tabs, as_spaces) : !AreBareTokens(as_spaces))
      return as_spaces;
    separator_ = Separator::kTabs;
    return as_tabs;
  }

  // CRF++ and Wapiti split at both, and their templates and models count on it.
  bool SpacesSeparateToo(Rows as_tabs, Rows as_spaces) const {
    const size_t tabs = as_tabs[0].cells.size();
    const size_t spaces = as_spaces[0].cells.size();
    if (spaces <= tabs) return false;
    const InputSpec* known = purpose_.KnownInput();
    if (known == nullptr)
      return purpose_.template_columns >= tabs && purpose_.template_columns < spaces;
    return !known->tab_separated && (known->ignores_extra_columns || tabs <= known->columns) &&
           spaces >= known->columns && HaveOneWidth(as_spaces);
  }

  // Rows without tabs may still be the tokens of a tab-separated file, spaces and all.
  bool AreBareTokens(Rows as_spaces) const {
    const ModelInfo* model = purpose_.model;
    if (model == nullptr || purpose_.needs_labels || model->input.columns != 1 ||
        !model->input.tab_separated || !options_.token_column.empty())
      return false;
    const size_t width = as_spaces[0].cells.size();
    const bool is_table =
        HaveOneWidth(as_spaces) && width > 1 &&
        (AreNumbered(as_spaces) || (width == 2 && CouldBeLabels(as_spaces, 1, model->labels)));
    return !is_table;
  }

  absl::Status Place(Rows rows, size_t& line) {
    line = rows[0].line;
    starts_with_mark_ = rows[0].cells[0].starts_with('#');
    const size_t width = rows[0].cells.size();
    const InputSpec* known = purpose_.KnownInput();
    const bool is_expected = !options_.label_column.empty() ||
                             (known != nullptr && width > 2 && width - known->columns <= 1);
    if (!options_.format && !is_expected) CHAINTAG_TRY(CheckNotOtherFormat(rows));
    if (width > kMaxColumns)
      return TooLarge("{} columns, past the limit of {}. {}", width, kMaxColumns, kOtherFormats);
    if (const Row* shifted = separator_ == Separator::kTabs ? FindShiftedRow(rows) : nullptr) {
      line = shifted->line;
      return Invalid(
          "other cells are empty here than in the first row, so the columns are unclear. Write _ "
          "in an empty cell");
    }
    CHAINTAG_ASSIGN(layout_, ColumnLayout::Find(rows, options_, purpose_));
    const bool at_spaces = separator_ == Separator::kSpaces;
    if (known == nullptr && options_.label_column.empty())
      CHAINTAG_TRY(CheckLabelsComeLast(rows, at_spaces && !purpose_.template_columns));
    turns_spaces_to_tabs_ =
        at_spaces && purpose_.model != nullptr && HoldSpaces(purpose_.model->labels);
    before_label_ = at_spaces && !has_tabs_ && !turns_spaces_to_tabs_ ? " " : "\t";
    if (!at_spaces && layout_.inputs[0] == 0) cells_after_token_ = width - 1;
    for (const size_t column : std::span(layout_.inputs).subspan(1)) {
      if (FindsOwnInputs(options_, purpose_))
        constants_.emplace_back(column, rows[0].cells[column]);
    }
    return absl::OkStatus();
  }

  // What is true of the first rows may not be of the rest.
  bool ReadsOn() const {
    return !constants_.empty() || (purpose_.is_for_wapiti && !layout_.is_ragged &&
                                   options_.label_column.empty() && options_.token_column.empty());
  }

  // Returns whether it has seen enough.
  bool Survey(Rows rows, bool is_last) {
    constexpr size_t kFewestRowsOfConstant = 10;
    surveyed_rows_ += rows.size();
    std::erase_if(constants_, [&](const auto& constant) {
      return !HoldsOnly(rows, constant.first, constant.second);
    });
    if (purpose_.is_for_wapiti && std::ranges::any_of(rows, [&](const Row& row) {
          return row.cells.size() != layout_.width;
        })) {
      layout_.is_ragged = true;
      layout_.inputs.resize(
          std::clamp<size_t>(purpose_.template_columns.value_or(1), 1, layout_.inputs.size()));
    }
    if (is_last && surveyed_rows_ >= kFewestRowsOfConstant) {
      for (const auto& [column, cell] : constants_) std::erase(layout_.inputs, column);
    }
    return is_last || !ReadsOn();
  }

  bool IsComment(std::string_view line) const override {
    if (is_numbered_) return true;
    if (!line.starts_with("# ") || line.contains('\t')) return false;
    return separator_ == Separator::kTabs || line.find(" = ", 3) != std::string_view::npos;
  }

  absl::Status AddRow(Cells cells, Record& record) const override {
    const bool needs_label = purpose_.needs_labels;
    if (layout_.skips_numbers && IsBetweenNumbers(cells[0])) [[unlikely]]
      return absl::OkStatus();
    if (record.label_slots.empty()) record.width = cells.size();
    if ((cells.size() != layout_.width || cells.size() != record.width) &&
        !MayDiffer(cells.size(), record)) [[unlikely]]
      return WrongWidth(cells, record);
    std::vector<Column>& columns = record.sequence.columns;
    if (record.label_slots.empty()) columns.resize(layout_.inputs.size());
    for (const size_t* input = layout_.inputs.data(); Column& column : columns)
      column.push_back(cells[*input++]);
    const std::string_view label =
        needs_label && !layout_.is_ragged ? cells[layout_.label.value_or(0)] : cells.back();
    // The prediction is a new last column, so that conlleval finds it beside the known label.
    AddLabel(label, After(cells.back()), record);
    return absl::OkStatus();
  }

  // CoNLL-2012 has a further column for each predicate of a sentence.
  bool MayDiffer(size_t width, const Record& record) const {
    if (layout_.is_ragged) return width >= layout_.inputs.size() + (purpose_.needs_labels ? 1 : 0);
    const size_t last = std::max(std::ranges::max(layout_.inputs), layout_.label.value_or(0));
    return width == record.width && last + 1 < std::min(width, layout_.width);
  }

  [[gnu::noinline]] absl::Status WrongWidth(Cells cells, const Record& record) const {
    const size_t width = cells.size() == layout_.width ? record.width : layout_.width;
    std::string_view advice = "Does a token hold a space? Then put tabs between the columns.";
    if (cells.size() < width) {
      advice = cells[0].contains(' ')
                   ? "They have tabs between their cells; does this one have spaces?"
                   : "Is a label or a cell missing?";
      if (cells.size() == 1 && (cells[0] == "\u00A0" || cells[0] == "\u200B"))
        advice = "It holds only an invisible character; should it be empty?";
    } else if (separator_ == Separator::kTabs) {
      advice = "Is a cell missing from the first row?";
    }
    if (starts_with_mark_)
      advice = "The first starts with #, but is no comment, which is # key = value with no tab.";
    const std::string_view formats =
        !purpose_.needs_labels ? kOtherFormats
        : separator_ == Separator::kSpaces
            ? "If each line is a sentence of words, use --format segmented"
            : "";
    return Invalid("{}, but earlier rows have {}. {}{}{}", Counted(cells.size(), "column"), width,
                   advice, formats.empty() ? "" : " ", formats);
  }

  // The slow way, which keeps the output readable: labels with spaces need tabs between all cells,
  // and conlleval wants a -DOCSTART- row as wide as the others.
  void WriteByLines(const Record& record, const Result& result, const LabelSet& labels,
                    std::string& out) const {
    std::vector<std::string_view> cells(kMaxColumns + 2 * kSlack);
    size_t position = 0;
    for (std::string_view rest = record.source; !rest.empty(); out += '\n') {
      const std::string_view line = TrimEnd(TakeUntil(rest, '\n'));
      const bool is_row =
          position < result.labels.size() && record.label_slots[position].data() < rest.data();
      if (!is_row && !line.starts_with("-DOCSTART-")) {
        out += line;
        continue;
      }
      const size_t count = SplitLine(line.data(), true, cells).cells;
      out += turns_spaces_to_tabs_ ? fmt::to_string(fmt::join(std::span(cells).first(count), "\t"))
                                   : line;
      if (is_row) {
        out.append(before_label_).append(labels[result.labels[position]]);
        if (!result.confidence.empty())
          out.append(before_label_)
              .append(ConfidenceText(result.confidence[position]).data(), kConfidenceSize);
        ++position;
      } else {
        const size_t width = layout_.width + (purpose_.with_confidence ? 2 : 1);
        for (size_t cell = count; cell < width; ++cell) out.append(before_label_) += 'O';
      }
    }
  }

  ColumnLayout layout_;
  bool is_numbered_ = false;
  bool starts_with_mark_ = false;
  bool has_tabs_ = false;
  bool turns_spaces_to_tabs_ = false;
  std::vector<std::pair<size_t, std::string>> constants_;  // Inputs with one value so far.
  size_t surveyed_rows_ = 0;
};

}  // namespace

MadeSyntax MakeColumnSyntax(const DataSource& source) {
  return std::make_unique<ColumnSyntax>(source);
}

}  // namespace chaintag
