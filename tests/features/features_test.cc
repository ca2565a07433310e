#include <fmt/ranges.h>

#include "model/features/extractor.h"
#include "model/features/wapiti_patterns.h"
#include "tests/support/helpers.h"

namespace chaintag {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

// The names of each position's features.
std::vector<std::vector<std::string>> Expand(const FeatureSpec& spec,
                                             const std::vector<Column>& columns) {
  const Extractor extractor = Must(Extractor::Create(spec, {.columns = columns.size()}));
  InputBatch batch(extractor.margin());
  batch.Add({columns}, columns[0].size());
  Extraction extraction;
  extraction.with_texts = true;
  EXPECT_TRUE(extractor.Extract(batch, extraction).ok());
  std::vector<std::vector<std::string>> names(columns[0].size());
  std::string body;
  for (size_t group = 0; group < extractor.groups().size(); ++group) {
    for (size_t index = 0; const Key& key : extraction.KeysOf(group)) {
      extractor.Body(extraction, group, index++, body);
      EXPECT_EQ(key.hash, extractor.groups()[group].KeyOf(HashText(body))) << body;
      for (const GroupMember& member : extractor.groups()[group].members) {
        const size_t position = key.place + member.slot - extractor.margin();
        // No edge leads to the first position.
        const size_t first = extractor.groups()[group].kind == FeatureKind::kEdge ? 1 : 0;
        if (position >= first && position < names.size())
          names[position].push_back(member.prefix + body);
      }
    }
  }
  return names;
}

std::string Apply(const std::string& steps, std::string_view token) {
  return Expand({.text = "U%x[0,0|" + steps + "]", .lists = {}}, {{token}})[0].at(0).substr(1);
}

absl::Status Compile(const std::string& text) {
  return Extractor::Create({.name = "t", .text = text, .lists = {}}, {.columns = 2}).status();
}

// Else a caller could send a word with another's hash, and change what a thread remembers of it.
TEST(HashDeathTest, AnotherProcessHashesDifferently) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const std::string own = std::to_string(HashText("Paris").id);
  EXPECT_EXIT((std::cerr << "hash " << own, std::_Exit(0)), testing::ExitedWithCode(0),
              testing::AllOf(testing::HasSubstr("hash "), testing::Not(testing::HasSubstr(own))));
}

TEST(TemplateTest, EntriesThatBeginAlmostAlikeStayApart) {
  const FeatureSpec spec{.text = R"(U%x[0,0|list "l"])", .lists = {{"l", "A a\nB b\nC c\n"}}};
  for (const Column& tokens : {Column{"A", "b"}, {"B", "a"}, {"B", "c"}, {"C", "b"}})
    EXPECT_THAT(Expand(spec, {tokens})[0], testing::ElementsAre("UO:"));
}

TEST(TemplateTest, AFeatureIsItsWholeLineWithTheMacrosReplaced) {
  const auto names = Expand(
      {.text = "U1:%x[-2,0]\nU2:%x[-1,0]/%x[0,1]!\nU3:%x[0,0]/%x[1,1]!\n# note\nU\nB4:%x[1,0]\n",
       .lists = {}},
      {{"a", "b"}, {"X", "Y"}});
  EXPECT_THAT(names[0], UnorderedElementsAre("U1:_B-2", "U2:_B-1/X!", "U3:a/Y!", "U"));
  EXPECT_THAT(names[1], UnorderedElementsAre("U1:_B-1", "U2:a/Y!", "U3:b/_B+1!", "U", "B4:_B+1"));
}

