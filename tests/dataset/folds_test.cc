#include "model/dataset/folds.h"

#include "tests/support/helpers.h"

namespace chaintag {
namespace {

// Each has ten words of its own.
std::vector<Sequence> UnrelatedSequences(size_t count) {
  std::vector<Sequence> sequences(count);
  for (size_t word = 0; Sequence& sequence : sequences) {
    Column& tokens = sequence.columns.emplace_back();
    while (tokens.size() < 10) {
      tokens.push_back(sequence.storage.Keep(fmt::format("word{}", word++)));
      sequence.labels.AddListOf("O");
    }
  }
  return sequences;
}

Folds FoldsOf(const std::vector<Sequence>& sequences, bool with_columns = true) {
  Examples examples;
  for (Record record; const Sequence& sequence : sequences) {
    record.sequence = sequence.Clone();
    EXPECT_TRUE(examples.Add(record, "", 10).ok());
  }
  return Folds::Assign(examples, std::span(sequences).first(with_columns ? sequences.size() : 0));
}

TEST(FoldsTest, TheyAreEqualRunsOfAdjacentSequences) {
  const Folds folds = FoldsOf(UnrelatedSequences(5 * kFolds));
  ASSERT_EQ(folds.families.size(), 5 * kFolds);
  for (size_t index = 0; index < 5 * kFolds; ++index) {
    EXPECT_EQ(folds.Of(index), index / 5);
    EXPECT_EQ(folds.Of(index, 2), index / 25);
  }
  EXPECT_EQ(folds.originals.size(), 5 * kFolds);
}

TEST(FoldsTest, ACopyOrANearCopyJoinsItsOriginalAndOnlyTheSecondCounts) {
  std::vector<Sequence> sequences = UnrelatedSequences(100);
  sequences[98] = sequences[0].Clone();
  sequences[99] = sequences[0].Clone();
  sequences[99].columns[0][9] = "other";
  sequences[50].weight = 0;
  const Folds folds = FoldsOf(sequences);
  EXPECT_THAT((std::array{folds.Of(97), folds.Of(98), folds.Of(99)}),
              testing::ElementsAre(kFolds - 1, 0, 0));
  const Folds by_hashes = FoldsOf(sequences, false);
  EXPECT_THAT((std::array{by_hashes.Of(98), by_hashes.Of(99)}),
              testing::ElementsAre(0, kFolds - 1));
  EXPECT_THAT(folds.originals,
              testing::AllOf(testing::SizeIs(98), testing::Contains(99),
                             testing::Not(testing::Contains(testing::AnyOf(50, 98)))));
}

}  // namespace
}  // namespace chaintag
