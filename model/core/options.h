#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "model/core/names.h"

namespace chaintag {

enum class Decoding {
  kViterbi,    // The likeliest path.
  kPosterior,  // The likeliest label at each position, within an enforced scheme.
};

template <>
struct EnumNames<Decoding> {
  static constexpr std::array kNames{"viterbi", "posterior"};
};

// Which of a position's probabilities to report. By default, all of them.
struct Selection {
  float threshold = 0;  // Leaves out those below it.
  uint32_t top_k = 0;   // If not 0, keeps only the largest.
};

// Amounts added to the named labels' scores at every position.
using LabelBias = std::vector<std::pair<std::string, float>>;

// What to compute for a sequence, beside its labels.
struct Options {
  Decoding decoding = Decoding::kViterbi;
  bool spans = true;
  bool code_points = true;  // Without it, tokens are located in bytes alone.
  bool utf16_offsets = false;
  bool sentences = false;  // Splits raw text into sentences, and tags each by itself.
  bool confidence = false;
  bool marginals = false;
  bool edge_marginals = false;
  bool score = false;
  bool explain = false;
  bool coverage = false;
  uint32_t nbest = 0;
  Selection marginal_selection = {};
  Selection edge_selection = {};
  LabelBias bias = {};  // On top of the model's own.
};

}  // namespace chaintag
