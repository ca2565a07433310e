#include "model/corpus/column_layout.h"

#include "model/corpus/column_roles.h"

namespace chaintag {
namespace {

class LayoutFinder {
 public:
  LayoutFinder(Rows rows, const DataOptions& options, const Purpose& purpose)
      : rows_(rows),
        options_(options),
        purpose_(purpose),
        known_(purpose.KnownInput()),
        width_(rows[0].cells.size()),
        unnamed_(width_),
        is_numbered_(AreNumbered(rows)) {}

  absl::StatusOr<ColumnLayout> Find() && {
    layout_.width = width_;
    if (!options_.token_column.empty()) {
      CHAINTAG_ASSIGN(layout_.inputs,
                      FindColumns("--token-column", options_.token_column, unnamed_));
      CHAINTAG_TRY(PlaceLabelBesideInputs());
    } else if (HasRememberedColumns()) {
      layout_.inputs = *FindColumns("", known_->token_column, unnamed_);
      CHAINTAG_TRY(PlaceLabelBesideInputs());
    } else {
      CHAINTAG_TRY(PlaceInOrder());
    }
    layout_.skips_numbers =
        is_numbered_ && !std::ranges::contains(layout_.inputs, 0U) && layout_.label != 0;
    if (purpose_.model != nullptr) CHAINTAG_TRY(CheckSuitsModel());
    if (FindsOwnInputs(options_, purpose_)) CHAINTAG_TRY(CheckInputsAreInputs());
    return std::move(layout_);
  }

 private:
  // The user's, or else the model's, or the last.
  absl::StatusOr<size_t> LabelColumn(bool is_as_trained) const {
    const std::string usual = purpose_.UsualLabelColumn();
    const std::string name = !options_.label_column.empty()              ? options_.label_column
                             : is_as_trained && ParseColumnNumber(usual) ? usual
                                                                         : "last";
    if (!ParseColumnNumber(name))
      return Invalid("--label-column is {}, but a column file takes first, last or a number from 0",
                     Quoted(name));
    if (const std::optional<size_t> column = FindColumn(name, unnamed_)) return *column;
    return Invalid("--label-column is {}, but the columns are {}", name, ListColumns(unnamed_));
  }

  // Such a model also takes files that have only its inputs, and perhaps labels.
  bool HasRememberedColumns() const {
    if (known_ == nullptr || known_->token_column.empty()) return false;
    const absl::StatusOr<std::vector<size_t>> inputs =
        FindColumns("", known_->token_column, unnamed_);
    if (!inputs.ok()) return false;
    if (width_ > inputs->size() + 1) return true;
    const size_t label = LabelColumn(true).value_or(SIZE_MAX);
    if (label < width_ - 1 && !std::ranges::contains(*inputs, label) && purpose_.model != nullptr)
      return HoldsLabels(label, 1);
    if (purpose_.needs_labels) return label < width_ && !std::ranges::contains(*inputs, label);
    return !HoldsLabels(width_ - 1, 1);
  }

  absl::Status PlaceLabelBesideInputs() {
    const absl::StatusOr<size_t> label = LabelColumn(true);
    if (label.ok() && !std::ranges::contains(layout_.inputs, *label)) layout_.label = *label;
    if (layout_.label || !purpose_.needs_labels) return absl::OkStatus();
    CHAINTAG_TRY(label.status());
    return Invalid(
        "column {} cannot be both input and label; see --token-column and --label-column", *label);
  }

  absl::Status PlaceInOrder() {
    const bool may_be_numbered =
        known_ == nullptr ? !purpose_.template_columns && width_ > 2
                          : !known_->ignores_extra_columns && width_ == known_->columns + 2;
    const size_t first = is_numbered_ && may_be_numbered ? 1 : 0;
    const size_t width = width_ - first;
    size_t inputs = width - 1;
    if (purpose_.model == nullptr && width < 2) {
      return Invalid(
          "1 column, but training needs tokens and labels, with tabs or spaces between them. "
          "For words with spaces between them, use --format segmented");
    }
    if (purpose_.model != nullptr || (known_ != nullptr && known_->ignores_extra_columns)) {
      inputs = known_->columns;
      if (inputs == 0)
        return Invalid(
            "the model expects {}, which a column file cannot hold; use --format jsonl or crfsuite",
            known_->Describe());
      if (width < inputs || (width > inputs + 1 && !known_->ignores_extra_columns)) {
        return Invalid(
            "{}, but the model takes {}, or {} with the label. To pick them, see --token-column. "
            "{}",
            Counted(width, "column"), inputs, inputs + 1, kOtherFormats);
      }
      if (width == inputs && purpose_.needs_labels)
        return Invalid("{}, which is the model's input, but this needs the labels too",
                       Counted(width, "column"));
    }
    if (width > inputs) {
      CHAINTAG_ASSIGN(layout_.label,
                      LabelColumn(known_ == nullptr || known_->token_column.empty()));
    }
    for (size_t column = first; layout_.inputs.size() < inputs; ++column) {
      if (column != layout_.label) layout_.inputs.push_back(column);
    }
    layout_.is_ragged = known_ != nullptr && known_->ignores_extra_columns &&
                        layout_.label.value_or(width_ - 1) == width_ - 1;
    return absl::OkStatus();
  }

