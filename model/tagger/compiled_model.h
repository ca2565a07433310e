#pragma once

#include <memory>
#include <string>

#include "model/core/model_info.h"

namespace chaintag {

struct CompiledSplitting;
struct Model;
class Extractor;
class FeatureMeanings;
class FeatureNames;
class Phrases;
class Scorer;

// A model with its look-up tables built. Threads may share it; each tags with its own Tagger.
class CompiledModel {
 public:
  // Reads and validates the file, and runs its self-test. Later changes to the file have no effect.
  static absl::StatusOr<std::shared_ptr<const CompiledModel>> Load(const std::string& path);
  ~CompiledModel();

  const ModelInfo& info() const;
  // The file appears only when it is whole.
  absl::Status Save(const std::string& path) const;

  // The rest is for the library itself.

  // For a model that has been read from that file.
  static absl::StatusOr<std::shared_ptr<const CompiledModel>> Load(const std::string& path,
                                                                   Model model);
  static absl::StatusOr<std::shared_ptr<const CompiledModel>> Compile(Model model);

  const Model& model() const;
  const Extractor& extractor() const;
  const Scorer& scorer() const;
  const CompiledSplitting& splitting() const;
  const Phrases& phrases() const;
  const FeatureMeanings& feature_meanings() const;
  // A sequence that it takes, in the JSON form.
  const std::string& example() const;
  // The first call builds the index, which tagging does not need.
  const FeatureNames& feature_names() const;

 private:
  struct Parts;
  explicit CompiledModel(std::unique_ptr<Parts> parts);

  const std::unique_ptr<Parts> parts_;
};

}  // namespace chaintag
