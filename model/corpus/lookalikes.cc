#include "model/corpus/lookalikes.h"

#include <algorithm>
#include <set>

namespace chaintag {

absl::Status CheckNotOtherFormat(Rows rows) {
  const auto every_row = [rows](const auto& test) {
    return std::ranges::all_of(rows, [&](const SampleRow& row) { return test(Cells(row.cells)); });
  };
  const auto looks_like = [](std::string_view what, std::string_view format) {
    return Invalid(
        "this looks like {}; use --format {}. If it is a column file after all, say --format "
        "columns",
        what, format);
  };
  const auto is_csv = [](Cells cells) {
    const std::string_view cell = cells.back();
    const size_t mark = cell.find_last_of(",;");
    return (cell.size() > 2 && cell.starts_with('"') && cell.ends_with('"')) ||
           (cells.size() == 1 && mark < cell.size() - 1 &&
            std::isdigit(static_cast<uint8_t>(cell[mark + 1])) == 0);
  };
  if (rows.size() >= 3 && every_row(is_csv)) return looks_like("CSV", "csv");
  const auto is_tagged = [](std::string_view cell) { return cell.find('/', 1) < cell.size() - 1; };
  if (rows[0].cells.size() > 1 &&
      every_row([&](Cells cells) { return std::ranges::all_of(cells, is_tagged); }))
    return looks_like("words with their tags", "tagged");
  const auto is_attribute = [](std::string_view cell) {
    return cell.find_first_of("=:", 1) != std::string_view::npos;
  };
  const auto is_crfsuite = [&](Cells cells) {
    return cells.size() > 2 && !is_attribute(cells[0]) &&
           3 * std::ranges::count_if(cells, is_attribute) >= 2 * std::ssize(cells) - 1 &&
           (is_attribute(cells.back()) || cells.back().starts_with("__"));
  };
  return every_row(is_crfsuite) ? looks_like("CRFsuite's format", "crfsuite") : absl::OkStatus();
}

absl::Status CheckLabelsComeLast(Rows rows, bool at_spaces) {
  constexpr size_t kFewestRows = 100;
  if (HoldSpanLabels(rows, [](Cells cells) { return cells.back(); })) return absl::OkStatus();
  std::set<std::string_view> firsts;
  std::set<std::string_view> lasts;
  for (const SampleRow& row : rows) {
    firsts.insert(row.cells.front());
    lasts.insert(row.cells.back());
  }
  if (HoldSpanLabels(rows, [](Cells cells) { return cells[0]; }) ||
      (rows.size() >= kFewestRows && 3 * lasts.size() >= rows.size() &&
       lasts.size() >= 3 * firsts.size()))
    return Invalid(
        "the first column looks more like labels than the last. Say which it is, with "
        "--label-column first or last");
  for (size_t column = 1; at_spaces && column < rows[0].cells.size(); ++column) {
    if (HoldSpanLabels(
            rows, [column](Cells cells) { return column < cells.size() ? cells[column] : ""; }))
      return Invalid(
          "column {} looks like labels, and the last does not. If labels hold spaces, put tabs "
          "between the columns; otherwise say which it is, with --label-column",
          column);
  }
  return absl::OkStatus();
}

}  // namespace chaintag
