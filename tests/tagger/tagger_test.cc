#include "model/tagger/tagger.h"

#include <nlohmann/json.hpp>
#include <set>

#include "model/interop/import.h"
#include "tests/support/helpers.h"
#include "tests/support/reference.h"

namespace chaintag {
namespace {

constexpr double kClose = 1e-4;

// A random model written as a weight file, an input, and the chain that they mean by plain strings.
// Its lines share a look-up, share a prefix, use a remembered step, and make edges.
struct Case {
  Case(Random& random, std::vector<std::string> label_names, const std::string& scheme)
      : names(std::move(label_names)) {
    const size_t length = 1 + random.Below(4);
    const size_t labels = names.size();
    nlohmann::json file{{"labels", names},
                        {"scheme", scheme},
                        {"input", {{"columns", 1}}},
                        {"template",
                         {"Ua:%x[0,0]", "Ub:%x[-1,0]", "Ub:%x[1,0]", "Ul:%x[-1,0|lower]",
                          "Um:%x[0,0|lower]/%x[1,0]", "B", "Be:%x[0,0]"}}};
    // Draws a weight the first time that it is asked for.
    const auto weight = [&](nlohmann::json& slot) {
      return (slot.is_null() ? slot = random.Chance(0.3) ? 0 : random.Score(2) : slot)
          .get<double>();
    };
    std::vector<std::string> tokens{"_B-1"};
    sequence.columns.resize(1);
    sequence.dimension = 2;
    for (size_t i = 0; i < length; ++i)
      tokens.emplace_back(
          sequence.columns[0].emplace_back(std::array{"x", "X", "y"}[random.Below(3)]));
    tokens.emplace_back("_B+1");
    const auto lower = [](const std::string& token) { return token == "X" ? "x" : token; };
    file["vectors"] = {{"mean", {1, -2}}, {"scale", {0.5, 2}}};
    chain = {reference::Table(length, std::vector<double>(labels)),
             std::vector(length, reference::Table(labels, std::vector<double>(labels)))};
    for (size_t i = 0; i < length; ++i) {
      const std::array vector{random.Score(2), random.Score(2)};
      sequence.vectors.insert(sequence.vectors.end(), vector.begin(), vector.end());
      for (size_t q = 0; q < labels; ++q) {
        double& score = chain.states[i][q];
        for (const std::string& name :
             {"Ua:" + tokens[i + 1], "Ub:" + tokens[i], "Ub:" + tokens[i + 2],
              "Ul:" + lower(tokens[i]), "Um:" + lower(tokens[i + 1]) + '/' + tokens[i + 2]}) {
          score += weight(file["states"][name][names[q]]);
        }
        score += (vector[0] - 1) * 0.5 * weight(file["vectors"]["weights"][names[q]][0]);
        score += (vector[1] + 2) * 2 * weight(file["vectors"]["weights"][names[q]][1]);
        score += weight(file["bias"][names[q]]) + (i == 0 ? weight(file["start"][names[q]]) : 0) +
                 (i + 1 == length ? weight(file["stop"][names[q]]) : 0);
        for (size_t p = 0; p < labels; ++p) {
          chain.edges[i][p][q] = weight(file["transitions"][names[p]][names[q]]) +
                                 weight(file["edges"]["Be:" + tokens[i + 1]][names[p]][names[q]]);
        }
      }
    }
    model = Must(CompiledModel::Compile(Must(Import(file.dump(), {}))));
  }

  void Constrain(Random& random) {
    for (std::vector<double>& scores : chain.states) {
      const size_t kept = random.Below(names.size());
      const bool is_free = random.Chance(0.5) && &scores != chain.states.data();
      for (size_t q = 0; !is_free && q < names.size(); ++q) {
        if (q == kept || random.Chance(0.4)) {
          sequence.allowed.items.push_back(names[q]);
        } else {
          scores[q] = reference::kImpossible;
        }
      }
      sequence.allowed.EndList();
    }
  }

  // The spans of a path, by conlleval's tests for the start and the end of a chunk.
  std::set<std::tuple<std::string, size_t, size_t>> SpansOf(const reference::Path& path) const {
    std::set<std::tuple<std::string, size_t, size_t>> spans;
    const auto tag = [&](size_t i) { return i < path.size() ? names[path[i]][0] : 'O'; };
    const auto type = [&](size_t i) { return tag(i) == 'O' ? "" : names[path[i]].substr(2); };
    for (size_t i = 0, start = 0; i < path.size(); ++i) {
      const bool ends = tag(i) == 'E' || tag(i) == 'S' || tag(i + 1) == 'B' || tag(i + 1) == 'S' ||
                        tag(i) == 'O' || type(i + 1) != type(i);
      if (ends && tag(i) != 'O') spans.emplace(type(i), start, i + 1);
      if (ends) start = i + 1;
    }
    return spans;
  }

