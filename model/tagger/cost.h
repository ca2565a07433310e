// What work a sequence needs, and about how much time and memory that takes. The tagger and a
// server that admits calls both go by this.
#pragma once

#include "model/store/model.h"
#include "model/tagger/answerer.h"
#include "model/tagger/compiled_model.h"

namespace chaintag {

// Sequences are tagged together until they have this many places, so that the reads of their
// weights overlap and still stay in the cache.
inline constexpr size_t kPlacesInBatch = 256;

struct SequenceSize {
  size_t positions = 0;  // For a batch, its places.
  size_t bytes = 0;      // Of its text or cells.
  size_t features = 0;   // That the caller supplies.
  bool is_constrained = false;
};

// Threads may share it. The model must outlive it.
class CostModel {
 public:
  explicit CostModel(const CompiledModel& model);

  // A rough figure.
  double NanosecondsPerPosition(const Options& options) const;

  // At the peak, with the result, but without the word cache and the splitting of text.
  size_t ScratchBytes(const Options& options, const SequenceSize& size) const;
  size_t ResultBytes(const Options& options, size_t positions) const;
  // Whether the size's `bytes` matter.
  bool CountsBytes(const Options& options) const {
    return KeysFor(Passes(options, false)).ForText(1, 1) != 0;
  }

 private:
  const Extractor::Appetite& KeysFor(const Passes& passes) const {
    return passes.named_features ? all_keys_ : tagging_keys_;
  }

  const CompiledModel& model_;
  const Extractor::Appetite tagging_keys_;
  const Extractor::Appetite all_keys_;
  size_t lines_ = 0;
};

// What a loaded model takes, with the indexes that it makes when they are first needed.
size_t BytesOf(const CompiledModel& model);
// About the most that it takes on the way there.
size_t BytesToCompile(const Model& model);

}  // namespace chaintag
