#include <deque>
#include "model/core/label_set.h"
#include "model/lattice/lane_pass.h"
#include "model/lattice/nbest.h"
#include "model/lattice/posterior.h"
#include "tests/support/helpers.h"
#include "tests/support/reference.h"

namespace chaintag {
namespace {

using reference::Chain;
using reference::kImpossible;
using reference::Table;

constexpr double kTolerance = 1e-4;

// A chain in the product's form. Its first table of edges is shared, and the others differ from it
// by edge terms.
class TestLattice final : public EdgeTerms {
 public:
  explicit TestLattice(const Chain& chain)
      : chain_(chain),
        stride_(StrideFor(chain.labels())),
        states_(Padded(chain.states)),
        transitions_(chain.labels(), Padded(chain.edges[0])) {
    transitions_.PrepareForDecoding();
    lattice = {&transitions_, states_.data(), chain.length(),
               chain.edges.size() > 1 ? this : nullptr};
  }

  bool Has(size_t position) const override { return chain_.edges[position] != chain_.edges[0]; }
  void AddTo(size_t position, float* scores) const override {
    for (size_t p = 0; p < chain_.labels(); ++p) {
      for (size_t q = 0; q < chain_.labels(); ++q) {
        if (chain_.edges[0][p][q] != kImpossible)
          scores[p * stride_ + q] +=
              static_cast<float>(chain_.edges[position][p][q] - chain_.edges[0][p][q]);
      }
    }
  }

  Lattice lattice;

 private:
  std::vector<float> Padded(const Table& table) const {
    std::vector<float> rows(table.size() * stride_, kForbidden);
    for (size_t row = 0; row < table.size(); ++row)
      std::copy(table[row].begin(), table[row].end(), &rows[row * stride_]);
    return rows;
  }

