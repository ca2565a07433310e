#include "model/corpus/row_syntax.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "model/core/text.h"
#include "model/corpus/line_split.h"

namespace chaintag {

namespace {

void NoteComment(std::string_view comment, TextClues& clues) {
  comment.remove_prefix(1);
  if (Trim(TakeUntil(comment, '=')) == "text") clues.text = Trim(comment);
}

}  // namespace

std::array<char, kConfidenceSize> ConfidenceText(float probability) {
  constexpr int kMillion = 1'000'000;
  // Six decimals are the digits of a whole number, behind a leading 1 that the point replaces.
  const int millionths = static_cast<int>(std::lround(double{probability} * kMillion));
  std::array<char, kConfidenceSize> text{millionths >= kMillion ? '1' : '0'};
  std::to_chars(&text[1], text.end(), kMillion + millionths % kMillion);
  text[1] = '.';
  return text;
}

[[gnu::noinline]] RowSyntax::Line RowSyntax::Tidy(std::string_view text, bool before_first_row,
                                                  size_t count, std::string_view* cells) const {
  const auto blank = [](std::string_view cell) { return TrimEnd(cell).empty(); };
  while (count != 0 && blank(cells[count - 1])) --count;
  // A cell of nothing but a space is that character, as a token.
  for (size_t i = 0; separator_ == Separator::kTabs && i < count; ++i) {
    if (!blank(cells[i])) cells[i] = Trim(cells[i]);
  }
  // An empty first field is a missing label.
  if (separator_ == Separator::kTabsAlone && text.starts_with('\t') && count != 0) {
    std::copy_backward(cells, cells + count, cells + count + 1);
    cells[0] = text.substr(0, 0);
    ++count;
  }
  if (count == 0 || cells[0] == "-DOCSTART-" || cells[0].starts_with("-DOCSTART- "))
    return {LineKind::kBreak, 0};
  if (text.starts_with("#begin document") || text.starts_with("#end document"))
    return {LineKind::kBreak, 0};
  if (before_first_row && text.starts_with('#') && IsComment(TrimEnd(text)))
    return {LineKind::kComment, 0};
  return {LineKind::kRow, count};
}

[[gnu::always_inline]] inline RowSyntax::Line RowSyntax::TakeLine(
    const char*& text, bool before_first_row, std::vector<std::string_view>& cells) const {
  const char* start = text;
  SplitCells line;
  while ((line = SplitLine(start, separator_ == Separator::kSpaces, cells)).next == nullptr)
      [[unlikely]]
    cells.resize(2 * cells.size() + 2 * kSlack);
  text = line.next;
  // It takes one of these to make a line anything but a row of those cells.
  const char first = *start;
  if (line.has_space || first == '#' || first == '-' || static_cast<uint8_t>(first) <= ' ')
      [[unlikely]]
    return Tidy({start, text - 1}, before_first_row, line.cells, cells.data());
  return {LineKind::kRow, line.cells};
}

absl::Status RowSyntax::Parse(Cursor& cursor, Record& record) const {
  record.Clear();
  const char* const start = cursor.rest.data();
  const char* const end = start + cursor.rest.size();
  const char* text = start;
  thread_local std::vector<std::string_view> scratch;
  std::vector<std::string_view>& cells = scratch;
  for (bool ended = false; !ended && text != end; ++cursor.line) {
    const char* const line_start = text;
    const Line line = TakeLine(text, !record.is_sequence, cells);
    if (*line_start == '\t' && line.kind == LineKind::kRow && line.cells == cells_after_token_)
        [[unlikely]] {
      if (record.empty_token_line == 0) record.empty_token_line = cursor.line;
    } else if (line.kind == LineKind::kRow) {
      if (!std::exchange(record.is_sequence, true)) record.line = cursor.line;
      CHAINTAG_TRY(AddRow({cells.data(), line.cells}, record));
      if ((purpose_.needs_labels || purpose_.with_lines) &&
          record.row_lines.size() < record.label_slots.size())
        record.row_lines.push_back(cursor.line);
    } else if (line.kind == LineKind::kComment) {
      ++record.comments;
      if (purpose_.needs_labels) NoteComment({line_start, text - 1}, record.clues);
    } else {
      ended = record.is_sequence;
      record.starts_document |= *line_start == '-';
    }
  }
  cursor.rest = {text, end};
  record.source = {start, cursor.rest.data()};
  return absl::OkStatus();
}

void AddLabelCell(std::string_view cell, const DataOptions& options, Sequence& sequence) {
  std::string_view label = cell;
  const std::string& separator = options.label_separator;
  if (label != options.unknown_label) {
    for (size_t end = 0; !separator.empty() &&
                         (end = label.find(separator, 1)) != std::string_view::npos &&
                         end + separator.size() < label.size();) {
      sequence.labels.items.push_back(label.substr(0, end));
      label.remove_prefix(end + separator.size());
    }
    sequence.labels.items.push_back(label);
  }
  sequence.labels.EndList();
}

void RowSyntax::Write(const Record& record, const Result& result, const ModelInfo& model,
                      std::string& out) const {
  const LabelSet& labels = model.labels;
  const size_t extra = before_label_.size() + after_label_.size() +
                       (result.confidence.empty() ? 0 : before_label_.size() + kConfidenceSize);
  const size_t size = record.source.size() + result.labels.size() * (labels.longest_name() + extra);
  const size_t start = out.size();
  out.resize(start + size + kSlack);
  char* next = &out[start];
  const char* copied = record.source.data();
  for (size_t position = 0; position < result.labels.size(); ++position) {
    const std::string_view slot = record.label_slots[position];
    next = CopyWithSlack({copied, slot.data()}, next);
    copied = slot.data() + slot.size();
    if (!before_label_.empty()) *next++ = before_label_[0];
    next = CopyWithSlack(labels.WithSlack(result.labels[position]), next);
    if (!result.confidence.empty()) {
      *next++ = before_label_[0];
      next =
          std::copy_n(ConfidenceText(result.confidence[position]).begin(), kConfidenceSize, next);
    }
    if (!after_label_.empty()) *next++ = after_label_[0];
  }
  next = CopyWithSlack({copied, record.source.data() + record.source.size()}, next);
  out.resize(next - out.data());
}

std::vector<RowSyntax::Row> RowSyntax::SampleRows(Cursor cursor, size_t most) const {
  std::vector<Row> rows;
  std::vector<std::string_view> cells;
  const char* text = cursor.rest.data();
  for (bool in_sequence = false;
       text != cursor.rest.data() + cursor.rest.size() && rows.size() < most; ++cursor.line) {
    const Line line = TakeLine(text, !in_sequence, cells);
    in_sequence = line.kind == LineKind::kRow;
    if (in_sequence) rows.push_back({cursor.line, {cells.data(), cells.data() + line.cells}});
  }
  return rows;
}

}  // namespace chaintag
