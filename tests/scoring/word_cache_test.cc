#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "model/features/word_key.h"
#include "model/interop/import.h"
#include "model/tagger/tagger.h"
#include "tests/support/helpers.h"

namespace chaintag {
namespace {

TEST(WordKeyTest, EveryByteAndTheSizeCount) {
  std::set<std::string> words;
  for (size_t size = 0; size <= 20; ++size) {
    for (const char filler : {'\0', 'a', '\xFF'}) {
      words.emplace(size, filler);
      for (size_t place = 0; place < size; ++place)
        words.insert(std::string(size, filler).replace(place, 1, "b"));
    }
  }
  std::set<std::pair<uint64_t, uint64_t>> keys{{0, 0}};
  for (const std::string& word : words) {
    const WordKey key = WordKey::Of(word);
    EXPECT_TRUE(keys.emplace(key.low, key.high).second) << word;
  }
}

// A model with no transitions, so that each position's best label follows from its own strings.
class WordCacheTest : public testing::TestWithParam<std::tuple<size_t, int>> {
 protected:
  static constexpr size_t kWords = 400;

  WordCacheTest() {
    for (size_t word = 0; word < kWords; ++word)
      words_.push_back(fmt::format("W{:0{}}", word, word % 16));
    for (size_t label = 0; label < labels_; ++label)
      file_["labels"].push_back(std::to_string(label));
    file_["template"] = {fmt::format("Ua:%x[-{},0|suffix 2]", reach_),
                         fmt::format("Ub:%x[{},0|suffix 2]", reach_), "Uc:%x[0,0]",
                         "Ud:%x[-1,0|suffix 1]+%x[-1,0|prefix 2]/%x[0,0|suffix 1]"};
  }

  std::vector<std::string> NamesAt(const Column& tokens, int position) const {
    const auto cell = [&](int offset, size_t prefix, size_t suffix) {
      const int row = position + offset;
      const auto length = static_cast<int>(tokens.size());
      if (row < 0 || row >= length) return fmt::format("_B{:+}", row < 0 ? row : row - length + 1);
      const std::string_view word = tokens[row].substr(0, prefix);
      return std::string(word.substr(word.size() - std::min(suffix, word.size())));
    };
    return {"Ua:" + cell(-reach_, 99, 2), "Ub:" + cell(reach_, 99, 2), "Uc:" + cell(0, 99, 99),
            "Ud:" + cell(-1, 99, 1) + '+' + cell(-1, 2, 99) + '/' + cell(0, 99, 1)};
  }

  // Draws the weights that are new.
  Label BestAt(const Column& tokens, int position) {
    std::vector<double> scores(labels_);
    for (const std::string& name : NamesAt(tokens, position)) {
      nlohmann::json& row = file_["states"][name];
      for (size_t count = row.is_null() ? 1 + random_.Below(12) : 0; count != 0; --count)
        row[std::to_string(random_.Below(labels_))] = random_.Score(4);
      for (const auto& [label, weight] : row.items())
        scores[std::stoul(label)] += weight.get<double>();
    }
    return std::max_element(scores.begin(), scores.end()) - scores.begin();
  }

  const size_t labels_ = std::get<0>(GetParam());
  const int reach_ = std::get<1>(GetParam());
  Random random_{0};
  std::vector<std::string> words_;
  nlohmann::json file_{{"scheme", "none"}};
};

// The third has room for fewer words than there are, and the last reads too far for a word to hold.
INSTANTIATE_TEST_SUITE_P(Sizes, WordCacheTest,
                         testing::Values(std::tuple(3, 1), std::tuple(17, 2), std::tuple(2000, 5),
                                         std::tuple(300, 100)));

TEST_P(WordCacheTest, ScoresAreThoseOfThePlainStrings) {
  std::vector<Sequence> sequences;
  std::vector<std::vector<Label>> expected;
  for (const int length : {1, 2, 700, 0, 127, 128, 129, 3, 1200, 5}) {
    Column& tokens = sequences.emplace_back().columns.emplace_back(length);
    for (std::string_view& token : tokens) token = words_[random_.Below(kWords)];
    expected.emplace_back();
    for (int position = 0; position < length; ++position)
      expected.back().push_back(BestAt(tokens, position));
  }
  Tagger tagger(Must(CompiledModel::Compile(Must(Import(file_.dump(), {})))));
  std::vector<const Sequence*> all(sequences.size());
  std::iota(all.begin(), all.end(), sequences.data());
  std::vector<Result> results(sequences.size());
  tagger.TagEach(all, {}, results);
  for (size_t index = 0; index < sequences.size(); ++index) {
    EXPECT_EQ(results[index].labels, expected[index]);
    tagger.Tag(sequences[index], {}, results[index]);
    EXPECT_EQ(results[index].labels, expected[index]);
  }
}

}  // namespace
}  // namespace chaintag
