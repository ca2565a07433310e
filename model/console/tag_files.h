// The `tag` command, less the tagger: what `chaintag` and `chaintag-client` share.
#pragma once

#include <string>
#include <vector>

#include "model/corpus/tag_file.h"

namespace chaintag {

struct TagFlags {
  std::vector<std::string> inputs;  // Standard input if there are none.
  DataOptions reading;
  Options options;
  std::string phrase_file;
  bool with_input = false;
  std::optional<OutputFormat> format;  // By default, from the output's extension.
  std::string output;                  // Standard output if it is empty.

  std::vector<std::string> Inputs() const {
    return inputs.empty() ? std::vector<std::string>{"-"} : inputs;
  }
};

// `job` has its model, taggers and batch size. Sequences that cannot be tagged are logged and keep
// their places; the output is then still written, and the status is an error.
absl::Status TagFiles(const TagFlags& flags, TagJob job);

}  // namespace chaintag
