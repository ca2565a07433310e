#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <string>

#include "model/core/model_info.h"
#include "model/dataset/folds.h"

namespace chaintag {

// The spans of the training data, as a word list.
class Lexicon {
 public:
  // `inherited` is an earlier model's list, whose other entries are kept.
  explicit Lexicon(std::string_view inherited);

  // `info` must outlive this.
  void Add(const Examples& examples, size_t index, size_t fold, const Column& tokens,
           const ModelInfo& info);

  // Call after the last Add.
  void Seal();

  // As WordList reads it, without the spans of one fold or with all.
  std::string Text(std::optional<size_t> hidden_fold) const;

 private:
  struct Mentions {
    std::string_view type;
    std::array<uint32_t, kFolds> by_fold = {};
  };
  struct Entry {
    std::string text;  // Empty if it could not be found again.
    size_t length;
    std::vector<Mentions> types = {};  // In order.
  };

  std::vector<Entry> entries_;
  absl::flat_hash_map<uint64_t, uint32_t> numbers_;  // By the hash of its tokens.
  std::map<std::string, std::string> inherited_;
};

}  // namespace chaintag
