// Random templates, with a reference that builds each feature's name as docs/templates.md defines
// it. Cells are ASCII, so that the steps can be plain.
#pragma once

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <functional>
#include <set>

#include "tests/support/helpers.h"

namespace chaintag::reference {

using Cells = std::vector<std::string>;
using Rows = std::vector<Cells>;  // By column: two of words, and one of numbers.

struct PlainFeature {
  std::string name;
  double value = 1;
};

inline const Cells kVocabulary{"a", "the", "The", "Paris", "PARIS", "x-1", "1984", "!", "aab"};
inline const std::vector<std::pair<Cells, std::string>> kListEntries{
    {{"the", "Paris"}, "P"}, {{"a", "the", "Paris"}, "Q"}, {{"aab"}, "R"}, {{"the"}, "S"}};

inline std::string ListFile() {
  std::string text;
  for (const auto& [tokens, value] : kListEntries)
    text += absl::StrJoin(tokens, " ") + '\t' + value + '\n';
  return text;
}

// A step, as it is written and as what it makes of a whole column.
struct PlainStep {
  std::string text;
  std::function<Cells(const Cells&)> apply;
};

inline PlainStep OnEachCell(std::string text, const std::function<std::string(std::string)>& step) {
  return {std::move(text), [step](Cells cells) {
            for (std::string& cell : cells) cell = step(cell);
            return cells;
          }};
}

inline std::string ShapeOf(std::string text) {
  for (char& each : text)
    each = std::isupper(each) != 0   ? 'X'
           : std::islower(each) != 0 ? 'x'
           : std::isdigit(each) != 0 ? 'd'
                                     : each;
  return text;
}

inline std::string ClassOf(const std::string& text) {
  std::set<std::string> classes;
  for (const char each : text)
    classes.insert(std::isalpha(each) != 0   ? "Latn"
                   : std::isdigit(each) != 0 ? "digit"
                                             : "punctuation");
  return classes.empty() ? "" : classes.size() == 1 ? *classes.begin() : "mixed";
}

inline std::vector<PlainStep> TextSteps() {
  const auto same = [](std::string text) { return text; };
  return {OnEachCell("lower", [](const std::string& text) { return absl::AsciiStrToLower(text); }),
          OnEachCell("nfc", same),
          OnEachCell("nfkc", same),
          OnEachCell("prefix 2", [](const std::string& text) { return text.substr(0, 2); }),
          OnEachCell("suffix 1",
                     [](const std::string& text) {
                       return text.substr(text.empty() ? 0 : text.size() - 1);
                     }),
          OnEachCell("length 4",
                     [](const std::string& text) {
                       return std::to_string(std::min<size_t>(4, text.size()));
                     }),
          OnEachCell("shape", ShapeOf),
          OnEachCell("class", ClassOf),
          OnEachCell("squeeze",
                     [](std::string text) {
                       text.erase(std::unique(text.begin(), text.end()), text.end());
                       return text;
                     }),
          OnEachCell(R"(test "a")",
                     [](const std::string& text) { return text.contains('a') ? "true" : "false"; }),
          OnEachCell(R"(match "[0-9].*")", [](const std::string& text) {
            return text.substr(std::min(text.size(), text.find_first_of("0123456789")));
          })};
}

// `counts` is given an entry's first position, the position in question, and the entry's last.
inline PlainStep OnList(const std::string& name,
                        const std::function<bool(size_t, size_t, size_t)>& counts) {
  return {name + R"( "list")", [=](const Cells& cells) {
            Cells out(cells.size(), name == "list" ? "O:" : "0:");
            for (size_t at = 0; at < cells.size(); ++at) {
              size_t longest = 0;
              for (const auto& [tokens, value] : kListEntries) {
                for (size_t start = 0, end = tokens.size(); end <= cells.size(); ++start, ++end) {
                  if (tokens.size() <= longest || !counts(start, at, end - 1) ||
                      !std::equal(tokens.begin(), tokens.end(), &cells[start]))
                    continue;
                  longest = tokens.size();
                  const char* place = longest == 1    ? "S"
                                      : at == start   ? "B"
                                      : at + 1 == end ? "E"
                                                      : "I";
                  out[at] = (name == "list" ? place : std::to_string(longest)) + ':' + value;
                }
              }
            }
            return out;
          }};
}

// Those that are used here by themselves.
inline std::vector<PlainStep> WholeSteps() {
  return {OnList("list",
                 [](size_t first, size_t at, size_t last) { return first <= at && at <= last; }),
          OnList("starts", [](size_t first, size_t at, size_t) { return first == at; }),
          OnList("inside",
                 [](size_t first, size_t at, size_t last) { return first < at && at < last; }),
          OnList("ends", [](size_t, size_t at, size_t last) { return at == last; }),
          OnEachCell(R"(map "list")",
                     [](const std::string& text) {
                       for (const auto& [tokens, value] : kListEntries) {
                         if (tokens == Cells{text}) return value;
                       }
                       return std::string();
                     }),
          {R"(test "^a"|share)", [](const Cells& cells) {
             const size_t passing =
                 std::count_if(cells.begin(), cells.end(),
                               [](const std::string& cell) { return cell[0] == 'a'; });
             return Cells(cells.size(),
                          fmt::format("{}:", (4 * passing + cells.size() - 1) / cells.size()));
           }}};
}

class PlainMacro {
 public:
  // An n-gram macro must be its line's only one.
  PlainMacro(Random& random, bool is_alone) {
    row_ = static_cast<int>(random.Below(5)) - 2;
    is_absolute_ = random.Chance(0.1);
    if (is_absolute_) row_ = row_ < 0 ? -1 : 1;
    column_ = random.Chance(0.1) ? 2 : random.Below(2);
    if (column_ == 2) return;
    const auto draw = [&](const std::vector<PlainStep>& steps) {
      steps_.push_back(steps[random.Below(steps.size())]);
    };
    if (random.Chance(0.3)) {
      draw(WholeSteps());
      return;
    }
    for (size_t count = random.Below(3); count > 0; --count) draw(TextSteps());
    ngram_size_ = is_alone && !is_absolute_ && random.Chance(0.3) ? 1 + random.Below(3) : 0;
  }

