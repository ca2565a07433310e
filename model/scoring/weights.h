// A model's numbers, as flat arrays that can be used where they lie in its file.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "model/core/buffer.h"
#include "model/core/model_info.h"
#include "model/features/hash.h"
#include "model/features/template.h"

namespace chaintag {

inline constexpr size_t kMaxPrefixes = 4 * kMaxTemplateLines;

struct StringArray {
  Array<char> bytes;
  Array<uint32_t> ends;

  static StringArray Of(std::span<const std::string> strings);

  size_t size() const { return ends.size(); }
  std::string_view operator[](size_t index) const {
    return {bytes.data() + (index == 0 ? 0 : ends[index - 1]), bytes.data() + ends[index]};
  }
  bool IsWellFormed() const;
};

// The state features or the edge features of a model. A feature has weights for some outcomes: a
// label, or for an edge previous · labels + label.
struct FeatureTable {
  // A name is a prefix and then a body. Many features share each, which halves the file.
  struct Entry {
    uint32_t prefix;
    uint32_t body;
    uint32_t weights_end;
  };

  StringArray prefixes;
  StringArray bodies;
  Array<Entry> entries;
  Array<uint32_t> outcomes;  // Beside `weights`; empty if each feature's count up from 0.
  Array<float> weights;

  size_t size() const { return entries.size(); }
  std::string Name(size_t feature) const;
  uint64_t NameId(size_t feature) const;
  // A feature's weights are those in [Begin, End).
  size_t Begin(size_t feature) const { return feature == 0 ? 0 : End(feature - 1); }
  size_t End(size_t feature) const { return entries[feature].weights_end; }
  uint32_t Outcome(size_t feature, size_t weight) const {
    return outcomes.empty() ? weight - Begin(feature) : outcomes[weight];
  }
  // 0 if the feature has none for it.
  float WeightFor(size_t feature, uint32_t outcome) const;

  FeatureTable WithoutZeros() const;
};

// Identifies a feature's name, however it is split.
inline uint64_t NameId(const TextHash& prefix, const TextHash& body) {
  return prefix.FollowedBy(body).id;
}

class FeatureTableBuilder {
 public:
  void Reserve(size_t features, size_t weights, size_t body_bytes);
  // Adds a weight to the feature that the next EndFeature names. Outcomes must rise.
  void AddWeight(uint32_t outcome, float weight) {
    counts_up_ = counts_up_ && outcome == weights_.size() - feature_begin_;
    outcomes_.push_back(outcome);
    weights_.push_back(weight);
  }
  // Leaves the feature out if it has no weights. Features that share a body should be adjacent.
  void EndFeature(std::string_view prefix, std::string_view body);

  size_t weight_count() const { return weights_.size(); }
  FeatureTable Build() &&;

 private:
  absl::flat_hash_map<std::string, uint32_t> prefix_ids_;
  std::vector<std::string> prefixes_;
  Buffer<char> body_bytes_;
  Buffer<uint32_t> body_ends_;
  size_t body_begin_ = 0;
  Buffer<FeatureTable::Entry> entries_;
  Buffer<uint32_t> outcomes_;
  Buffer<float> weights_;
  size_t feature_begin_ = 0;
  bool counts_up_ = true;
};

struct Weights {
  FeatureTable states;
  FeatureTable edges;
  // Each is empty, or has one number a label.
  Array<float> start;
  Array<float> stop;
  Array<float> bias;  // Chosen or fitted, not trained.
  // A vector scores ((vector - mean) ∘ scale) · matrix, where the matrix is [dimension][label].
  Array<float> vector_mean;
  Array<float> vector_scale;
  Array<float> vector_matrix;

  const FeatureTable& Table(FeatureKind kind) const {
    return kind == FeatureKind::kState ? states : edges;
  }

  // The arrays that training sets. Laid end to end, they are the optimiser's variables.
  std::array<const Array<float>*, 5> Trained() const {
    return {&states.weights, &edges.weights, &start, &stop, &vector_matrix};
  }
  size_t TrainedCount() const;
  Buffer<float> Flatten() const;
  Weights WithValues(std::span<const float> flat) const;

  // Checks every size, offset and number, so that nothing after it has to.
  absl::Status Validate(const ModelInfo& info) const;
};

}  // namespace chaintag
