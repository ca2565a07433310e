#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <mutex>

#include "model/features/extractor.h"
#include "model/scoring/scorer.h"
#include "model/store/model.h"
#include "model/tagger/text_splitter.h"

namespace chaintag {

// A model with its look-up tables built. Threads may share it; each tags with its own Tagger.
class CompiledModel {
 public:
  // Reads and validates the file, and runs its self-test. Later changes to the file have no effect.
  static absl::StatusOr<std::shared_ptr<const CompiledModel>> Load(const std::string& path);
  // The same for a model that has been read from that file.
  static absl::StatusOr<std::shared_ptr<const CompiledModel>> Load(const std::string& path,
                                                                   Model model);
  static absl::StatusOr<std::shared_ptr<const CompiledModel>> Compile(Model model);

  CompiledModel(Model model, Extractor extractor, Scorer scorer, CompiledSplitting splitting)
      : model_(std::move(model)),
        extractor_(std::move(extractor)),
        scorer_(std::move(scorer)),
        splitting_(std::move(splitting)) {}

  const Model& model() const { return model_; }
  const ModelInfo& info() const { return model_.info; }
  const Extractor& extractor() const { return extractor_; }
  const Scorer& scorer() const { return scorer_; }
  const CompiledSplitting& splitting() const { return splitting_; }

  // The feature with this NameId. The first call builds an index, which tagging does not need.
  std::optional<uint32_t> FindFeature(FeatureKind kind, uint64_t name) const;

  // 0 for each step that is possible, and forbidden for the rest. The first call makes them.
  const Transitions& SchemeTransitions() const;

 private:
  Model model_;
  Extractor extractor_;
  Scorer scorer_;
  CompiledSplitting splitting_;
  mutable std::once_flag scheme_tabulated_;
  mutable Transitions scheme_transitions_;
  mutable std::once_flag names_indexed_;
  mutable std::array<absl::flat_hash_map<uint64_t, uint32_t>, 2> features_by_name_;
};

}  // namespace chaintag
