#pragma once

#include <mutex>

#include "model/dataset/examples.h"
#include "model/dataset/memory_guard.h"

namespace chaintag {

// Gives examples their features, a batch at a time. For one thread, but several may fill the same
// examples if they share a mutex. What it is given must outlive it.
class ExampleFiller {
 public:
  ExampleFiller(const Extractor& extractor, MemoryGuard guard, Examples& examples,
                std::mutex& mutex)
      : examples_(examples),
        mutex_(mutex),
        guard_(guard),
        keys_(extractor),
        batch_(extractor.margin()) {}

  // For a sequence that is being read.
  absl::Status Fill(size_t index, const FeatureInput& input);
  // For those that were read earlier, so an error says where. There is a sequence for each example.
  absl::Status Fill(std::span<const size_t> indexes, std::span<const Sequence> sequences);

 private:
  absl::Status FillBatch(std::span<const size_t> indexes);

  Examples& examples_;
  std::mutex& mutex_;
  MemoryGuard guard_;
  ExampleKeys keys_;
  InputBatch batch_;
  size_t bytes_to_count_ = 0;  // As the examples last said.
};

}  // namespace chaintag
