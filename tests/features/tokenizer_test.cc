#include "model/features/tokenizer.h"

#include <unicode/brkiter.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include "tests/support/helpers.h"

namespace chaintag {
namespace {

using testing::ElementsAre;

Column Split(Tokenizer tokenizer, std::string_view text) {
  Column tokens;
  Tokenize(tokenizer, text, tokens);
  return tokens;
}

TEST(TokenizerTest, EachSplitsInItsOwnWay) {
  EXPECT_THAT(Split(Tokenizer::kWhitespace, " a,b\u3000c\t"), ElementsAre("a,b", "c"));
  EXPECT_THAT(Split(Tokenizer::kWords, "Don't pay $3.50, (ok)?"),
              ElementsAre("Don't", "pay", "$", "3.50", ",", "(", "ok", ")", "?"));
  EXPECT_THAT(Split(Tokenizer::kCharacters, "北 e\u0301x"), ElementsAre("北", "e\u0301", "x"));
}

class AsciiWordsTest : public OnEachTarget {};
RUN_ON_EACH_TARGET(AsciiWordsTest);

TEST_P(AsciiWordsTest, SplitsWhereIcuSplits) {
  UErrorCode error = U_ZERO_ERROR;
  const std::unique_ptr<icu::BreakIterator> breaks(
      icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), error));
  Random random(0);
  for (size_t round = 0; round < 20'000; ++round) {
    const double spaces = std::array{0.0, 0.02, 0.25}[round % 3];
    const double rare = std::array{0.02, 0.4}[round % 2];
    std::string text;
    for (const size_t size = random.Below(round % 5 == 0 ? 8 : 200); text.size() < size;) {
      text += random.Chance(spaces) ? ' '
              : random.Chance(rare) ? static_cast<char>(1 + random.Below(127))
                                    : "azAZ0979.',;"[random.Below(12)];
    }
    const icu::UnicodeString wide = icu::UnicodeString::fromUTF8(text);
    breaks->setText(wide);
    Column expected;
    for (int32_t start = 0, end = 0; (end = breaks->next()) != icu::BreakIterator::DONE;
         start = end) {
      if (u_isUWhiteSpace(text[start]) == 0) expected.emplace_back(&text[start], end - start);
    }
    ASSERT_EQ(Split(Tokenizer::kWords, text), expected) << text;
  }
}

TEST(TokenizerTest, EveryCharacterIsSpaceOrComposesAsIcuSays) {
  UErrorCode error = U_ZERO_ERROR;
  const icu::Normalizer2& composer = *icu::Normalizer2::getNFCInstance(error);
  for (UChar32 code_point = 0; code_point <= UCHAR_MAX_VALUE; ++code_point) {
    if (U_IS_SURROGATE(code_point)) continue;
    icu::UnicodeString parts(code_point);
    icu::UnicodeString pair;
    if (composer.getRawDecomposition(code_point, pair) != 0 && pair.countChar32() == 2 &&
        composer.composePair(pair.char32At(0), pair.char32At(pair.length() - 1)) == code_point)
      parts = pair;
    std::string text;
    ASSERT_EQ(Split(Tokenizer::kCharacters, parts.toUTF8String(text)).size(),
              u_isUWhiteSpace(code_point) != 0 ? 0 : 1)
        << code_point;
  }
}

TEST(TokenizerTest, OffsetsCountCodePointsAndBytes) {
  const std::string_view text = "😀 né";
  std::vector<TextRange> ranges;
  LocateTokens(text, Split(Tokenizer::kWords, text), true, ranges);
  ASSERT_EQ(ranges.size(), 2);
  EXPECT_THAT(ranges[1], testing::FieldsAre(2, 4, 5, 8));
}

}  // namespace
}  // namespace chaintag
