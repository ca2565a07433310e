#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "model/core/model_info.h"
#include "model/features/template.h"
#include "model/scoring/weights.h"

namespace chaintag {

// Inputs with the answers that the model gave when it was made.
struct SelfTest {
  std::string sequences;  // JSONL, with the best labels.
  Array<double> answers;  // For each: log Z, then the log probability of those labels.
};

struct Model;

// What has been learned of how raw text is split. Its models have no such part of their own.
struct Splitting {
  std::string chunk_rules;             // With `words`, for Tokenizer::kLearned.
  std::shared_ptr<const Model> words;  // Labels the atoms of the chunks that the rules leave open.
  std::shared_ptr<const Model>
      sentences;  // Labels words, if the input says that it splits sentences.
};

// The names of those models in files.
inline constexpr std::array kSplittingModels{std::pair{"tokenizer", &Splitting::words},
                                             std::pair{"sentences", &Splitting::sentences}};

// All that a .ctag file holds. Copies share the large arrays.
struct Model {
  ModelInfo info;
  FeatureSpec features;
  Weights weights;
  Splitting splitting;
  std::string phrases;  // As Phrases::Text gives them.
  SelfTest self_test;
  std::string origin = "{}";  // A JSON object: how it was trained, or what it was imported from.
  uint64_t checksum = 0;      // Of the file that it was read from.
};

}  // namespace chaintag
