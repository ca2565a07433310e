// Column files, as CoNLL, CRF++ and Wapiti have them.
#include <algorithm>

#include "model/core/text.h"
#include "model/corpus/lookalikes.h"
#include "model/corpus/row_syntax.h"
#include "model/features/template.h"

namespace chaintag {
namespace {

constexpr std::string_view kOtherFormats =
    "For running text, use --format text or --format segmented";

class ColumnSyntax final : public RowSyntax {
 public:
  ColumnSyntax(const DataOptions& options, Purpose purpose, int label_column)
      : RowSyntax(options, purpose, Separator::kTabs), requested_label_column_(label_column) {}

  bool HoldsConfidence() const override { return true; }

  absl::StatusOr<bool> Settle(Cursor& sample) override {
    const std::vector<Row> rows = ChooseSeparator(sample);
    if (rows.empty()) return false;
    before_label_ = separator_ == Separator::kSpaces ? " " : "\t";
    sample.line = rows[0].line;
    width_ = rows[0].cells.size();
    if (!options_.format) CHAINTAG_TRY(CheckNotAnotherFormat(rows));
    if (width_ > kMaxColumns)
      return TooLarge("{} columns, past the limit of {}. {}", width_, kMaxColumns, kOtherFormats);
    if (const Row* shifted = separator_ == Separator::kTabs ? FindShiftedRow(rows) : nullptr) {
      sample.line = shifted->line;
      return Invalid(
          "other cells are empty here than in the first row, so the columns are unclear. Write _ "
          "in an empty cell");
    }
    CHAINTAG_TRY(PlaceColumns());
    if (purpose_.model != nullptr) CHAINTAG_TRY(CheckPlausible(rows));
    if (purpose_.model == nullptr && purpose_.earlier_input == nullptr &&
        options_.label_column.empty())
      CHAINTAG_TRY(CheckNotLabelFirst(rows));
    return true;
  }

 private:
  std::vector<Row> ChooseSeparator(Cursor sample) {
    separator_ = Separator::kTabs;
    std::vector<Row> as_tabs = SampleRows(sample);
    if (!as_tabs.empty() && as_tabs[0].cells.size() > 1) return as_tabs;
    separator_ = Separator::kSpaces;
    std::vector<Row> as_spaces = SampleRows(sample);
    // Rows without tabs may still be the bare tokens of a tab-separated file, spaces and all.
    const ModelInfo* model = purpose_.model;
    if (as_tabs.empty() || model == nullptr || purpose_.needs_labels || model->input.columns != 1 ||
        !model->input.tab_separated) {
      return as_spaces;
    }
    const bool labelled = std::all_of(as_spaces.begin(), as_spaces.end(),
                                      [](const Row& row) { return row.cells.size() == 2; }) &&
                          CouldBeLabels(as_spaces, 1);
    if (labelled) return as_spaces;
    separator_ = Separator::kTabs;
    return as_tabs;
  }

  absl::Status CheckNotAnotherFormat(std::span<const Row> rows) const {
    CHAINTAG_TRY(CheckNotOtherText(rows));
    const ModelInfo* model = purpose_.model;
    const bool is_expected =
        !options_.label_column.empty() || (model != nullptr && width_ - model->input.columns <= 1);
    return separator_ == Separator::kTabs && !is_expected ? CheckNotOtherTable(rows)
                                                          : absl::OkStatus();
  }

  // Runs of tabs line columns up, unless every row has as many tabs: then they are a table's empty
  // cells.
  static const Row* FindShiftedRow(std::span<const Row> rows) {
    const auto tabs_before_cells = [](const Row& row) {
      std::vector<ptrdiff_t> tabs{0};
      for (size_t i = 1; i < row.cells.size(); ++i)
        tabs.push_back(tabs.back() +
                       std::count(row.cells[i - 1].end(), row.cells[i].begin(), '\t'));
      return tabs;
    };
    const std::vector<ptrdiff_t> first = tabs_before_cells(rows[0]);
    const Row* shifted = nullptr;
    for (const Row& row : rows) {
      const std::vector<ptrdiff_t> own = tabs_before_cells(row);
      if (own.back() != first.back()) return nullptr;
      if (own != first && shifted == nullptr) shifted = &row;
    }
    return shifted;
  }

  absl::Status PlaceColumns() {
    if (purpose_.model == nullptr) {
      if (width_ < 2) {
        return Invalid(
            "1 column, but training needs tokens and labels, with tabs or spaces between them. "
            "For words with spaces between them, use --format segmented");
      }
      inputs_ = width_ - 1;
    } else {
      const InputSpec& expected = purpose_.model->input;
      inputs_ = expected.columns;
      if (inputs_ == 0)
        return Invalid(
            "the model expects {}, which a column file cannot hold; use --format jsonl or crfsuite",
            expected.Describe());
      if (width_ < inputs_ || (width_ > inputs_ + 1 && !expected.ignores_extra_columns)) {
        return Invalid("{}, but the model takes {}, or {} with the label. {}",
                       Counted(width_, "column"), inputs_, inputs_ + 1, kOtherFormats);
      }
      if (width_ == inputs_ && purpose_.needs_labels) {
        return Invalid("{}, which is the model's input, but this needs the labels too",
                       Counted(width_, "column"));
      }
      ragged_ =
          expected.ignores_extra_columns && !purpose_.needs_labels && requested_label_column_ == -1;
    }
    const auto width = static_cast<int>(width_);
    if (width_ == inputs_) {
      label_column_ = width_;
    } else if (requested_label_column_ < -width || requested_label_column_ >= width) {
      return Invalid("--label-column is {}, but the columns are 0 to {}", requested_label_column_,
                     width - 1);
    } else {
      label_column_ = (requested_label_column_ + width) % width;
    }
    return absl::OkStatus();
  }

