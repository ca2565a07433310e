#include "model/trainer/objective.h"

#include <nlohmann/json.hpp>

#include "model/trainer/trainer.h"
#include "tests/support/helpers.h"

namespace chaintag {
namespace {

// Every kind of weight at once: shared and tied lines, edges, named values, vectors, start and
// stop; and weighted sequences, some with partial labels, under an enforced scheme.
std::string RandomData(Random& random) {
  std::string text;
  for (int index = 0; index < 20; ++index) {
    nlohmann::json sequence{{"weight", 0.5 * static_cast<double>(1 + random.Below(3))}};
    std::string label = "O";
    for (size_t length = 1 + random.Below(5); length > 0; --length) {
      label = label != "O" && random.Chance(0.5) ? 'I' + label.substr(1)
                                                 : std::array{"O", "B-X", "B-Y"}[random.Below(3)];
      const bool is_partial = index % 3 == 0 && random.Chance(0.6);
      sequence["labels"].push_back(!is_partial          ? nlohmann::json(label)
                                   : random.Chance(0.5) ? nlohmann::json()
                                                        : nlohmann::json::array({label, "O"}));
      sequence["tokens"].push_back(std::array{"a", "b", "c"}[random.Below(3)]);
      sequence["features"].push_back({{"v", random.Score(2)}});
      sequence["vectors"].push_back({100 + random.Score(50), random.Score(1)});
    }
    text += sequence.dump() + '\n';
  }
  return text;
}

class ObjectiveTest : public OnEachTarget {
 protected:
  // Calls check(objective, weights) with and without edge features, for both sets of weights.
  template <class Check>
  static void OnEachProblem(const Check& check) {
    for (uint64_t seed = 0; seed < 4; ++seed) {
      SCOPED_TRACE(seed);
      Random random(seed);
      const TemporaryFolder folder;
      TrainOptions options;
      options.data = {folder.Write("data.jsonl", RandomData(random))};
      options.template_path =
          folder.Write("template", std::string("Ua:%x[0,0]\nUb:%x[-1,0]\nUb:%x[1,0]\nB\n") +
                                       (seed < 3 ? "Uc:%x[0,0|shape]\nUd:%x[1,0|lower]\n" : "") +
                                       (seed % 2 == 0 ? "Be:%x[0,0]\n" : ""));
      options.weights = seed < 2 ? WeightSet::kSeen : WeightSet::kAll;
      options.threads = 2;
      const TrainingData data = Must(ReadTrainingData(options, nullptr));
      ASSERT_TRUE(data.model.info.scheme_enforced);
      ThreadTeam team(2);
      // Two of them are pulled towards an earlier model.
      Problem problem = Must(PoseProblem(data, Split::WithDev(data), options, nullptr, {}, team));
      if (seed % 3 == 0) {
        std::vector<float> anchor(problem.size());
        for (float& weight : anchor) weight = static_cast<float>(random.Score(0.5));
        Model earlier = data.model;
        earlier.weights = problem.WeightsAt(anchor);
        problem = Must(PoseProblem(data, Split::WithDev(data), options, &earlier, {}, team));
      }
      ASSERT_EQ(problem.word_rows().parts() != 0, seed < 3);
      Objective objective(problem, problem.training(), seed % 3 == 0 ? 0.003 : 0.3, team);
      std::vector<float> weights(objective.size());
      for (float& weight : weights) weight = static_cast<float>(random.Score(0.7));
      check(objective, weights, random);
    }
  }

  // For one weight in `every`.
  static void ExpectGradientsMatch(Objective& objective, std::vector<float> weights, size_t every) {
    std::vector<float> gradient(weights.size());
    std::vector<float> unused(weights.size());
    objective.Evaluate(weights, gradient);
    ASSERT_GT(weights.size(), every);
    for (size_t i = 0; i < weights.size(); i += every) {
      weights[i] += kStep;
      const double above = objective.Evaluate(weights, unused);
      weights[i] -= 2 * kStep;
      const double below = objective.Evaluate(weights, unused);
      weights[i] += kStep;
      ASSERT_NEAR(gradient[i], (above - below) / (2 * kStep), 3e-3) << "weight " << i;
    }
  }

