#pragma once

#include <optional>
#include <string>

#include "model/core/names.h"

namespace chaintag {

enum class Format { kColumns, kConllu, kIob2, kCrfsuite, kJsonl, kSegmented, kText };

template <>
struct EnumNames<Format> {
  static constexpr std::array kNames{"columns", "conllu",    "iob2", "crfsuite",
                                     "jsonl",   "segmented", "text"};
};

// The data flags that every command shares.
struct DataOptions {
  std::optional<Format> format;  // By default, from the extension.
  std::string label_column;      // By default the model's, or else the format's usual one.
  std::string encoding = "UTF-8";
  // For training on partial labels in formats with rows. Empty if there are none.
  std::string unknown_label;
  std::string label_separator;
};

}  // namespace chaintag
