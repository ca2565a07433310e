#include "model/trainer/train.h"

#include "model/tagger/tagger.h"
#include "tests/support/helpers.h"

namespace chaintag {
namespace {

Sequence Labelled(const Column& tokens, const Column& labels) {
  Sequence sequence;
  sequence.columns = {tokens};
  for (const std::string_view label : labels) sequence.labels.AddListOf(label);
  return sequence;
}

class TrainTest : public testing::Test {
 protected:
  TrainTest() {
    sequences_.push_back(Labelled({"dogs", "bark"}, {"NOUN", "VERB"}));
    sequences_.push_back(Labelled({"the", "cats", "sleep"}, {"DET", "NOUN", "VERB"}));
    options_.sequences = sequences_;
  }

  std::vector<Sequence> sequences_;
  TrainOptions options_;
  TemporaryFolder folder_;
};

TEST_F(TrainTest, SequencesInMemoryGiveTheWeightsThatTheirFileDoes) {
  const auto from_memory = Must(TrainModel(options_));
  ASSERT_TRUE(from_memory->Save(folder_.path() + "/memory.ctag").ok());
  options_.sequences = {};
  options_.data = {
      folder_.Write("data.txt", "dogs\tNOUN\nbark\tVERB\n\nthe\tDET\ncats\tNOUN\nsleep\tVERB\n")};
  Sequence text;
  text.text = "the dogs sleep";
  std::array<Result, 2> results;
  Tagger(Must(CompiledModel::Load(folder_.path() + "/memory.ctag")))
      .Tag(text, {.confidence = true}, results[0]);
  Tagger(Must(TrainModel(options_))).Tag(text, {.confidence = true}, results[1]);
  // Labels are numbered as they appear.
  EXPECT_THAT(results[0].labels, testing::ElementsAre(2, 0, 1));
  EXPECT_EQ(results[0].confidence, results[1].confidence);
}

TEST_F(TrainTest, ItReportsThroughItsCallbacks) {
  std::string log;
  options_.log.sink = [&](Log::Level /*level*/, std::string_view message) { log += message; };
  options_.dev_sequences = sequences_;
  std::optional<double> dev_score;
  TrainHooks hooks;
  hooks.progress = [&](const TrainProgress& progress) {
    if (progress.dev_score) dev_score = progress.dev_score;
  };
  EXPECT_TRUE(TrainModel(options_, hooks).ok());
  EXPECT_THAT(log, testing::HasSubstr("features: the word preset"));
  EXPECT_EQ(dev_score, 1);
}

TEST_F(TrainTest, AnErrorNamesTheSequence) {
  sequences_[1].labels.Clear();
  EXPECT_THAT(TrainModel(options_).status(), FailsWith("sequences:2: the sequence has no labels"));
}

}  // namespace
}  // namespace chaintag