  std::vector<std::string> names;
  std::shared_ptr<const CompiledModel> model;
  Sequence sequence;
  reference::Chain chain;
};

void ExpectMarginals(const Result& result, const reference::Enumeration& truth) {
  for (size_t i = 0; i < result.labels.size(); ++i) {
    EXPECT_NEAR(result.confidence[i], truth.Marginal(i, result.labels[i]), kClose);
    for (const auto [label, probability] : result.marginals[i])
      EXPECT_NEAR(probability, truth.Marginal(i, label), kClose);
    if (i == 0) continue;
    ASSERT_EQ(result.edge_marginals[i - 1].size(),
              result.marginals[i].size() * result.marginals[i].size());
    for (const auto [from, to, probability] : result.edge_marginals[i - 1])
      EXPECT_NEAR(probability, truth.EdgeMarginal(i, from, to), kClose);
  }
}

class TaggerTest : public OnEachTarget {};
RUN_ON_EACH_TARGET(TaggerTest);

TEST_P(TaggerTest, EveryAnswerAgreesWithEnumeration) {
  for (uint64_t seed = 0; seed < 160; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Case test = seed % 2 == 0 ? Case(random, {"O", "B-X", "I-X", "B-Y", "I-Y"}, "bio")
                              : Case(random, {"B-X", "I-X", "E-X", "S-X", "O", "E-Y"}, "bioes");
    Options options;
    options.confidence = options.marginals = options.edge_marginals = options.score = true;
    options.nbest = 7;
    options.bias = {{"O", -0.5F}};
    for (std::vector<double>& scores : test.chain.states) scores[seed % 2 == 0 ? 0 : 4] -= 0.5;
    const double unconstrained = reference::Enumeration(test.chain).log_partition();
    if (seed % 4 >= 2) test.Constrain(random);
    reference::Path known;
    while (known.size() < test.chain.length())
      test.sequence.labels.AddListOf(
          test.names[known.emplace_back(random.Below(test.names.size()))]);
    const reference::Enumeration truth(test.chain);

    Tagger tagger(test.model);
    Result result;
    tagger.Tag(test.sequence, options, result);
    ASSERT_TRUE(result.status.ok()) << result.status;
    EXPECT_NEAR(test.chain.Score(result.labels), truth.paths()[0].first, kClose);
    EXPECT_NEAR(*result.log_partition, truth.log_partition(), kClose);
    EXPECT_NEAR(*result.log_probability, truth.paths()[0].first - truth.log_partition(), kClose);
    EXPECT_NEAR(result.constraint_log_probability.value_or(0),
                truth.log_partition() - unconstrained, kClose);
    EXPECT_THAT(*result.score,
                testing::DoubleNear(test.chain.Score(known) - truth.log_partition(), kClose));
    ExpectMarginals(result, truth);
    ASSERT_EQ(result.nbest.size(), std::min<size_t>(7, truth.paths().size()));
    for (size_t rank = 0; rank < result.nbest.size(); ++rank) {
      EXPECT_NEAR(test.chain.Score(result.nbest[rank].labels), truth.paths()[rank].first, kClose);
      EXPECT_NEAR(result.nbest[rank].log_probability,
                  truth.paths()[rank].first - truth.log_partition(), kClose);
    }
    EXPECT_EQ(result.spans.size(), test.SpansOf(result.labels).size());
    for (const Span& span : result.spans) {
      const std::tuple<std::string, size_t, size_t> wanted{
          test.names[result.labels[span.start]].substr(2), span.start, span.end};
      EXPECT_NEAR(span.confidence, truth.Probability([&](const reference::Path& path) {
        return test.SpansOf(path).contains(wanted);
      }),
                  kClose);
    }

    options.decoding = Decoding::kPosterior;
    options.marginal_selection.top_k = 1;
    options.edge_selection.threshold = 0.1F;
    tagger.Tag(test.sequence, options, result);
    reference::Table marginals(known.size());
    for (size_t i = 0; i < known.size(); ++i) {
      for (size_t q = 0; q < test.names.size(); ++q) marginals[i].push_back(truth.Marginal(i, q));
    }
    const auto expected_right = [&](const reference::Path& path) {
      double sum = 0;
      for (size_t i = 0; i < path.size(); ++i) sum += marginals[i][path[i]];
      return sum;
    };
    EXPECT_NE(test.chain.Score(result.labels), reference::kImpossible);
    for (const auto& [score, path] : truth.paths())
      ASSERT_LE(expected_right(path), expected_right(result.labels) + kClose);
    for (size_t i = 0; i < known.size(); ++i) {
      ASSERT_EQ(result.marginals[i].size(), 1);
      EXPECT_NEAR(result.marginals[i][0].probability,
                  *std::max_element(marginals[i].begin(), marginals[i].end()), kClose);
    }
    for (const EdgeProbability& edge : result.edge_marginals.items)
      EXPECT_GE(edge.probability, 0.1F);
  }
}

constexpr std::string_view kSmallModel =
    R"({"labels": ["O", "B-X", "I-X"], "scheme": "bio", "scheme_enforced": true,
      "template": ["Uw:%x[0,0]", "Un:%x[1,0]"], "transitions": {"B-X": {"I-X": 1}},
      "states": {"Uw:a": {"I-X": 9, "B-X": 3, "O": 1}, "Un:b": {"B-X": 0.5}, "Uw:b": {"I-X": 2}}})";

