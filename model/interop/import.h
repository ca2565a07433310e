#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/store/model.h"

namespace chaintag {

struct ImportOptions {
  std::string encoding;  // Of the model's names and labels. Empty for UTF-8.
  // A scheme is enforced if it is named. If it is only to be detected, spans are read and no answer
  // changes.
  std::optional<Scheme> scheme;
  bool detect_scheme = false;
  std::optional<NamedTokenizer> tokenizer;
  std::string phrases;  // A file of them, to store.
  Log log;
};

// Reads a CRFsuite, CRF++ or Wapiti model or a JSON weight file, which it tells apart by content.
absl::StatusOr<Model> ImportFile(const std::string& path, const ImportOptions& options);
absl::StatusOr<Model> Import(std::string_view bytes, const ImportOptions& options);

}  // namespace chaintag