TEST(TemplateTest, StepsKnowUnicode) {
  EXPECT_EQ(Apply("lower", "ÉCOLE ΣΟΦΊΑ"), "école σοφία");
  EXPECT_EQ(Apply("nfc", "e\u0301"), "\u00E9");
  EXPECT_EQ(Apply("nfkc", "Ａ１"), "A1");
  EXPECT_EQ(Apply("prefix 2", "北京市"), "北京");
  EXPECT_EQ(Apply("suffix 3", "naïve"), "ïve");
  EXPECT_EQ(Apply("suffix 9", "ab"), "ab");
  EXPECT_EQ(Apply("length 4", "Zoë"), "3");
  EXPECT_EQ(Apply("shape", "Çà-12北"), "Xx-ddH");
  EXPECT_EQ(Apply("shape|squeeze", "McCoy's"), "XxXx'x");
  EXPECT_EQ(Apply("class", "Привет"), "Cyrl");
  EXPECT_EQ(Apply("class", "三"), "numeral");
  EXPECT_EQ(Apply("class", "a1"), "mixed");
  EXPECT_EQ(Apply("shape", "コーヒーを"), "KKKKh");
  EXPECT_EQ(Apply("class", "コーヒー"), "Kana");
  EXPECT_EQ(Apply("encode euc-jp", "〜−"), "\xA1\xC1\xA1\xDD");
  EXPECT_EQ(Apply(R"(test "^\p{Lu}[a-z""]+$")", "Éa\""), "true");
  EXPECT_EQ(Apply(R"x(match "-(\d+)")x", "F-16s"), "16");
}

TEST(TemplateTest, NgramsMakeAFeatureEach) {
  EXPECT_THAT(Expand({.text = "U%x[0,0|ngrams 2]", .lists = {}}, {{"añob"}})[0],
              ElementsAre("Uañ", "Uño", "Uob"));
}

TEST(TemplateTest, ListsMatchEntriesOfSeveralTokensInTheSameForm) {
  const FeatureSpec spec{
      .text = R"(U%x[0,0|lower|list "l"] %x[0,0|lower|starts "l"] %x[0,0|lower|map "l"|prefix 2])",
      .lists = {{"l", "New York City\tCITY\nnew york\tSTATE\nYork\t0110\n"}}};
  EXPECT_THAT(Expand(spec, {{"NEW", "York", "city", "new", "york", "york", "x"}}),
              ElementsAre(ElementsAre("UB:CITY 3:CITY "), ElementsAre("UI:CITY 1:0110 01"),
                          ElementsAre("UE:CITY 0: "), ElementsAre("UB:STATE 2:STATE "),
                          ElementsAre("UE:STATE 1:0110 01"), ElementsAre("US:0110 1:0110 01"),
                          ElementsAre("UO: 0: ")));
}

TEST(TemplateTest, ListsFindTheLongestEntryAtEachPlace) {
  Random random(0);
  const auto draw = [&](size_t length) {
    Column tokens(length);
    for (std::string_view& token : tokens) token = random.Chance(0.5) ? "a" : "b";
    return tokens;
  };
  for (int round = 0; round < 300; ++round) {
    std::map<Column, std::string> entries;
    while (entries.size() < 6) entries[draw(1 + random.Below(5))] = std::to_string(random.Below(3));
    FeatureSpec spec{.text = R"(U%x[0,0|starts "l"] %x[0,0|inside "l"] %x[0,0|ends "l"])",
                     .lists = {}};
    for (const auto& [entry, value] : entries)
      spec.lists["l"] += fmt::format("{}\t{}\n", fmt::join(entry, " "), value);
    const Column tokens = draw(1 + random.Below(12));
    // Longer entries overwrite shorter ones, and earlier ones later ones.
    std::vector<std::array<std::string, 3>> expected(tokens.size(), {"0:", "0:", "0:"});
    for (size_t length = 1; length <= tokens.size(); ++length) {
      for (size_t end = tokens.size(); end >= length; --end) {
        const auto entry = entries.find(Column(&tokens[end - length], tokens.data() + end));
        if (entry == entries.end()) continue;
        const std::string text = fmt::format("{}:{}", length, entry->second);
        expected[end - length][0] = expected[end - 1][2] = text;
        for (size_t i = end - length + 1; i + 1 < end; ++i) expected[i][1] = text;
      }
    }
    for (size_t i = 0; const std::vector<std::string>& names : Expand(spec, {tokens}))
      ASSERT_THAT(names, ElementsAre(fmt::format("U{}", fmt::join(expected[i++], " "))));
  }
}

