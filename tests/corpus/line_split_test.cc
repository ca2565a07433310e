#include "model/corpus/line_split.h"

#include <random>
#include <regex>

#include "model/core/text.h"
#include "tests/support/helpers.h"

namespace chaintag {
namespace {

class LineSplitTest : public OnEachTarget {};

TEST_P(LineSplitTest, CellsAreWhatLiesBetweenSeparators) {
  std::mt19937 random;
  const std::array patterns{std::regex("[^\t]+"), std::regex("[^\t ]+")};
  for (size_t round = 0; round < 2000; ++round) {
    const bool at_spaces = round % 2 == 1;
    std::string line;
    while (line.size() < round / 20) line += "ab!\xE5\x80\t \x01"[random() % 8];
    const std::vector<std::string> expected(
        std::sregex_token_iterator(line.begin(), line.end(), patterns[round % 2]), {});
    const std::string text = line + '\n' + std::string(kSlack, '\t');
    std::vector<std::string_view> cells(100);
    const SplitCells split = SplitLine(text.data(), at_spaces, cells);
    cells.resize(split.cells);
    ASSERT_THAT(cells, testing::ElementsAreArray(expected));
    ASSERT_EQ(split.next, &text[line.size() + 1]);
    ASSERT_EQ(split.has_space,
              line.find_first_of(at_spaces ? "\x01" : "\x01 ") != std::string::npos);
  }
}

RUN_ON_EACH_TARGET(LineSplitTest);

}  // namespace
}  // namespace chaintag
