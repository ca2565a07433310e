#pragma once

#include <optional>
#include <string>

#include "model/core/names.h"

namespace chaintag {

enum class Format {
  kColumns,
  kConllu,
  kIob2,
  kCrfsuite,
  kJsonl,
  kSegmented,
  kText,
  kCsv,
  kTagged,
  kXml,
  kBrat
};

template <>
struct EnumNames<Format> {
  static constexpr std::array kNames{"columns", "conllu",    "iob2", "crfsuite",
                                     "jsonl",   "segmented", "text", "csv",
                                     "tagged",  "xml",       "brat"};
};

// The data flags that every command shares.
struct DataOptions {
  std::optional<Format> format;  // By default, from the content and the extension.
  std::string label_column;      // By default the model's, or else the format's usual one.
  std::string encoding = "UTF-8";
  // For training on partial labels in formats with rows. Empty if there are none.
  std::string unknown_label;
  std::string label_separator;

  // Each is a number, a header or a JSON key. By default the file's own names decide.
  std::string token_column;  // With commas, further inputs too.
  std::string sequence_column;
  std::string text_column;

  std::string label_names;     // With commas between them, for labels that are numbers.
  std::string word_separator;  // By default, white space.
  bool keeps_longest = false;  // Of spans that overlap.
};

}  // namespace chaintag
