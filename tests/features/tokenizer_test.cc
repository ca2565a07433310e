#include "model/features/tokenizer.h"

#include <unicode/brkiter.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include "model/features/ascii_words.h"
#include "model/features/token_regex.h"
#include "tests/support/helpers.h"

namespace chaintag {
namespace {

using testing::ElementsAre;

Column SplitWith(Tokenizer tokenizer, std::string_view text) {
  Column tokens;
  Tokenize(tokenizer, text, tokens);
  return tokens;
}

TEST(TokenizerTest, EachSplitsInItsOwnWay) {
  EXPECT_THAT(SplitWith(Tokenizer::kWhitespace, " a,b\u3000c\t"), ElementsAre("a,b", "c"));
  EXPECT_THAT(SplitWith(Tokenizer::kWords, "Don't pay $3.50, (ok)?"),
              ElementsAre("Don't", "pay", "$", "3.50", ",", "(", "ok", ")", "?"));
  EXPECT_THAT(SplitWith(Tokenizer::kCharacters, "北 e\u0301x"), ElementsAre("北", "e\u0301", "x"));
}

class AsciiWordsTest : public OnEachTarget {};
RUN_ON_EACH_TARGET(AsciiWordsTest);

TEST_P(AsciiWordsTest, ChunksEndAtEveryKindOfWhiteSpace) {
  const std::array spaces{" ",      " ",      " ",      "\t",     "\n",    "\u0085",
                          "\u00A0", "\u1680", "\u2003", "\u2028", "\u3000"};
  const std::array letters{"a", "a", "Z", ",", "\x01", "é", "«", "’", "ế", "北", "。", "🙂"};
  Random random(0);
  for (size_t round = 0; round < 2'000; ++round) {
    std::string text;
    std::vector<std::string> expected(1 + random.Below(30));
    for (std::string& chunk : expected) {
      for (size_t size = 1 + random.Below(round % 7 == 0 ? 90 : 6); size-- > 0;)
        chunk += letters[random.Below(round % 2 == 0 ? 4 : letters.size())];
      text += chunk + (&chunk == &expected.back() && round % 3 == 0
                           ? ""
                           : spaces[random.Below(round % 2 == 0 ? 4 : spaces.size())]);
    }
    ASSERT_THAT(SplitWith(Tokenizer::kWhitespace, text), testing::ElementsAreArray(expected));
  }
}

TEST_P(AsciiWordsTest, SkipsOnlyLettersAndSpaces) {
  for (int byte = 0; byte < 256; ++byte) {
    for (const size_t before : {0, 5, 63, 64, 130}) {
      const std::string text = std::string(before, 'q') + static_cast<char>(byte) + "Z z";
      const bool is_skipped = byte == ' ' || (byte < 128 && std::isalpha(byte) != 0);
      ASSERT_EQ(SkipLettersAndSpaces(text, 0), is_skipped ? text.size() : before) << byte;
    }
  }
}

TEST(TokenRegexTest, EachMatchIsATokenWithNoWhiteSpaceAtItsEnds) {
  Column tokens;
  Must(TokenRegex::Compile("[^,]*")).Tokenize(" New York ,,é\tb", tokens, SIZE_MAX);
  EXPECT_THAT(tokens, ElementsAre("New York", "é", "b"));
  EXPECT_THAT(TokenRegex::Compile("a\\C").status(), FailsWith("cut a character"));
}

TEST(TokenRegexTest, FindsWholeMatchesAtAnyDistance) {
  const TokenRegex regex = Must(TokenRegex::Compile("\\b[0-9]+\\b"));
  Column tokens;
  for (size_t gap = 0; gap < 3 * TokenRegex::kLongestMatch; ++gap) {
    const std::string text = std::string(gap, 'x') + "1 2345 6x";
    regex.Tokenize(text, tokens, SIZE_MAX);
    ASSERT_EQ(tokens.size(), gap == 0 ? 2 : 1);
    ASSERT_EQ(tokens.back(), "2345");
  }
}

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
    ASSERT_EQ(SplitWith(Tokenizer::kWords, text), expected) << text;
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
    ASSERT_EQ(SplitWith(Tokenizer::kCharacters, parts.toUTF8String(text)).size(),
              u_isUWhiteSpace(code_point) != 0 ? 0 : 1)
        << code_point;
  }
}

TEST(TokenizerTest, OffsetsCountCodePointsAndBytes) {
  const std::string_view text = "😀 né";
  std::vector<TextRange> ranges;
  LocateTokens(text, SplitWith(Tokenizer::kWords, text), true, ranges);
  ASSERT_EQ(ranges.size(), 2);
  EXPECT_THAT(ranges[1], testing::FieldsAre(2, 4, 5, 8));
}

}  // namespace
}  // namespace chaintag
