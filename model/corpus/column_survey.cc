#include "model/corpus/column_survey.h"

#include <set>

namespace chaintag {

bool IsBetweenNumbers(std::string_view cell) {
  return cell.find_first_of("-.", 1) != std::string_view::npos &&
         cell.find_first_not_of("0123456789-.") == std::string_view::npos && !cell.ends_with(".0");
}

bool AreNumbered(Rows rows) {
  std::optional<double> last;
  size_t last_line = 0;
  size_t steps = 0;
  size_t slips = 0;
  bool starts = true;
  for (const SampleRow& row : rows) {
    const std::string_view cell = row.cells[0];
    starts |= row.line != std::exchange(last_line, row.line) + 1;
    if (IsBetweenNumbers(cell)) continue;
    const std::optional<double> number = ParseNumber<double>(cell);
    if (last && number == *last + 1) {
      ++steps;
    } else if (!starts || (number != 0 && number != 1)) {
      ++slips;
    }
    last = number ? number : last.value_or(0) + 1;
    starts = false;
  }
  return steps > 5 * slips && 4 * steps >= rows.size();
}

bool HoldsOnly(Rows rows, size_t column, std::string_view cell) {
  return std::ranges::all_of(rows, [&](const SampleRow& row) {
    return column >= row.cells.size() || row.cells[column] == cell;
  });
}

bool HoldSpanLabels(Rows rows, absl::FunctionRef<std::string_view(Cells)> pick) {
  std::set<std::string> distinct;
  for (const SampleRow& row : rows) distinct.emplace(pick(row.cells));
  const std::vector<std::string> names(distinct.begin(), distinct.end());
  return LabelSet::SchemeFitting(names) != Scheme::kNone &&
         std::ranges::any_of(names, [](const std::string& name) { return name.size() > 2; });
}

bool CouldBeLabels(Rows rows, size_t column, const LabelSet& labels) {
  const std::string_view first = rows[0].cells[column];
  size_t known = 0;
  size_t like_first = 0;
  for (const SampleRow& row : rows) {
    if (column >= row.cells.size()) continue;
    known += labels.Find(row.cells[column]) ? 1 : 0;
    like_first += row.cells[column] == first ? 1 : 0;
  }
  const bool stand_in = like_first == rows.size() && (rows.size() > 1 || first.size() <= 1);
  return stand_in || (known > 0 && known * 10 >= rows.size());
}

bool NamesSequences(Rows rows, size_t column) {
  constexpr size_t kFewestSteps = 10;
  size_t steps = 0;
  for (size_t index = 1; index < rows.size(); ++index) {
    const SampleRow& before = rows[index - 1];
    const SampleRow& row = rows[index];
    if (row.line != before.line + 1 || column >= std::min(row.cells.size(), before.cells.size()))
      continue;
    if (row.cells[column] != before.cells[column]) return false;
    ++steps;
  }
  return steps >= kFewestSteps;
}

const SampleRow* FindShiftedRow(Rows rows) {
  const auto tabs_before_cells = [](const SampleRow& row) {
    std::vector<ptrdiff_t> tabs{0};
    for (size_t i = 1; i < row.cells.size(); ++i)
      tabs.push_back(tabs.back() + std::count(row.cells[i - 1].end(), row.cells[i].begin(), '\t'));
    return tabs;
  };
  const std::vector<ptrdiff_t> first = tabs_before_cells(rows[0]);
  const SampleRow* shifted = nullptr;
  for (const SampleRow& row : rows) {
    const std::vector<ptrdiff_t> own = tabs_before_cells(row);
    if (own.back() != first.back()) return nullptr;
    if (own != first && shifted == nullptr) shifted = &row;
  }
  return shifted;
}

}  // namespace chaintag