  void Shift(int rows) { row_ += is_absolute_ ? 0 : rows; }

  std::string Text() const {
    std::string text = fmt::format("%{}[{}{},{}", column_ == 2 ? 'n' : 'x', is_absolute_ ? "@" : "",
                                   row_, column_);
    for (const PlainStep& step : steps_) text += '|' + step.text;
    return text + (ngram_size_ != 0 ? fmt::format("|ngrams {}]", ngram_size_) : "]");
  }

  std::vector<PlainFeature> At(const Rows& rows, int position) const {
    Cells cells = rows[column_];
    const auto length = static_cast<int>(cells.size());
    const int row = !is_absolute_ ? position + row_ : row_ < 0 ? length - 1 : 0;
    const bool is_outside = row < 0 || row >= length;
    if (column_ == 2) return {{"", is_outside ? 0 : std::stod(cells[row])}};
    if (is_outside && ngram_size_ != 0) return {};
    if (is_outside) return {{fmt::format("_B{:+}", row < 0 ? row : row - length + 1)}};
    for (const PlainStep& step : steps_) cells = step.apply(cells);
    if (ngram_size_ == 0) return {{cells[row]}};
    std::vector<PlainFeature> ngrams;
    for (size_t first = 0; first + ngram_size_ <= cells[row].size(); ++first)
      ngrams.push_back({cells[row].substr(first, ngram_size_)});
    return ngrams;
  }

 private:
  int row_;
  bool is_absolute_;
  size_t column_;
  std::vector<PlainStep> steps_;
  size_t ngram_size_ = 0;
};

struct PlainLine {
  std::string prefix;
  std::vector<PlainMacro> macros;
  std::string after_each;

  std::string Text() const {
    std::string text = prefix;
    for (const PlainMacro& macro : macros) text += macro.Text() + after_each;
    return text;
  }

  std::vector<PlainFeature> At(const Rows& rows, int position) const {
    std::vector<PlainFeature> features{{prefix}};
    for (const PlainMacro& macro : macros) {
      const PlainFeature so_far = std::exchange(features, macro.At(rows, position))[0];
      for (PlainFeature& each : features)
        each = {so_far.name + each.name + after_each, so_far.value * each.value};
    }
    return features;
  }
};

// Some lines are earlier ones shifted, which share a look-up, and some share a prefix, and so
// weights.
inline std::vector<PlainLine> RandomTemplate(Random& random) {
  std::vector<PlainLine> lines{{"B", {}, ""}};
  for (size_t count = 1 + random.Below(10); count > 0; --count) {
    PlainLine line = lines.back();
    const int shift = random.Chance(0.5) ? 1 : -1;
    for (PlainMacro& macro : line.macros) macro.Shift(shift);
    if (lines.size() == 1 || random.Chance(0.6)) {
      line = {random.Chance(0.2) ? "B" : "U", {}, random.Chance(0.5) ? "/" : ""};
      for (const size_t macros = random.Below(5); line.macros.size() < macros;)
        line.macros.emplace_back(random, macros == 1);
    }
    line.prefix = fmt::format("{}{}:", line.prefix[0], random.Chance(0.2) ? 0 : lines.size());
    lines.push_back(line);
  }
  return lines;
}

}  // namespace chaintag::reference
