#pragma once

#include <span>
#include <vector>

#include "model/lattice/lattice.h"
#include "model/lattice/matrix.h"
#include "model/scoring/weight_layout.h"

namespace chaintag {

// A sequence's edge hits, as its lattice asks for them. A view.
class EdgeHits final : public EdgeTerms {
 public:
  EdgeHits(const float* packed, size_t stride, const Ragged<Hit>& hits, size_t first_place)
      : packed_(packed), stride_(stride), hits_(&hits), first_place_(first_place) {}

  std::span<const Hit> At(size_t position) const { return (*hits_)[first_place_ + position]; }
  bool Has(size_t position) const override { return !At(position).empty(); }
  void AddTo(size_t position, float* scores) const override {
    AddRows(packed_, At(position), stride_, scores);
  }

 private:
  const float* packed_;
  size_t stride_;
  const Ragged<Hit>* hits_;
  size_t first_place_;
};

// A lattice for each sequence of a batch, and the scores that they are views of. For one thread.
struct BatchScores {
  explicit BatchScores(const WeightLayout& layout) : states(layout.NewMatrix()) {}

  // For ruling labels out of one of the lattices.
  float* MutableStates(const Lattice& lattice) {
    return states.At(0) + (lattice.states - states.At(0));
  }

  ScoreMatrix states;
  std::vector<EdgeHits> edges;
  std::vector<Lattice> lattices;
};

// A model's packed weights, which turn hits into scores. Threads may share a const one.
class Scorer {
 public:
  // As WeightLayout::Pack.
  static absl::StatusOr<Scorer> Create(const Extractor& extractor, const ModelInfo& info,
                                       const Weights& weights, WeightIndexes* indexes = nullptr);

  const WeightLayout& layout() const { return layout_; }
  size_t labels() const { return layout_.labels(); }
  size_t stride() const { return layout_.stride(); }
  const Buffer<float>& packed() const { return packed_; }
  const Transitions& transitions() const { return transitions_; }
  // If a scheme is enforced: 0 for each transition that it allows, and forbidden for the rest.
  const Transitions& scheme() const { return scheme_; }
  // What a position scores before any feature: the label bias, and kForbidden past the labels.
  std::span<const float> bias() const { return bias_; }

  // Adds the hits to `scores.states`, which has been filled, and makes the lattices. They are views
  // of `hits` too.
  void Score(const BatchHits& hits, BatchScores& scores) const;
  // Only the adding, and by any numbers that are laid out like the packed weights.
  void AddStateScores(const BatchHits& hits, const float* packed, ScoreMatrix& states) const;
  // The way back, to a gradient that is laid out like them.
  void AddStateGradients(const BatchHits& hits, const ScoreMatrix& derivatives,
                         float* gradient) const;

  // The trainer changes weights in place, and then has the transitions made again.
  float* mutable_packed() { return packed_.data(); }
  void RefreshTransitions();
  // Only one, by its offset in their matrix.
  void RefreshTransition(size_t offset);
  // Makes room after the weights, for rows that are made from them.
  void Extend(size_t size) {
    packed_.reserve(size);
    packed_.resize(size, 0);
  }
  void ReleaseIndexes() { layout_.ReleaseIndexes(); }

 private:
  MatrixView VectorsOf(const BatchHits& hits, size_t member) const;

  WeightLayout layout_;
  Buffer<float> packed_;
  std::vector<float> bias_;
  Transitions scheme_;
  Transitions transitions_;
};

// Writes (vectors - mean) ∘ scale to `out`, which may be `vectors` itself.
void Standardize(const Weights& weights, std::span<const float> vectors, float* out);

}  // namespace chaintag
