#pragma once

#include <span>

#include "model/corpus/syntax.h"

namespace chaintag {

using Cells = std::span<const std::string_view>;

struct SampleRow {
  size_t line;
  std::vector<std::string_view> cells;
};

// Adds a position's labels from a cell, which may hold several or stand for an unknown one.
void AddLabelCell(std::string_view cell, const DataOptions& options, Sequence& sequence);

// What the formats with a row for each position have in common.
class RowSyntax : public Syntax {
 public:
  Framing framing() const final { return Framing::kBlankLine; }
  void Remember(InputSpec& input) const override {
    input.tab_separated = separator_ != Separator::kSpaces;
  }
  absl::Status Parse(Cursor& cursor, Record& record) const final;
  void Write(const Record& record, const Result& result, const ModelInfo& model,
             std::string& out) const override;

 protected:
  // A run of separators counts as one.
  enum class Separator {
    kSpaces,     // Spaces and tabs.
    kTabs,       // Spaces around a cell are dropped.
    kTabsAlone,  // Spaces are text like any other.
  };
  using Row = SampleRow;

  RowSyntax(const DataSource& source, Separator separator)
      : options_(source.options), purpose_(source.purpose), separator_(separator) {}

  // Whether a line that comes before a sequence's first row, and starts with #, is a comment.
  virtual bool IsComment(std::string_view line) const = 0;
  // Adds the row's input to the record, and calls AddLabel unless the row is not a position.
  virtual absl::Status AddRow(Cells cells, Record& record) const = 0;

  // `slot` is where the predicted label goes. `label` is not looked at unless labels are needed.
  void AddLabel(std::string_view label, std::string_view slot, Record& record) const {
    record.label_slots.push_back(slot);
    if (purpose_.needs_labels) AddLabelCell(label, options_, record.sequence);
  }
  static std::string_view After(std::string_view cell) { return {cell.data() + cell.size(), 0}; }

  // The first rows of the text, for Settle.
  std::vector<Row> SampleRows(Cursor cursor, size_t most = 200) const;

  const DataOptions options_;
  const Purpose purpose_;
  Separator separator_;
  // What is written around each label.
  std::string_view before_label_;
  std::string_view after_label_;
  // If it is not 0, a row of this many cells after a tab has lost its token.
  size_t cells_after_token_ = 0;

 private:
  enum class LineKind { kBreak, kComment, kRow };
  struct Line {
    LineKind kind;
    size_t cells;
  };
  // Moves `text` past a line, and puts its cells at the start of `cells`.
  Line TakeLine(const char*& text, bool before_first_row,
                std::vector<std::string_view>& cells) const;
  // For a line that may be out of the ordinary. There is room for one more cell.
  Line Tidy(std::string_view text, bool before_first_row, size_t count,
            std::string_view* cells) const;
};

}  // namespace chaintag