  const Chain& chain_;
  size_t stride_;
  std::vector<float> states_;
  Transitions transitions_;
};

Chain RandomChain(Random& random, size_t length, size_t labels, double scale) {
  const double forbidden = random.Chance(0.5) ? 0.2 : 0;
  const auto table = [&](size_t rows) {
    Table scores(rows, std::vector<double>(labels));
    for (std::vector<double>& row : scores) {
      for (double& score : row)
        score = random.Chance(forbidden) ? kImpossible : random.Score(scale);
    }
    return scores;
  };
  Chain chain{table(length), {table(labels)}};
  if (random.Chance(0.5)) return chain;
  chain.edges.resize(length, chain.edges[0]);
  for (size_t position = 1; position < length; position += 1 + random.Below(2)) {
    for (std::vector<double>& row : chain.edges[position])
      row[random.Below(labels)] += random.Score(scale);
  }
  return chain;
}

// `truth` is a Distribution or an Enumeration.
template <class Truth>
void ExpectAgreement(const Chain& chain, const Truth& truth) {
  const TestLattice built(chain);
  Viterbi viterbi;
  Posterior posterior;
  std::vector<Label> best;
  if (truth.log_partition() == kImpossible) {
    EXPECT_EQ(viterbi.Run(built.lattice, best), NoPathError());
    EXPECT_EQ(posterior.Run(built.lattice), NoPathError());
    return;
  }
  ASSERT_TRUE(viterbi.Run(built.lattice, best).ok());
  ASSERT_NEAR(chain.Score(best), chain.BestScore(), kTolerance);
  ASSERT_TRUE(posterior.Run(built.lattice).ok());
  ASSERT_NEAR(posterior.log_partition(), truth.log_partition(), kTolerance);
  std::vector<float> edges(built.lattice.transitions->matrix_size());
  double worst = 0;
  const auto compare = [&](double found, double expected) {
    worst = std::abs(found - expected) <= worst ? worst : std::abs(found - expected);
  };
  for (size_t i = 0; i < chain.length(); ++i) {
    if (i > 0) posterior.EdgeMarginals(i, edges.data());
    for (Label q = 0; q < chain.labels(); ++q) {
      compare(posterior.Marginals(i)[q], truth.Marginal(i, q));
      ASSERT_TRUE(chain.states[i][q] != kImpossible || posterior.Marginals(i)[q] == 0);
      for (Label p = 0; i > 0 && p < chain.labels(); ++p) {
        const double expected = truth.EdgeMarginal(i, p, q);
        compare(edges[p * built.lattice.stride() + q], expected);
        compare(posterior.EdgeMarginal(i, p, q), expected);
      }
      ASSERT_LE(worst, kTolerance) << "at position " << i;
    }
  }
}

class LatticeTest : public OnEachTarget {};
RUN_ON_EACH_TARGET(LatticeTest);

TEST_P(LatticeTest, AgreesWithEnumerationOfAllPaths) {
  for (uint64_t seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Chain chain = RandomChain(random, 1 + random.Below(5), 1 + random.Below(5),
                                    std::array{1, 5, 40, 500}[seed % 4]);
    ExpectAgreement(chain, reference::Enumeration(chain));
  }
}

// Returns whether the pass vouched for its answers.
bool ExpectAgreementInLanes(const std::vector<Chain>& chains, bool is_sparse = false,
                            bool counts_all = true) {
  const size_t labels = chains[0].labels();
  const size_t stride = StrideFor(labels);
  std::deque<TestLattice> built(chains.begin(), chains.end());
  std::deque<std::vector<float>> marginals;
  std::vector<Lane> lanes;
  for (const TestLattice& each : built) {
    const float weight = lanes.size() % 2 == 0 ? 1 : 0.5;
    lanes.push_back({each.lattice.states, each.lattice.length, weight,
                     marginals.emplace_back(each.lattice.length * stride).data()});
  }
  const Transitions& transitions = *built[0].lattice.transitions;
  std::vector<float> edges(transitions.matrix_size());
  std::optional<SparseFactors> sparse;
  if (is_sparse) {
    sparse = SparseFactors::Create(transitions, {});
    EXPECT_TRUE(sparse && sparse->Refresh(transitions));
  }
  const std::optional<double> total =
      LanePass().Run({transitions, sparse ? &*sparse : nullptr, counts_all}, lanes, edges.data());
  if (!total) {
    EXPECT_THAT(edges, testing::Each(0));
    return false;
  }
  double expected_total = 0;
  std::vector<double> expected_edges(edges.size());
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    const reference::Distribution truth(chains[lane]);
    const double weight = lanes[lane].weight;
    expected_total += weight * truth.log_partition();
    for (size_t i = 0; i < lanes[lane].length; ++i) {
      for (Label q = 0; q < labels; ++q) {
        EXPECT_NEAR(marginals[lane][i * stride + q], weight * truth.Marginal(i, q), kTolerance);
        for (Label p = 0; i > 0 && p < labels; ++p)
          expected_edges[p * stride + q] += weight * truth.EdgeMarginal(i, p, q);
      }
    }
  }
  EXPECT_NEAR(*total, expected_total, kTolerance);
  for (size_t i = 0; i < edges.size(); ++i) {
    if (!counts_all && transitions.scores()[i] == 0) continue;
    EXPECT_NEAR(edges[i] * transitions.factors()[i], expected_edges[i], kTolerance);
  }
  return true;
}

TEST_P(LatticeTest, LatticesInLanesAgreeWithTheReferenceOrAreLeftToTheOtherPasses) {
  size_t vouched = 0;
  for (const size_t labels : {1, 3, 4, 7, 12, 22, 49}) {
    for (const double scale : {2, 12, 40, 500}) {
      SCOPED_TRACE(fmt::format("{} labels, scale {}", labels, scale));
      Random random(labels + static_cast<size_t>(scale));
      const Table edges = RandomChain(random, 1, labels, scale).edges[0];
      std::vector<Chain> chains(LanePass::Width() - random.Below((LanePass::Width() + 3) / 4));
      for (Chain& chain : chains)
        chain = {RandomChain(random, 1 + random.Below(6), labels, scale).states, {edges}};
      vouched += ExpectAgreementInLanes(chains) ? 1 : 0;
    }
  }
  EXPECT_GE(vouched, LanePass::Width() == 1 ? 0 : 10);
}

// All but `share` of the transitions that the scheme allows score 0.
Table EdgesUnder(Scheme scheme, size_t count, double share, Random& random) {
  const std::string_view marks = scheme == Scheme::kBioes ? "BIES" : "BI";
  std::vector<std::string> names{"O"};
  for (size_t i = 0; names.size() < count; ++i)
    names.push_back(fmt::format("{}-{}", marks[i % marks.size()], i / marks.size()));
  const LabelSet labels = Must(LabelSet::Create(names, scheme));
  Table edges(count, std::vector<double>(count));
  for (Label p = 0; p < count; ++p) {
    for (Label q = 0; q < count; ++q)
      edges[p][q] = !labels.Allows(p, q) ? kImpossible : random.Chance(share) ? random.Score(3) : 0;
  }
  return edges;
}

TEST_P(LatticeTest, SkippingLabelsUnderASchemeKeepsTheBestPath) {
  Random random(0);
  for (const Scheme scheme : {Scheme::kBio, Scheme::kIob1, Scheme::kBioes}) {
    for (const size_t labels : {33, 61, 129, 405}) {
      SCOPED_TRACE(fmt::format("{} labels in {}", labels, NameOf(scheme)));
      Chain chain{RandomChain(random, 40, labels, 8).states,
                  {EdgesUnder(scheme, labels, 1, random)}};
      // Here no label is left that could close a span.
      for (size_t label = 0; scheme == Scheme::kBioes && label < labels; ++label)
        chain.states[20][label] = label % 4 == 1 ? 0 : kImpossible;
      const TestLattice built(chain);
      EXPECT_EQ(built.lattice.transitions->continuations().size(), labels / 2);
      std::vector<Label> best;
      ASSERT_TRUE(Viterbi().Run(built.lattice, best).ok());
      EXPECT_NEAR(chain.Score(best), chain.BestScore(), kTolerance);
    }
  }
}

TEST_P(LatticeTest, SparseStepsAgreeWithTheReferenceUnderAnyScheme) {
  constexpr size_t kLabels = 161;
  for (const Scheme scheme : {Scheme::kNone, Scheme::kBio, Scheme::kBioes}) {
    Random random(scheme == Scheme::kBioes ? 4 : 2);
    const Table edges = EdgesUnder(scheme, kLabels, 0.02, random);
    std::vector<Chain> chains(LanePass::Width());
    for (Chain& chain : chains)
      chain = {RandomChain(random, 2 + random.Below(3), kLabels, 6).states, {edges}};
    ASSERT_NE(TestLattice(chains[0]).lattice.transitions->sparse(), nullptr);
    ExpectAgreement(chains[0], reference::Distribution(chains[0]));
    for (const bool counts_all : {true, false})
      EXPECT_EQ(ExpectAgreementInLanes(chains, true, counts_all), LanePass::Width() > 1);
  }
}

TEST_P(LatticeTest, TransitionsThatKeepChangingStillGiveTheBestPath) {
  constexpr size_t kLabels = 150;
  Random random(0);
  Chain chain{{}, {Table(kLabels, std::vector<double>(kLabels))}};
  Transitions transitions(kLabels, std::vector<float>(kLabels * StrideFor(kLabels)));
  for (int round = 0; round < 30; ++round) {
    for (int change = 0; change < 100; ++change) {
      const size_t previous = random.Below(kLabels);
      const size_t label = random.Below(kLabels);
      const double score = chain.edges[0][previous][label] = random.Score(1 + round);
      transitions.Set(previous * transitions.stride() + label, static_cast<float>(score));
    }
    chain.states = RandomChain(random, 6, kLabels, round % 3 * 8).states;
    TestLattice built(chain);
    built.lattice.transitions = &transitions;
    std::vector<Label> best;
    ASSERT_TRUE(Viterbi().Run(built.lattice, best).ok());
    EXPECT_NEAR(chain.Score(best), chain.BestScore(), kTolerance);
    Posterior posterior;
    ASSERT_TRUE(posterior.Run(built.lattice).ok());
    EXPECT_NEAR(posterior.log_partition(), reference::Distribution(chain).log_partition(),
                kTolerance);
  }
}

TEST_P(LatticeTest, AgreesWithTheLogSpaceReferenceForAnyNumberOfLabels) {
  for (const size_t labels : {1, 2, 4, 5, 8, 9, 16, 17, 22, 31, 33, 49, 57, 64, 80, 130, 217}) {
    for (const double scale : {2, 12, 500}) {
      SCOPED_TRACE(fmt::format("{} labels, scale {}", labels, scale));
      Random random(labels + static_cast<size_t>(scale));
      const Chain chain = RandomChain(random, labels > 60 ? 7 : 30, labels, scale);
      ExpectAgreement(chain, reference::Distribution(chain));
    }
  }
}

TEST_P(LatticeTest, SkippingHopelessLabelsKeepsTheBestPath) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    Chain chain = RandomChain(random, 20, 57 + random.Below(60), 3);
    for (std::vector<double>& row : chain.states) {
      for (double& score : row) score *= 4;
    }
    // Labels are skipped only where every transition is shared.
    chain.edges.resize(1);
    for (std::vector<double>& row : chain.edges[0])
      std::replace(row.begin(), row.end(), kImpossible, -3.0);
    const TestLattice built(chain);
    const float* gains = built.lattice.transitions->gains();
    ASSERT_NE(gains, nullptr);
    const std::vector<double>& first = chain.states[0];
    const size_t leader = std::max_element(first.begin(), first.end()) - first.begin();
    size_t hopeless = 0;
    for (size_t label = 0; label < first.size(); ++label)
      hopeless +=
          first[label] + gains[leader * built.lattice.stride() + label] < first[leader] ? 1 : 0;
    EXPECT_GT(hopeless, first.size() / 2);
    std::vector<Label> best;
    ASSERT_TRUE(Viterbi().Run(built.lattice, best).ok());
    EXPECT_EQ(chain.Score(best), chain.BestScore());
  }
}

