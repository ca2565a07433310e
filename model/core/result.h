#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/core/ragged.h"
#include "model/core/tokenization.h"

namespace chaintag {

// An index into a model's labels.
using Label = uint32_t;

// Where a token lies in raw text, in UTF-16 units.
struct Utf16Range {
  uint32_t start = 0;
  uint32_t end = 0;
};

struct LabelProbability {
  Label label = 0;
  float probability = 0;
};

struct EdgeProbability {
  Label from = 0;
  Label to = 0;
  float probability = 0;
};

struct RankedPath {
  std::vector<Label> labels;
  double log_probability = 0;
};

struct Reason {
  std::string feature;
  float weight = 0;          // How much more it adds to the chosen label than to the runner-up.
  std::string meaning = {};  // In words.
};

struct Explanation {
  std::optional<Label> runner_up;  // None if no other label is possible.
  std::vector<Reason> reasons;     // Strongest first.
};

// The answers for one sequence. What was not asked for is empty, and so is all else after an
// error. Logarithms are natural, and minus infinity for what is impossible. Only raw text has a
// tokenization.
struct Result : Tokenization {
  absl::Status status;
  std::vector<Label> labels;
  std::vector<Utf16Range> utf16_offsets;
  std::vector<Span> sentences;
  std::vector<Span> spans;
  std::vector<float> confidence;
  std::optional<double> log_probability;
  std::optional<double> log_partition;
  std::optional<double> constraint_log_probability;
  std::optional<double> score;  // The log probability of the sequence's own labels.
  std::optional<double> coverage;
  Ragged<LabelProbability> marginals;
  Ragged<EdgeProbability> edge_marginals;  // List i is for positions i and i + 1.
  std::vector<RankedPath> nbest;
  std::vector<Explanation> explanations;

  // Keeps the memory.
  void Clear() {
    status = absl::OkStatus();
    labels.clear();
    Tokenization::Clear();
    utf16_offsets.clear();
    sentences.clear();
    spans.clear();
    confidence.clear();
    log_probability = log_partition = constraint_log_probability = score = coverage = std::nullopt;
    marginals.Clear();
    edge_marginals.Clear();
    nbest.clear();
    explanations.clear();
  }
  void Fail(absl::Status error) {
    Clear();
    status = std::move(error);
  }
};

}  // namespace chaintag
