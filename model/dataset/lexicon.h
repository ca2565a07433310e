#pragma once

#include <map>
#include <string>

#include "model/core/model_info.h"
#include "model/dataset/examples.h"

namespace chaintag {

// The spans of the training data, as a word list.
class Lexicon {
 public:
  // `inherited` is an earlier model's list, whose other entries are kept.
  explicit Lexicon(std::string_view inherited);

  void Add(const Examples& examples, size_t index, size_t fold, const Column& tokens,
           const ModelInfo& info);

  // As WordList reads it, without the spans of one fold or with all.
  std::string Text(std::optional<size_t> hidden_fold) const;

 private:
  struct Mention {
    size_t fold;
    size_t length;
    std::string type;
  };

  std::map<std::string, std::vector<Mention>> entries_;
  std::map<std::string, std::string> inherited_;
};

}  // namespace chaintag