TEST_P(LatticeTest, BestPathsComeInTheOrderOfEnumeration) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Chain chain =
        RandomChain(random, 1 + random.Below(5), 1 + random.Below(5), seed % 2 == 0 ? 0.03 : 3);
    const auto expected = chain.Enumerate();
    if (expected.empty()) continue;
    const TestLattice built(chain);
    Viterbi viterbi;
    std::vector<Label> best;
    std::vector<RankedPath> paths;
    const size_t count = 1 + random.Below(60);
    ASSERT_TRUE(viterbi.Run(built.lattice, best).ok());
    ASSERT_TRUE(FindBestPaths(built.lattice, viterbi, best, chain.Score(best), count, paths).ok());
    ASSERT_EQ(paths.size(), std::min(count, expected.size()));
    std::set<reference::Path> distinct;
    for (size_t rank = 0; rank < paths.size(); ++rank) {
      EXPECT_EQ(chain.Score(paths[rank].labels), expected[rank].first);
      EXPECT_NEAR(paths[rank].log_probability, expected[rank].first, kTolerance);
      EXPECT_TRUE(distinct.insert(paths[rank].labels).second);
    }
  }
}

TEST_P(LatticeTest, TextbookLattice) {
  const Chain chain{{{1, 0.5}, {0.8, 0.5}, {0.8, 0.5}},
                    {{{0, 0}, {0, 0}}, {{0.6, 1}, {1, 0}}, {{0, 1}, {1, 0.2}}}};
  const TestLattice built(chain);
  EdgeScores steps;
  steps.Reset(built.lattice);
  std::vector<Label> best;
  ASSERT_TRUE(Viterbi().Run(built.lattice, best).ok());
  EXPECT_THAT(best, testing::ElementsAre(0, 1, 0));
  EXPECT_NEAR(steps.PathScore(best), 4.3, 1e-6);
  EXPECT_NEAR(steps.PathScore(std::vector<Label>{0, 1, 1}), 3.2, 1e-6);
}

