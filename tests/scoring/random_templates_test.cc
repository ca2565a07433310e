// Training and serving make their scores in different ways. Both are held to plain strings.
#include "model/tagger/tagger.h"
#include "model/trainer/objective.h"
#include "model/trainer/trainer.h"
#include "tests/support/plain_features.h"
#include "tests/support/reference.h"

namespace chaintag {
namespace {

struct LabelledRows {
  reference::Rows rows = reference::Rows(3);
  reference::Cells labels;
};

std::vector<LabelledRows> RandomRows(Random& random, size_t labels) {
  std::vector<LabelledRows> sequences(labels < 50 ? 10 : 30);
  for (auto& [rows, known] : sequences) {
    for (size_t length = 1 + random.Below(labels < 50 && random.Chance(0.2) ? 30 : 6); length > 0;
         --length) {
      for (const size_t column : {0, 1})
        rows[column].push_back(reference::kVocabulary[random.Below(reference::kVocabulary.size())]);
      rows[2].push_back(fmt::to_string(random.Score(1.5)));
      known.push_back(fmt::format("L{}", random.Below(labels)));
    }
  }
  return sequences;
}

std::string AsColumns(const std::vector<LabelledRows>& sequences) {
  std::string text;
  for (const auto& [rows, known] : sequences) {
    for (size_t i = 0; i < known.size(); ++i)
      text += fmt::format("{}\t{}\t{}\t{}\n", rows[0][i], rows[1][i], rows[2][i], known[i]);
    text += '\n';
  }
  return text;
}

// Sums a model's weights by the names that the reference builds.
class PlainScorer {
 public:
  PlainScorer(const std::vector<reference::PlainLine>& lines, const Model& model)
      : lines_(lines), weights_(model.weights), labels_(model.info.labels.size()) {
    for (const FeatureTable* table : {&weights_.states, &weights_.edges}) {
      for (size_t feature = 0; feature < table->size(); ++feature)
        features_[table->Name(feature)] = feature;
    }
  }

  reference::Chain ChainOf(const reference::Rows& rows) const {
    const size_t length = rows[0].size();
    const std::vector<double> zeros(labels_);
    reference::Chain chain{reference::Table(length, zeros),
                           {length, reference::Table(labels_, zeros)}};
    for (size_t label = 0; label < labels_; ++label) {
      chain.states[0][label] += weights_.start[label];
      chain.states[length - 1][label] += weights_.stop[label];
    }
    for (size_t position = 0; position < length; ++position) {
      for (const reference::PlainLine& line : lines_) {
        for (const reference::PlainFeature& feature : line.At(rows, static_cast<int>(position)))
          Add(feature, position, chain);
      }
    }
    return chain;
  }

 private:
  void Add(const reference::PlainFeature& feature, size_t position, reference::Chain& chain) const {
    const bool is_edge = feature.name[0] == 'B';
    if ((is_edge && position == 0) || feature.value == 0) return;
    const auto found = features_.find(feature.name);
    ASSERT_NE(found, features_.end()) << "training did not find " << feature.name;
    const FeatureTable& table = is_edge ? weights_.edges : weights_.states;
    for (size_t at = table.Begin(found->second); at < table.End(found->second); ++at) {
      const size_t outcome = table.Outcome(found->second, at);
      (is_edge ? chain.edges[position][outcome / labels_][outcome % labels_]
               : chain.states[position][outcome]) += feature.value * table.weights[at];
    }
  }

  const std::vector<reference::PlainLine>& lines_;
  const Weights& weights_;
  const size_t labels_;
  std::map<std::string, size_t> features_;
};

class RandomTemplatesTest : public OnEachTarget {};
RUN_ON_EACH_TARGET(RandomTemplatesTest);

TEST_P(RandomTemplatesTest, TrainingAndServingScoreAsPlainStringsDo) {
  for (uint64_t seed = 0; seed < 45; ++seed) {
    Random random(seed);
    const std::vector<reference::PlainLine> lines = reference::RandomTemplate(random);
    std::string text;
    for (const reference::PlainLine& line : lines) text += line.Text() + '\n';
    SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, text));
    // From four labels, which fit in one vector, to so many that rows are sparse.
    const std::vector<LabelledRows> sequences =
        RandomRows(random, seed % 15 == 0 ? 90 : std::array{4, 9, 20}[seed % 3]);
    const TemporaryFolder folder;
    folder.Write("list", reference::ListFile());
    TrainOptions options;
    options.data = {folder.Write("data.txt", AsColumns(sequences))};
    options.template_path = folder.Write("template", text);
    options.reading.label_column = "last";
    options.weights = seed % 4 == 1 ? WeightSet::kAll : WeightSet::kSeen;
    const TrainingData data = Must(ReadTrainingData(options, nullptr));
    ThreadTeam team(1);
    Problem problem = Must(PoseProblem(data, Split::WithDev(data), options, nullptr, {}, team));
    std::vector<float> point(problem.size());
    for (float& weight : point) weight = static_cast<float>(random.Score(1));
    Model model = data.model;
    model.weights = problem.WeightsAt(point);

    const PlainScorer plain(lines, model);
    Tagger tagger(Must(CompiledModel::Compile(model)));
    std::vector<Sequence> inputs(sequences.size());
    std::vector<const Sequence*> batch;
    for (const auto& [rows, known] : sequences) {
      Sequence& sequence = inputs[batch.size()];
      for (const reference::Cells& cells : rows)
        sequence.columns.emplace_back(cells.begin(), cells.end());
      batch.push_back(&sequence);
    }
    std::vector<Result> together(batch.size());
    tagger.TagEach(batch, {.confidence = true}, together);
    double loss = 0;
    for (size_t index = 0; const auto& [rows, known] : sequences) {
      const reference::Chain chain = plain.ChainOf(rows);
      const reference::Distribution truth(chain);
      reference::Path path;
      for (const std::string& label : known) path.push_back(Must(model.info.labels.Require(label)));
      loss += truth.log_partition() - chain.Score(path);
      Result result;
      tagger.Tag(inputs[index], {.confidence = true}, result);
      // To the last bit, whatever else is in the batch.
      ASSERT_EQ(result.confidence, together[index++].confidence);
      ASSERT_TRUE(result.status.ok()) << result.status;
      ASSERT_NEAR(result.log_partition.value_or(0), truth.log_partition(), 1e-3);
      ASSERT_NEAR(chain.Score(result.labels), chain.BestScore(), 1e-4);
    }
    std::vector<float> gradient(point.size());
    ASSERT_NEAR(Objective(problem, problem.training(), 0, team).Evaluate(point, gradient), loss,
                1e-2);
  }
}

}  // namespace
}  // namespace chaintag