  static constexpr float kStep = 1.0F / 64;
};
RUN_ON_EACH_TARGET(ObjectiveTest);

TEST_P(ObjectiveTest, TheGradientMatchesFiniteDifferences) {
  OnEachProblem([](Objective& objective, const std::vector<float>& weights, Random& /*random*/) {
    ExpectGradientsMatch(objective, weights, 1);
  });
}

TEST_P(ObjectiveTest, TheGradientOfSparseRowsMatchesFiniteDifferences) {
  Random random(0);
  // Each word has a few of 200 labels.
  std::string text;
  for (size_t label = 0; label < 200; ++label)
    text += fmt::format("w{} L{}\n{}", random.Below(80), label, label % 4 == 3 ? "\n" : "");
  const TemporaryFolder folder;
  TrainOptions options;
  options.data = {folder.Write("data.txt", text)};
  options.template_text = "Ua:%x[0,0]\nUb:%x[-1,0]\nUc:%x[1,0]\nBd:%x[0,0]\n";
  options.tokenizer = NamedTokenizer{Tokenizer::kWhitespace};
  const TrainingData data = Must(ReadTrainingData(options, nullptr));
  ThreadTeam team(1);
  Problem problem = Must(PoseProblem(data, Split::WithDev(data), options, nullptr, {}, team));
  const std::span<const Hit> hits = problem.training()[0].hits.loose;
  ASSERT_TRUE(
      std::any_of(hits.begin(), hits.end(), [](const Hit& hit) { return hit.row.sparse(); }));
  Objective objective(problem, problem.training(), 0.3, team);
  std::vector<float> weights(objective.size());
  for (float& weight : weights) weight = static_cast<float>(random.Score(2));
  ExpectGradientsMatch(objective, weights, 37);
}

TEST_P(ObjectiveTest, NarrowingChangesNeitherTheValueNorTheWantedSlopes) {
  Random random(0);
  std::string text;
  for (size_t position = 0; position < 800; ++position)
    text +=
        fmt::format("w{} L{}\n{}", random.Below(80), position % 130, position % 5 == 4 ? "\n" : "");
  const TemporaryFolder folder;
  TrainOptions options;
  options.data = {folder.Write("data.txt", text)};
  options.tokenizer = NamedTokenizer{Tokenizer::kWhitespace};
  const TrainingData data = Must(ReadTrainingData(options, nullptr));
  ThreadTeam team(2);
  Problem problem = Must(PoseProblem(data, Split::WithDev(data), options, nullptr, {}, team));
  Objective narrowed(problem, problem.training(), 0.3, team);
  VariableSet moving = VariableSet::None(problem.size());
  for (size_t weight = 0; weight < problem.size(); ++weight)
    moving.Add(weight, random.Chance(0.05));
  narrowed.Narrow(moving);
  std::vector<float> weights(problem.size());
  std::vector<float> found(problem.size());
  std::vector<float> expected(problem.size());
  for (const bool wants_all : {false, false, true}) {
    moving.Each(0, problem.size(),
                [&](size_t weight) { weights[weight] = static_cast<float>(random.Score(2)); });
    const double value =
        wants_all ? narrowed.Evaluate(weights, found) : narrowed.EvaluateNarrowly(weights, found);
    EXPECT_NEAR(
        value, Objective(problem, problem.training(), 0.3, team).Evaluate(weights, expected), 1e-2);
    for (size_t weight = 0; weight < problem.size(); ++weight) {
      if (!wants_all && !moving.Has(weight)) continue;
      ASSERT_NEAR(found[weight], expected[weight], 1e-3) << weight;
    }
  }
}

TEST_P(ObjectiveTest, TheHessianProductMatchesFiniteDifferences) {
  OnEachProblem([](Objective& objective, const std::vector<float>& weights, Random& random) {
    std::vector<float> direction(weights.size());
    for (float& part : direction) part = static_cast<float>(random.Score(0.25));
    const auto gradient_at = [&](float step) {
      std::vector<float> moved = weights;
      for (size_t i = 0; i < moved.size(); ++i) moved[i] += step * direction[i];
      std::vector<float> gradient(moved.size());
      objective.Evaluate(moved, gradient);
      return gradient;
    };
    const std::vector<float> above = gradient_at(kStep);
    const std::vector<float> below = gradient_at(-kStep);
    std::vector<float> product = gradient_at(0);
    objective.MultiplyHessian(direction, product);
    for (size_t i = 0; i < weights.size(); ++i)
      ASSERT_NEAR(product[i], (above[i] - below[i]) / (2 * kStep), 2e-3) << "weight " << i;
  });
}

}  // namespace
}  // namespace chaintag
