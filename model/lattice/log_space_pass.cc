#include "model/lattice/log_space_pass.h"

#include <algorithm>
#include <cmath>

namespace chaintag {
namespace {

double LogSumExp(std::span<const double> terms) {
  constexpr double kNegligible = -40;
  const double most = *std::max_element(terms.begin(), terms.end());
  if (most == kForbidden) return most;
  double sum = 0;
  for (const double term : terms) {
    if (term - most > kNegligible) sum += std::exp(term - most);
  }
  return most + std::log(sum);
}

void Normalize(std::span<double> probabilities) {
  double sum = 0;
  for (const double probability : probabilities) sum += probability;
  for (double& probability : probabilities) probability /= sum;
}

}  // namespace

// Only the backward pass needs logarithms. It turns the lattice into a Markov chain, whose
// marginals follow by carrying plain probabilities forward.
absl::StatusOr<double> LogSpacePass::Run(const Lattice& lattice, EdgeScores& edge_scores,
                                         float* marginals) {
  const size_t labels = lattice.labels();
  const size_t stride = lattice.stride();
  double* after = Scratch(after_, lattice.length * labels);
  double* levels = Scratch(levels_, lattice.length);
  terms_.resize(labels);
  std::fill_n(after + (lattice.length - 1) * labels, labels, 0.0);
  double log_partition = 0;
  for (size_t position = lattice.length - 1; position > 0; --position) {
    if (lattice.StopsAt(position)) return StoppedError();
    const float* scores = edge_scores.Scores(position);
    const float* states = lattice.StatesAt(position);
    const std::span row(after + (position - 1) * labels, labels);
    for (size_t previous = 0; previous < labels; ++previous) {
      for (size_t label = 0; label < labels; ++label) {
        terms_[label] =
            after[position * labels + label] + states[label] + scores[previous * stride + label];
      }
      row[previous] = LogSumExp(terms_);
    }
    const double level = *std::max_element(row.begin(), row.end());
    if (level == kForbidden) return NoPathError();
    for (double& value : row) value -= level;
    levels[position - 1] = level;
    log_partition += level;
  }
  for (size_t label = 0; label < labels; ++label)
    terms_[label] = after[label] + lattice.states[label];
  const double first = LogSumExp(terms_);
  if (first == kForbidden) return NoPathError();

  std::vector<double> here(labels);
  for (size_t label = 0; label < labels; ++label) here[label] = std::exp(terms_[label] - first);
  std::fill_n(marginals, lattice.length * stride, 0.0F);
  for (size_t position = 0;; ++position) {
    if (lattice.StopsAt(position)) return StoppedError();
    Normalize(here);
    std::copy(here.begin(), here.end(), marginals + position * stride);
    if (position + 1 == lattice.length) return log_partition + first;
    std::fill(terms_.begin(), terms_.end(), 0.0);
    for (Label previous = 0; previous < labels; ++previous) {
      if (marginals[position * stride + previous] == 0) continue;
      for (Label label = 0; label < labels; ++label) {
        terms_[label] +=
            here[previous] * Conditional(lattice, edge_scores, position + 1, previous, label);
      }
    }
    here.swap(terms_);
  }
}

double LogSpacePass::Conditional(const Lattice& lattice, EdgeScores& edge_scores, size_t position,
                                 Label previous, Label label) const {
  const size_t labels = lattice.labels();
  const double term = after_[position * labels + label] + lattice.StatesAt(position)[label] +
                      edge_scores.Scores(position)[previous * lattice.stride() + label];
  const double share = term - levels_[position - 1] - after_[(position - 1) * labels + previous];
  return std::exp(std::min(share, 0.0));
}

}  // namespace chaintag
