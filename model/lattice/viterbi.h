#pragma once

#include <vector>

#include "model/lattice/lattice.h"

namespace chaintag {

// A label and the score of the best path prefix that goes through it.
struct Choice {
  float score = kForbidden;
  Label label = 0;
};

// Finds the best path. Ties go to the lowest label. Scratch space for one thread.
class Viterbi {
 public:
  // `lattice` must outlive the calls to ChoiceAfter.
  absl::Status Run(const Lattice& lattice, std::vector<Label>& path);

  // After Run: ranks the labels at `position` by the best prefix that ends in them and goes on to
  // `next` (ignored at the last position), and returns the one that ranks after `above`, or the
  // first if there is none. Its score is kForbidden if no label is left.
  Choice ChoiceAfter(size_t position, Label next, const Choice* above);

 private:
  const Lattice* lattice_ = nullptr;
  EdgeScores edge_scores_;
  Buffer<float> best_;  // [position][label]: the best prefix's score, less a constant a position.
  Buffer<int32_t> labels_;  // The contenders at a step, or with few labels every back-pointer.
};

}  // namespace chaintag