  absl::Status CheckInputsAreInputs() const {
    const std::vector<size_t>& inputs = layout_.inputs;
    if (inputs.size() > 1 && NamesSequences(rows_, inputs[0]))
      return Invalid(
          "column {} is the same all through a sequence, so it cannot be the tokens. Name theirs "
          "with --token-column",
          inputs[0]);
    if (!layout_.skips_numbers) return absl::OkStatus();
    // Corpora with numbered rows have a column for each layer of annotation.
    for (const size_t column : std::span(inputs).subspan(1)) {
      if (HoldSpanLabels(rows_, [column](Cells cells) {
            return column < cells.size() ? cells[column] : "";
          })) {
        return Invalid(
            "column {0} looks like labels too. Say which columns to read, as with --token-column "
            "{1} --label-column {2}",
            column, inputs[0], std::min(column, layout_.label.value_or(column)));
      }
    }
    return absl::OkStatus();
  }

  // Refuses input of the right width that is plainly not what the model was trained on.
  absl::Status CheckSuitsModel() const {
    const std::vector<size_t>& inputs = layout_.inputs;
    if (inputs.size() != known_->columns)
      return Invalid("--token-column names {}, but the model expects {}",
                     Counted(inputs.size(), "column"), known_->Describe());
    if (known_->ignores_extra_columns) return absl::OkStatus();
    for (const size_t column : inputs) {
      if (!known_->labels_among_columns && HoldsLabels(column, 3)) {
        return Invalid(
            "column {} holds the model's labels, but the model reads it as input: it expects {}. "
            "Is a column missing, or is --label-column needed?",
            column, known_->Describe());
      }
    }
    const bool is_picked = !options_.token_column.empty() || width_ > inputs.size() + 1;
    if (layout_.label && !is_picked && !purpose_.needs_labels &&
        !CouldBeLabels(rows_, *layout_.label, purpose_.model->labels)) {
      return Invalid(
          "the model takes {}, so column {} should be the label, but it holds others, such as {}. "
          "Is it in another column? See --label-column and --token-column. {}",
          Counted(inputs.size(), "column"), *layout_.label, Quoted(rows_[0].cells[*layout_.label]),
          kOtherFormats);
    }
    if (width_ == 1 && AreSentences())
      return Invalid("the lines look like sentences, but a column file has one token a line. {}",
                     kOtherFormats);
    return absl::OkStatus();
  }

  bool HoldsLabels(size_t column, size_t fewest_rows) const {
    const size_t labels = std::ranges::count_if(rows_, [&](const SampleRow& row) {
      return column < row.cells.size() && purpose_.model->labels.Find(row.cells[column]);
    });
    // A few marks of punctuation may well be tokens and labels both.
    const bool only_marks = std::ranges::all_of(rows_, [&](const SampleRow& row) {
      return column >= row.cells.size() ||
             std::ispunct(static_cast<uint8_t>(row.cells[column][0])) != 0;
    });
    return rows_.size() >= fewest_rows && labels * 10 >= rows_.size() * 9 && !only_marks;
  }

  bool AreSentences() const {
    size_t length = 0;
    size_t spaces = 0;
    size_t spaced_rows = 0;
    for (const SampleRow& row : rows_) {
      length += CountCodePoints(row.cells[0]);
      spaces += std::ranges::count(row.cells[0], ' ');
      spaced_rows += Trim(row.cells[0]).contains(' ') ? 1 : 0;
    }
    if (known_->one_word_tokens && !options_.format && 2 * spaced_rows > rows_.size()) return true;
    const double usual = known_->token_length;
    const bool unspaced_script = usual < 3;
    return usual > 0 &&
           static_cast<double>(length) > (3 * usual + 2) * static_cast<double>(rows_.size()) &&
           (spaces >= rows_.size() || (unspaced_script && !IsAscii(rows_[0].cells[0])));
  }

  const Rows rows_;
  const DataOptions& options_;
  const Purpose& purpose_;
  const InputSpec* const known_;
  const size_t width_;
  const std::vector<std::string> unnamed_;
  const bool is_numbered_;
  ColumnLayout layout_;
};

}  // namespace

absl::StatusOr<ColumnLayout> ColumnLayout::Find(Rows rows, const DataOptions& options,
                                                const Purpose& purpose) {
  return LayoutFinder(rows, options, purpose).Find();
}

bool FindsOwnInputs(const DataOptions& options, const Purpose& purpose) {
  return purpose.KnownInput() == nullptr && !purpose.template_columns &&
         options.token_column.empty();
}

}  // namespace chaintag
