#pragma once

#include "model/corpus/data_options.h"
#include "model/store/info_json.h"
#include "model/tagger/compiled_model.h"

namespace chaintag {

enum class AnnotationTool { kDoccano, kLabelStudio };
template <>
struct EnumNames<AnnotationTool> {
  static constexpr std::array kNames{"doccano", "label-studio"};
};

// All that `chaintag suggest` does, but for loading its model.
struct SuggestCommand {
  std::vector<std::string> data;
  std::span<const Sequence> sequences;  // In memory, after the files.
  DataOptions reading;
  size_t count = 100;
  // By default doccano, or Label Studio for an output in .json.
  std::optional<AnnotationTool> tool;
  std::string output;  // A file to write them to as well, or - for standard output.
  size_t threads = 1;
  Log log;

  // A list of the texts whose best labelling is least likely, each as the tool imports it.
  absl::StatusOr<Json> Run(const std::shared_ptr<const CompiledModel>& model) const;
};

}  // namespace chaintag
