#include "model/features/tokenizer.h"
#include "model/tagger/self_test.h"
#include "model/tagger/tagger.h"
#include "model/text/alignment.h"
#include "model/text/passages.h"
#include "model/text/typing.h"
#include "model/trainer/trainer.h"
#include "tests/support/helpers.h"

namespace chaintag {
namespace {

using testing::ElementsAre;
using testing::Pair;

WordedText Spaced(std::string_view tokens) {
  Record record;
  Tokenize(Tokenizer::kWhitespace, tokens, record.sequence.columns.emplace_back());
  return WordedTextOf(record);
}

std::string Typed(std::string_view tokens) {
  WordedText text = Spaced(tokens);
  const WordedText before = text;
  Typist({&text, 1}, false).Type(text);
  for (size_t position = 0; position < text.size(); ++position)
    EXPECT_EQ(text.WordAt(position), before.WordAt(position));
  return text.text;
}

TEST(TypistTest, PutsPunctuationBackWhereTheDataTookItOff) {
  EXPECT_EQ(Typed("\" I ca n't pay $ 5 ( 10 % ) , \" said the U.S. boss 's son ."),
            "\"I can't pay $5 (10%),\" said the U.S. boss's son.");
  EXPECT_EQ(Typed("¿ l' eau , dit -il ?"), "¿l'eau, dit-il?");
  EXPECT_EQ(Typed("我们 买 了 New York 的 3 本 书 。"), "我们买了New York的3本书。");
}

TEST(TypistTest, LeavesDataThatWasSplitAtSpaces) {
  const std::string address = "12 Main St., Apt. # 4 , Troy, NY";
  EXPECT_EQ(Typed(address), address);
}

TEST(TypistTest, AHyphenJoinsWordsOnlyIfTheDataSplitsThem) {
  EXPECT_EQ(Typed("a well - known one ."), "a well-known one.");
  EXPECT_EQ(Typed("well-known , hard-won - true ."), "well-known, hard-won - true.");
}

TEST(RunTest, MarksAndJoinedEmojiStayWhole) {
  std::string_view text = "Ze\u0301ro3,北京です👩‍👧👍🏽";
  std::vector<std::pair<std::string_view, char>> runs;
  while (!text.empty()) {
    const CharacterRun run = TakeRun(text);
    runs.emplace_back(run.text, run.shape);
  }
  EXPECT_THAT(
      runs, ElementsAre(Pair("Ze\u0301ro", 'X'), Pair("3", 'd'), Pair(",", ','), Pair("北京", 'H'),
                        Pair("です", 'h'), Pair("👩‍👧", 'S'), Pair("👍🏽", 'S')));
  EXPECT_EQ(Folded("N’E\u0301"), "n'é");
}

TEST(AlignmentTest, WordsOfAMultiwordTokenMatchByTheirForms) {
  const std::string_view text = "a del bc";
  const auto at = [](uint32_t start, uint32_t end) { return TextRange{start, end, start, end}; };
  const Tokenization known{
      {at(0, 1), at(2, 5), at(2, 5), at(6, 8)}, {{1, 3}}, {{1, "de"}, {2, "el"}}};
  const Tokenization found{{at(0, 1), at(2, 4), at(4, 5), at(6, 7), at(7, 8)}};
  EXPECT_THAT(AlignWords(text, known, found), ElementsAre(Pair(0, 0), Pair(1, 1)));
}

// The filter for plain words, and the memory of decisions, are only ways to the same words.
TEST(PassageFinderTest, ItsShortCutsChangeNothing) {
  const ChunkRules rules = Must(ChunkRules::Parse(
      "cuts\tx,\t1\ncuts\tX.\t1\ncuts\tx.\t1\ncuts\t(x)\t10\ndoubt\tab\ndivide\tab\ndoubt\tba.\n"
      "ambiguous\tab\nending\tnt\nending\tbbb\ndoubt\ta\n"));
  // Any function of the columns will do.
  const auto decide = [](Passage& passage) {
    uint64_t hash = 0;
    for (const Column& column : passage.sequence.columns) {
      for (const std::string_view cell : column)
        hash = SeedFor(hash + std::hash<std::string_view>()(cell));
    }
    passage.starts.clear();
    for (size_t atom = 0; atom < passage.atoms.size(); ++atom)
      passage.starts.push_back(static_cast<WordStart>(SeedFor(hash + atom) % 4));
    return true;
  };
  const auto marks_of = [](const PassageFinder& finder) {
    std::vector<std::pair<uint32_t, WordStart>> marks;
    for (const auto [position, start] : finder.marks()) marks.emplace_back(position, start);
    return marks;
  };
  PassageFinder quick(rules, true);
  PassageFinder plain(rules, false);
  Random random(0);
  std::string scratch;
  size_t passages = 0;
  for (size_t round = 0; round < 20'000; ++round) {
    std::string text;
    for (size_t size = 1 + random.Below(45); size-- > 0;)
      text += "aabbntAB,.()   "[random.Below(round % 9 == 0 ? 12 : 15)];
    Column words;
    Column expected;
    std::vector<const char*> open;
    quick.Split(text, SIZE_MAX, words, decide);
    plain.Split(text, SIZE_MAX, expected, [&](Passage& passage) {
      open.push_back(passage.atoms[0].data());
      return decide(passage);
    });
    ASSERT_EQ(words, expected) << text;
    ASSERT_EQ(marks_of(quick), marks_of(plain)) << text;
    passages += open.size();

    Column chunks;
    Tokenize(Tokenizer::kWhitespace, text, chunks);
    for (const std::string_view chunk : chunks) {
      const std::string folded = Folded(chunk);
      const bool is_open = std::ranges::count(open, chunk.data()) != 0;
      if (folded == "ab" || folded == "ba." || folded == "a" || folded == "bant" ||
          folded == "abbb,") {
        ASSERT_TRUE(is_open) << chunk;
      }
      const Verdict verdict = rules.Judge(chunk, scratch);
      ASSERT_EQ(is_open, verdict.status != Verdict::kSettled) << chunk;
      const auto own = std::ranges::count_if(words, [&](std::string_view word) {
        return word.begin() >= chunk.begin() && word.end() <= chunk.end();
      });
      ASSERT_TRUE(is_open || own == 1 + std::popcount(verdict.cuts)) << chunk;
    }
  }
  EXPECT_GT(passages, 10'000);
}

TEST(SelfTestTest, NoticesThatRawTextIsSplitInAnotherWay) {
  const TemporaryFolder folder;
  TrainOptions options;
  options.data = {folder.Write("data.txt", "Ada A\nran B\n. C\n")};
  options.tokenizer = {Tokenizer::kWords};
  TrainingData data = Must(ReadTrainingData(options, nullptr));
  Model model = Must(Train(data, options, nullptr, {})).model;
  EXPECT_TRUE(RunSelfTest(Must(CompiledModel::Compile(model))).ok());
  // It stands for an ICU with other word breaks.
  model.info.input.tokenizer = Tokenizer::kWhitespace;
  EXPECT_THAT(RunSelfTest(Must(CompiledModel::Compile(model))), FailsWith("version of ICU"));
}

}  // namespace
}  // namespace chaintag