  // Refuses input of the right width that is plainly not what the model was trained on.
  absl::Status CheckPlausible(std::span<const Row> rows) const {
    const InputSpec& expected = purpose_.model->input;
    if (expected.ignores_extra_columns) return absl::OkStatus();
    for (size_t input = 0; input < inputs_ && !expected.labels_among_columns; ++input) {
      if (HoldsLabels(rows, ColumnOf(input))) {
        return Invalid(
            "column {} holds the model's labels, but the model reads it as input: it expects {}. "
            "Is a column missing, or is --label-column needed?",
            ColumnOf(input), expected.Describe());
      }
    }
    if (width_ > inputs_ && !purpose_.needs_labels && !CouldBeLabels(rows, label_column_)) {
      return Invalid(
          "the model takes {}, so column {} should be the label, but it holds others, such as {}. "
          "Is it in another column? See --label-column. {}",
          Counted(inputs_, "column"), label_column_, Quoted(rows[0].cells[label_column_]),
          kOtherFormats);
    }
    if (width_ == 1 && AreSentences(rows)) {
      return Invalid("the lines look like sentences, but a column file has one token a line. {}",
                     kOtherFormats);
    }
    return absl::OkStatus();
  }

  bool HoldsLabels(std::span<const Row> rows, size_t column) const {
    const size_t labels = std::count_if(rows.begin(), rows.end(), [&](const Row& row) {
      return column < row.cells.size() && purpose_.model->labels.Find(row.cells[column]);
    });
    // A few marks of punctuation may well be tokens and labels both.
    const bool only_marks = std::all_of(rows.begin(), rows.end(), [&](const Row& row) {
      return column >= row.cells.size() ||
             std::ispunct(static_cast<uint8_t>(row.cells[column][0])) != 0;
    });
    return rows.size() >= 3 && labels * 10 >= rows.size() * 9 && !only_marks;
  }

  bool AreSentences(std::span<const Row> rows) const {
    size_t length = 0;
    size_t spaces = 0;
    for (const Row& row : rows) {
      length += CountCodePoints(row.cells[0]);
      spaces += std::count(row.cells[0].begin(), row.cells[0].end(), ' ');
    }
    const double usual = purpose_.model->input.token_length;
    const bool unspaced_script = usual < 3;
    return usual > 0 &&
           static_cast<double>(length) > (3 * usual + 2) * static_cast<double>(rows.size()) &&
           (spaces >= rows.size() || (unspaced_script && !IsAscii(rows[0].cells[0])));
  }

  size_t ColumnOf(size_t input) const { return input < label_column_ ? input : input + 1; }

  bool IsComment(std::string_view line) const override {
    if (!line.starts_with("# ") || line.find('\t') != std::string_view::npos) return false;
    return separator_ == Separator::kTabs || line.find(" = ", 3) != std::string_view::npos;
  }

  absl::Status AddRow(Cells cells, Record& record) const override {
    if (cells.size() != width_ && !(ragged_ && cells.size() >= inputs_)) [[unlikely]]
      return WrongWidth(cells);
    std::vector<Column>& columns = record.sequence.columns;
    if (record.label_slots.empty()) columns.resize(inputs_);
    for (size_t input = 0; Column& column : columns) column.push_back(cells[ColumnOf(input++)]);
    // The prediction is a new last column, so that conlleval finds it beside the known label.
    AddLabel(purpose_.needs_labels ? cells[label_column_] : "", After(cells.back()), record);
    return absl::OkStatus();
  }

  [[gnu::noinline]] absl::Status WrongWidth(Cells cells) const {
    std::string_view advice = "Does a token hold a space? Then put tabs between the columns.";
    if (cells.size() < width_) {
      const bool spaced = cells[0].find(' ') != std::string_view::npos;
      advice = spaced ? "They have tabs between their cells; does this one have spaces?"
                      : "Is a label or a cell missing?";
      if (cells.size() == 1 && (cells[0] == "\u00A0" || cells[0] == "\u200B"))
        advice = "It holds only an invisible character; should it be empty?";
    } else if (separator_ == Separator::kTabs) {
      advice = "Is a cell missing from the first row?";
    }
    return Invalid("{}, but earlier rows have {}. {}{}", Counted(cells.size(), "column"), width_,
                   advice, purpose_.needs_labels ? "" : fmt::format(" {}", kOtherFormats));
  }

  const int requested_label_column_;
  size_t width_ = 0;
  size_t inputs_ = 0;
  size_t label_column_ = 0;  // Past the last if there is none.
  bool ragged_ = false;
};

std::optional<int> ParseLabelColumn(std::string_view text) {
  if (text.empty() || text == "last") return -1;
  return text == "first" ? 0 : ParseNumber<int>(text);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Syntax>> MakeColumnSyntax(const DataOptions& options,
                                                         Purpose purpose) {
  std::optional<int> column = ParseLabelColumn(options.label_column);
  if (!column) {
    return Invalid("--label-column is {}, but a column file takes first, last or a number from 0",
                   Quoted(options.label_column));
  }
  if (options.label_column.empty())
    column = ParseLabelColumn(purpose.UsualLabelColumn()).value_or(-1);
  return std::make_unique<ColumnSyntax>(options, purpose, *column);
}

}  // namespace chaintag
