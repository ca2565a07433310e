#include "model/trainer/folds.h"

#include "tests/support/helpers.h"

namespace chaintag {
namespace {

// Each has ten words of its own.
std::vector<Sequence> UnrelatedSequences(size_t count) {
  std::vector<Sequence> sequences(count);
  for (size_t word = 0; Sequence & sequence : sequences) {
    Column& tokens = sequence.columns.emplace_back();
    while (tokens.size() < 10) {
      tokens.push_back(sequence.storage.Keep(fmt::format("word{}", word++)));
      sequence.labels.AddListOf("O");
    }
  }
  return sequences;
}

TEST(FoldsTest, TheyAreEqualRunsOfAdjacentSequences) {
  const Folds folds = AssignFolds(UnrelatedSequences(5 * kFolds));
  ASSERT_EQ(folds.of.size(), 5 * kFolds);
  for (size_t index = 0; index < folds.of.size(); ++index) EXPECT_EQ(folds.of[index], index / 5);
  EXPECT_EQ(folds.originals.size(), 5 * kFolds);
}

TEST(FoldsTest, ACopyOrANearCopyJoinsItsOriginalAndOnlyTheSecondCounts) {
  std::vector<Sequence> sequences = UnrelatedSequences(100);
  sequences[98] = sequences[0].Clone();
  sequences[99] = sequences[0].Clone();
  sequences[99].columns[0][9] = "other";
  sequences[50].weight = 0;
  const Folds folds = AssignFolds(sequences);
  EXPECT_THAT((std::array{folds.of[97], folds.of[98], folds.of[99]}),
              testing::ElementsAre(kFolds - 1, 0, 0));
  EXPECT_THAT(folds.originals,
              testing::AllOf(testing::SizeIs(98), testing::Contains(99),
                             testing::Not(testing::Contains(testing::AnyOf(50, 98)))));
}

}  // namespace
}  // namespace chaintag
