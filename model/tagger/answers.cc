#include "model/tagger/answers.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

namespace chaintag {
namespace {

// Cuts the list being added to down to its `top_k` likeliest, in their order, and closes it.
template <class Item, class Order>
void EndSelection(Ragged<Item>& out, size_t top_k, const Order& order) {
  const auto begin = out.items.begin() + static_cast<ptrdiff_t>(out.Begin(out.size()));
  if (top_k != 0 && static_cast<size_t>(out.items.end() - begin) > top_k) {
    const auto cut = begin + static_cast<ptrdiff_t>(top_k);
    std::partial_sort(begin, cut, out.items.end(), [&](const Item& a, const Item& b) {
      return a.probability != b.probability ? a.probability > b.probability : order(a) < order(b);
    });
    std::sort(begin, cut, [&](const Item& a, const Item& b) { return order(a) < order(b); });
    out.items.erase(cut, out.items.end());
  }
  out.EndList();
}

}  // namespace

void DecodeByMarginals(const Posterior& posterior, size_t length, std::vector<Label>& labels) {
  labels.resize(length);
  for (size_t position = 0; position < length; ++position) {
    const std::span<const float> marginals = posterior.Marginals(position);
    labels[position] = std::max_element(marginals.begin(), marginals.end()) - marginals.begin();
  }
}

void FindRunnersUp(const Posterior& posterior, Result& result) {
  for (size_t position = 0; position < result.labels.size(); ++position) {
    const std::span<const float> marginals = posterior.Marginals(position);
    std::optional<Label>& best = result.explanations.emplace_back().runner_up;
    for (Label label = 0; label < marginals.size(); ++label) {
      if (label != result.labels[position] && marginals[label] > (best ? marginals[*best] : 0))
        best = label;
    }
  }
}

void SelectMarginals(const Posterior& posterior, size_t length, Selection selection,
                     Ragged<LabelProbability>& out) {
  for (size_t position = 0; position < length; ++position) {
    const std::span<const float> marginals = posterior.Marginals(position);
    for (Label label = 0; label < marginals.size(); ++label) {
      if (marginals[label] >= selection.threshold) out.items.push_back({label, marginals[label]});
    }
    EndSelection(out, selection.top_k, [](const LabelProbability& item) { return item.label; });
  }
}

absl::Status SelectEdgeMarginals(const Lattice& lattice, Posterior& posterior, Selection selection,
                                 Ragged<EdgeProbability>& out) {
  Buffer<float> matrix(lattice.transitions->matrix_size());
  for (size_t position = 1; position < lattice.length; ++position) {
    if (lattice.stop.stop_requested()) return StoppedError();
    posterior.EdgeMarginals(position, matrix.data());
    for (Label from = 0; from < lattice.labels(); ++from) {
      if (posterior.Marginals(position - 1)[from] < selection.threshold) continue;
      for (Label to = 0; to < lattice.labels(); ++to) {
        const float probability = matrix[from * lattice.stride() + to];
        if (probability >= selection.threshold) out.items.push_back({from, to, probability});
      }
    }
    EndSelection(out, selection.top_k,
                 [](const EdgeProbability& item) { return std::pair(item.from, item.to); });
  }
  return absl::OkStatus();
}

// The posterior is a Markov chain, so the span's mass can be carried along it, over the few labels
// of its type. Each boundary is what is left once the ways of continuing across it are taken off.
float SpanProbability(const LabelSet& labels, Posterior& posterior, size_t length, const Span& span,
                      Label label) {
  const std::span<const Label> own = labels.SameType(label);
  // share[i]: given own[i] at the position reached, the chance that its span began at span.start.
  absl::InlinedVector<double, 4> share(own.size(), 0);
  absl::InlinedVector<double, 4> mass(own.size(), 0);
  // Sets `mass` to what reaches each label at `position` by continuing a span.
  const auto carry_into = [&](size_t position) {
    for (size_t to = 0; to < own.size(); ++to) {
      mass[to] = 0;
      for (size_t from = 0; from < own.size(); ++from) {
        if (labels.Continues(own[from], own[to]))
          mass[to] += share[from] * posterior.EdgeMarginal(position, own[from], own[to]);
      }
    }
  };
  if (span.start > 0) {
    std::fill(share.begin(), share.end(), 1);
    carry_into(span.start);
  }
  double total = 0;
  for (size_t position = span.start; position < span.end; ++position) {
    if (position > span.start) carry_into(position);
    total = 0;
    for (size_t i = 0; i < own.size(); ++i) {
      const double marginal = posterior.Marginals(position)[own[i]];
      const double reached = position == span.start ? marginal - mass[i] : mass[i];
      share[i] = marginal > 0 ? reached / marginal : 0;
      total += reached;
    }
  }
  if (span.end < length) {
    carry_into(span.end);
    for (const double continuing : mass) total -= continuing;
  }
  return static_cast<float>(std::clamp(total, 0.0, 1.0));
}

}  // namespace chaintag