class SmallModelTest : public testing::Test {
 protected:
  const Result& Tag(const Options& options = {}) {
    tagger_.Tag(sequence_, options, result_);
    return result_;
  }

  Tagger tagger_{Must(CompiledModel::Compile(Must(Import(kSmallModel, {})))),
                 {.positions = 4, .nbest = 10, .answers = 40}};
  Sequence sequence_ = [] {
    Sequence sequence;
    sequence.columns = {{"a", "b"}};
    return sequence;
  }();
  Result result_;
};

TEST_F(SmallModelTest, AnEnforcedSchemeRulesOutIllFormedLabellings) {
  sequence_.labels.AddListOf("I-X");
  sequence_.labels.AddListOf("I-X");
  EXPECT_THAT(Tag({.score = true}).labels, testing::ElementsAre(1, 2));
  EXPECT_EQ(result_.score, -INFINITY);
  sequence_.allowed.AddListOf("O");
  sequence_.allowed.AddListOf("I-X");
  EXPECT_THAT(Tag().status, FailsWith("no path meets the constraints"));
}

// For B-X over O at "a": Uw:a gives 3 - 1, the step to I-X gives 1 - 0, and Un:b gives 0.5 - 0.
// Of the four features, the model lacks only Un:_B+1.
TEST_F(SmallModelTest, ExplainsALabelAgainstItsRunnerUp) {
  Tagger roomy(Must(CompiledModel::Compile(Must(Import(kSmallModel, {})))));
  roomy.Tag(sequence_, {.explain = true, .coverage = true}, result_);
  ASSERT_TRUE(result_.status.ok()) << result_.status;
  EXPECT_EQ(result_.explanations[0].runner_up, 0);
  EXPECT_THAT(result_.explanations[0].reasons,
              testing::ElementsAre(testing::FieldsAre("Uw:a", 2, "this word is “a”"),
                                   testing::FieldsAre("B (before I-X)", 1, "the next label is I-X"),
                                   testing::FieldsAre("Un:b", 0.5, "the next word is “b”")));
  EXPECT_EQ(result_.coverage, 0.75);
}

TEST_F(SmallModelTest, InputThatItCannotUseIsAnErrorThatSaysWhatItExpects) {
  sequence_.columns.push_back({"X", "Y"});
  EXPECT_THAT(
      Tag().status,
      FailsWith("expects text or tokens, but the sequence has tokens with 1 further column"));
  sequence_.Clear();
  sequence_.features.AddListOf({"Uw:a"});
  EXPECT_THAT(Tag().status,
              FailsWith("expects text or tokens, but the sequence has named features"));
  sequence_.Clear();
  sequence_.text = "a b";
  sequence_.allowed.AddListOf("O");
  EXPECT_THAT(Tag().status, FailsWith("for 1 position, but the sequence has 2"));
  sequence_.allowed.AddListOf("Y");
  EXPECT_THAT(Tag().status, FailsWith("no label \"Y\""));
}

// I-X cannot start, so "a" is B-X.
TEST_F(SmallModelTest, InABatchEachSequenceHasItsOwnOutcome) {
  Tagger roomy(Must(CompiledModel::Compile(Must(Import(kSmallModel, {})))));
  const Sequence alone{.text = "a"};
  const Sequence bad{.columns = {{"a"}, {"X"}}};
  const Sequence empty;
  const Sequence huge{.columns = {Column(30'000, "c")}};
  const std::vector<const Sequence*> batch{&sequence_, &bad,   &alone, nullptr,   &huge,
                                           &empty,     &alone, &huge,  &sequence_};
  std::vector<Result> results(batch.size(), {.labels = {2}});
  roomy.TagEach(batch, {}, results);
  EXPECT_THAT(results[1].status, FailsWith("further column"));
  const std::vector<std::vector<Label>> expected{{1, 2}, {}, {1}, {2}};
  for (size_t index = 0; index < expected.size(); ++index)
    EXPECT_EQ(results[index].labels, expected[index]);
  EXPECT_EQ(results[4].labels.size(), 30'000);
  EXPECT_THAT(results[5].labels, testing::IsEmpty());
  EXPECT_EQ(results[6].labels, expected[2]);
  EXPECT_EQ(results[7].labels, results[4].labels);
  EXPECT_EQ(results[8].labels, expected[0]);

  roomy.TagEach(batch, {.nbest = 5'000}, results);
  for (size_t index = 0; index < batch.size(); ++index)
    EXPECT_EQ(results[index].status.ok(), batch[index] == nullptr);
}

TEST_F(SmallModelTest, EachLimitIsNamed) {
  EXPECT_THAT(Tag({.nbest = 11}).status, FailsWith("limit of 10"));
  sequence_.columns = {{"a", "a", "a", "a"}};
  EXPECT_TRUE(Tag().status.ok());
  EXPECT_THAT(Tag({.marginals = true, .edge_marginals = true}).status,
              FailsWith("52 labels and probabilities, past the limit of 40"));
  sequence_.columns[0].emplace_back("a");
  EXPECT_THAT(Tag().status, FailsWith("limit of 4 positions"));
}

}  // namespace
}  // namespace chaintag
