#include "model/lattice/sparse_factors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace chaintag {
namespace {

using Pair = std::pair<uint32_t, uint32_t>;  // The label that a term is for, and that it is from.

void List(std::span<const Pair> pairs, size_t stride, SparseFactors::Product& product) {
  constexpr size_t kUnit = SparseFactors::kTermsAtOnce;
  product.counts.assign(stride, 0);
  for (const auto& [label, from] : pairs) ++product.counts[label];
  product.begins = {0};
  for (const uint32_t count : product.counts)
    product.begins.push_back(product.begins.back() + (count + kUnit - 1) / kUnit * kUnit);
  product.terms.assign(product.begins.back(), {0, 0});
  std::vector<uint32_t> next = product.begins;
  for (const auto& [label, from] : pairs) product.terms[next[label]++].from = from;
  product.common.resize(stride);
}

}  // namespace

void SparseFactors::Product::Apply(const float* in, float* out) const {
  constexpr size_t kChains = 16;
  std::array<float, kChains> sums{};
  for (size_t first = 0; first < shares.size(); first += kChains) {
    for (size_t i = 0; i < kChains; ++i) sums[i] += in[first + i] * shares[first + i];
  }
  const float shared = std::accumulate(sums.begin(), sums.end(), 0.0F);
  const Term* term = terms.data();
  for (size_t label = 0; label < common.size(); ++label) {
    float total = shared * common[label];
    for (const Term* end = terms.data() + begins[label + 1]; term != end; term += kTermsAtOnce) {
      const auto product = [&](size_t i) { return in[term[i].from] * term[i].rest; };
      total += (product(0) + product(1)) + (product(2) + product(3));
    }
    out[label] = total;
  }
}

std::optional<SparseFactors> SparseFactors::Create(const Transitions& transitions,
                                                   std::span<const uint32_t> moving,
                                                   bool for_lanes) {
  // In multiply-adds of the dense product. One sequence takes its terms without vectors.
  const size_t cost_of_term = for_lanes ? 4 : 10;
  const size_t cost_of_label = for_lanes ? 24 : 64;
  const size_t labels = transitions.labels();
  const size_t stride = transitions.stride();
  const auto pays = [&](size_t terms) {
    return terms * cost_of_term + labels * cost_of_label < labels * labels;
  };
  if (!pays(moving.size())) return std::nullopt;
  SparseFactors sparse;
  // A factor keeps four digits for training, and five for an answer.
  sparse.least_share_ = for_lanes ? 1e-3F : 2e-2F;
  std::vector<float>& closes = sparse.forward_.shares;
  std::vector<float>& opens = sparse.backward_.shares;
  closes.resize(stride);
  opens.resize(stride);
  // A label that opens a span may follow a large share of the others, and any other only a few.
  for (size_t label = 0; label < labels; ++label) {
    const float* into = transitions.scores_transposed() + label * stride;
    const size_t forbidden = std::count(into, into + labels, kForbidden);
    opens[label] = 4 * forbidden <= 3 * labels ? 1 : 0;
  }
  std::vector<Pair> pairs;
  for (uint32_t previous = 0; previous < labels; ++previous) {
    const float* scores = transitions.scores() + previous * stride;
    size_t barred = 0;
    for (size_t label = 0; label < labels; ++label)
      barred +=
          static_cast<size_t>(opens[label] != 0) & static_cast<size_t>(scores[label] == kForbidden);
    closes[previous] = barred == 0 ? 1 : 0;
    for (uint32_t label = 0; label < labels; ++label) {
      const bool moves = !moving.empty() && moving[0] == previous * stride + label;
      moving = moving.subspan(moves ? 1 : 0);
      if (moves || scores[label] != (barred == 0 && opens[label] != 0 ? 0 : kForbidden))
        pairs.emplace_back(previous, label);
    }
  }
  if (!pays(pairs.size())) return std::nullopt;
  List(pairs, stride, sparse.backward_);
  for (auto& [previous, label] : pairs) std::swap(previous, label);
  List(pairs, stride, sparse.forward_);
  return sparse;
}

bool SparseFactors::Refresh(const Transitions& transitions) {
  const float of_zero = std::exp(-transitions.shift());
  bool is_precise = of_zero <= 1;
  const auto refresh = [&](Product& product, const Product& other, const float* factors) {
    for (size_t label = 0; label < transitions.labels(); ++label) {
      const float common = product.common[label] = other.shares[label] * of_zero;
      for (Term& term :
           std::span(product.terms).subspan(product.begins[label], product.counts[label])) {
        const float factor = factors[label * transitions.stride() + term.from];
        const float background = common * product.shares[term.from];
        term.rest = factor - background;
        is_precise &= factor >= least_share_ * background;
      }
    }
  };
  refresh(forward_, backward_, transitions.factors_transposed());
  refresh(backward_, forward_, transitions.factors());
  return is_precise;
}

}  // namespace chaintag
