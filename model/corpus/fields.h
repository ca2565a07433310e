#pragma once

#include "model/core/model_info.h"

namespace chaintag {

// A tagged text as a row of fields: one for each type of span or, with no scheme, for each label
// but O. Immutable, so threads may share it.
class Fields {
 public:
  explicit Fields(const ModelInfo& model);

  const std::vector<std::string>& names() const { return names_; }

  // A field that occurs more than once has each occurrence in order, in both.
  struct Value {
    std::string text;
    std::string confidence;
  };
  // Overwrites `values`, with one for each name. The result has spans, if the model has a scheme.
  void Fill(std::string_view text, const Result& result, std::vector<Value>& values) const;

 private:
  LabelSet labels_;  // With a scheme.
  bool model_has_scheme_;
  std::vector<std::string> names_;
  std::vector<size_t> field_of_label_;
};

}  // namespace chaintag
