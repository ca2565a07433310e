#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/core/input_spec.h"
#include "model/core/label_set.h"
#include "model/corpus/data_options.h"
#include "model/features/presets.h"

namespace chaintag {

enum class Dialect { kChaintag, kWapiti };
template <>
struct EnumNames<Dialect> {
  static constexpr std::array kNames{"chaintag", "wapiti"};
};

// What to train on, and with which features. What is unset is decided from the data.
struct DatasetOptions {
  // Files, then sequences in memory, which must outlive the job.
  std::vector<std::string> data;
  std::span<const Sequence> sequences;
  std::string dev;
  std::span<const Sequence> dev_sequences;
  DataOptions reading;

  std::string template_path;
  std::string template_text;  // In place of a file.
  Dialect dialect = Dialect::kChaintag;
  std::optional<Preset> preset;
  std::optional<NamedTokenizer> tokenizer;
  std::optional<bool> sentences;  // Whether to learn where they end.
  std::optional<Scheme> scheme;
  size_t min_count = 1;

  // Files of knowledge from outside the data, which the model keeps.
  std::vector<std::string> dictionaries;
  std::string dictionary_encoding = "UTF-8";
  std::string word_vectors;
  std::vector<std::string> unlabelled;
  std::string phrases;

  bool cross_validates = false;
  bool keeps_sequences = false;
  size_t threads = 1;
  size_t max_memory = 0;  // In bytes; 0 for all that there is.
  Log log;

  bool HasOutsideKnowledge() const {
    return !dictionaries.empty() || !word_vectors.empty() || !unlabelled.empty();
  }
  bool HasDev() const { return !dev.empty() || !dev_sequences.empty(); }
};

}  // namespace chaintag
