// Sequences are scored in batches. A batch lays them end to end, each with a margin of padding on
// either side, so that one loop over its places serves them all.
#pragma once

#include <span>
#include <vector>

#include "model/core/sequence.h"

namespace chaintag {

// The places of a sequence's positions.
struct Extent {
  size_t first;
  size_t length;  // At least 1.
};

struct BatchLayout {
  size_t margin = 0;
  size_t places = 0;
  std::vector<Extent> extents = {};
  // The places to make keys for. Narrow margins cost less to go through than to skip.
  std::vector<Extent> stretches = {};

  void Add(size_t length) {
    extents.push_back({places + margin, length});
    places += length + 2 * margin;
    constexpr size_t kNarrowMargin = 2;
    if (margin > kNarrowMargin || stretches.empty()) return stretches.push_back(extents.back());
    stretches[0] = Inner();
  }
  // The places from the first position of all to the last.
  Extent Inner() const { return {margin, places - 2 * margin}; }
};

// What a model reads of a sequence, once any raw text has been split. A view.
struct FeatureInput {
  std::span<const Column> columns;
  const Ragged<NamedFeature>* features = nullptr;
  std::span<const float> vectors = {};
};

struct InputBatch {
  explicit InputBatch(size_t margin) : layout{margin} {}

  void Add(const FeatureInput& input, size_t length) {
    inputs.push_back(input);
    layout.Add(length);
  }
  void Clear() {
    inputs.clear();
    layout.extents.clear();
    layout.stretches.clear();
    layout.places = 0;
  }

  BatchLayout layout;
  std::vector<FeatureInput> inputs;  // One for each extent.
};

}  // namespace chaintag