TEST_P(LatticeTest, TiesGoToTheLowestLabel) {
  const Chain chain{Table(4, std::vector<double>(40, 1)), {Table(40, std::vector<double>(40, 0))}};
  std::vector<Label> best;
  ASSERT_TRUE(Viterbi().Run(TestLattice(chain).lattice, best).ok());
  EXPECT_THAT(best, testing::Each(0));
}

TEST_P(LatticeTest, PathsOfTheSameTwoScoresTieAtAnyWidth) {
  for (const size_t labels : {4, 9, 22, 49, 100}) {
    const std::vector<double> zeros(labels);
    Chain chain{Table(2, zeros), {Table(labels, std::vector<double>(labels, -9))}};
    chain.states[0][0] = chain.edges[0][1][3] = 0.6;
    chain.states[0][1] = chain.edges[0][0][2] = 0.1;
    std::vector<Label> best;
    ASSERT_TRUE(Viterbi().Run(TestLattice(chain).lattice, best).ok());
    EXPECT_THAT(best, testing::ElementsAre(0, 2)) << labels;
  }
}

// Label 1 underflows at both ends, where either pass would lose it, yet it wins by 300 - 240.
TEST_P(LatticeTest, APathThatUnderflowsInBothDirectionsStillCounts) {
  Chain chain{Table(32, {0, 10}), {{{0, kImpossible}, {kImpossible, 0}}}};
  chain.states.front() = chain.states.back() = {0, -120};
  ExpectAgreement(chain, reference::Distribution(chain));
}

TEST_P(LatticeTest, ALikelyPathOfALongSequenceKeepsItsProbability) {
  const Chain chain{Table(200'000, {11.25, -1.5, 0.75}),
                    {{{1.125, -0.375, -2}, {0.5, 2.875, 0}, {0, 1, 0}}}};
  const TestLattice built(chain);
  Posterior posterior;
  ASSERT_TRUE(posterior.Run(built.lattice).ok());
  const std::vector<Label> path(chain.length(), 0);
  const double expected =
      std::exp(chain.Score(path) - reference::Distribution(chain).log_partition());
  ASSERT_GT(expected, 0.5);
  EXPECT_NEAR(std::exp(posterior.LogProbability(path)), expected, kTolerance);
}

TEST_P(LatticeTest, PassesGiveUpWhenStopped) {
  const Chain chain{Table(1000, {0, 1}), {{{0, 0}, {0, 0}}}};
  TestLattice built(chain);
  std::stop_source source;
  built.lattice.stop = source.get_token();
  source.request_stop();
  std::vector<Label> best;
  EXPECT_EQ(Viterbi().Run(built.lattice, best), StoppedError());
  EXPECT_EQ(Posterior().Run(built.lattice), StoppedError());
}

}  // namespace
}  // namespace chaintag