TEST(TemplateTest, LabelsGivesThoseThatAWordHasOnceInTwentyOrMore) {
  const FeatureSpec spec{.text = "U%x[0,0|lower|labels]",
                         .lists = {{"%x[0,0|lower]", "run\tN\t1\tV\t19\nthe\tD\t20\tV\t1\n"}}};
  EXPECT_THAT(Expand(spec, {{"Run", "the", "mill"}}),
              ElementsAre(ElementsAre("UN|V"), ElementsAre("UD"), ElementsAre("U")));
  EXPECT_THAT(Compile(R"(U%x[0,0|labels "file"])"), FailsWith("labels takes no argument"));
  EXPECT_THAT(Compile("U%x[0,0|map|labels]"), FailsWith("labels cannot follow map"));
}

TEST(TemplateTest, MacrosThatReadOneWordKeepTheirOwnPadding) {
  EXPECT_THAT(Expand({.text = "U%x[-1,0|lower]+%w[-1,0|prefix 2]-%x[-1,0]/%x[0,0]", .lists = {}},
                     {{"Abc", "d"}}),
              ElementsAre(ElementsAre("U_B-1+_x-_B-1/Abc"), ElementsAre("Uabc+Ab-Abc/d")));
}

TEST(TemplateTest, ANumericColumnGivesTheValue) {
  const Extractor extractor =
      Must(Extractor::Create({.text = "Usize:%n[0,0]", .lists = {}}, {.columns = 1}));
  Extraction extraction;
  std::vector<Column> columns{{"2.5", "-1e3"}};
  InputBatch batch(0);
  batch.Add({columns}, 2);
  ASSERT_TRUE(extractor.Extract(batch, extraction).ok());
  EXPECT_EQ(extraction.keys[0].value, 2.5);
  EXPECT_EQ(extraction.keys[1].value, -1000);
  columns[0][1] = "1,5";
  EXPECT_THAT(extractor.Extract(batch, extraction), FailsWith("position 1 must be a number"));
}

TEST(TemplateTest, AnErrorNamesTheLineAndTheCause) {
  EXPECT_THAT(Compile("U\nU%x[0,0"), FailsWith("t:2: a macro is not closed"));
  EXPECT_THAT(Compile("U%x[0,2]"), FailsWith("t:1: it reads column 2"));
  EXPECT_THAT(Compile("U%y[0,0]"), FailsWith("is not a macro"));
  EXPECT_THAT(Compile("U%x[101,0]"), FailsWith("limit of 100"));
  EXPECT_THAT(Compile("U%x[0,0|lowr]"), FailsWith("no step is called \"lowr\""));
  EXPECT_THAT(Compile(R"(U%x[0,0|test "("])"), FailsWith("not a regular expression"));
  EXPECT_THAT(Compile("U%x[0,0|ngrams 2|lower]"), FailsWith("must be the last step"));
}

TEST(WapitiTest, PatternsKeepWapitisOwnRules) {
  const std::string text =
      Must(TranslateWapitiFile("U:%m[0,0,\"\\l\\l*\"] # a star takes as few as it "
                               "can\n*:%T[-6,0,\"-\\D$\"]/%X[@-1,0]\nu%m[0,0,\".?.$\"]\n",
                               "p", 1));
  EXPECT_THAT(Expand({.text = text, .lists = {}}, {{"Abc", "北Z"}})[1],
              UnorderedElementsAre("Uu:", "U*:true/北z", "B*:true/北z", "Uu\x97Z"));
  EXPECT_THAT(Expand({.text = text, .lists = {}}, {{"Abc"}})[0], testing::Contains("Uu:b"));
  EXPECT_THAT(TranslateWapitiFile("u\nu%t[0,0]", "p", 1).status(), FailsWith("p:2:"));
}

}  // namespace
}  // namespace chaintag
