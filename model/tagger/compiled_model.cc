#include "model/tagger/compiled_model.h"

#include "model/store/model_file.h"
#include "model/tagger/self_test.h"

namespace chaintag {

absl::StatusOr<std::shared_ptr<const CompiledModel>> CompiledModel::Load(const std::string& path) {
  CHAINTAG_ASSIGN(Model model, ReadModel(path));
  return Load(path, std::move(model));
}

absl::StatusOr<std::shared_ptr<const CompiledModel>> CompiledModel::Load(const std::string& path,
                                                                         Model model) {
  auto compiled = Compile(std::move(model));
  CHAINTAG_TRY(At(path + ": the model is not valid", compiled.status()));
  CHAINTAG_TRY(At(path + ": the model fails its self-test", RunSelfTest(*compiled)));
  return compiled;
}

absl::StatusOr<std::shared_ptr<const CompiledModel>> CompiledModel::Compile(Model model) {
  CHAINTAG_ASSIGN(Extractor extractor, Extractor::Create(model.features, model.info.input));
  CHAINTAG_ASSIGN(Scorer scorer, Scorer::Create(extractor, model.info, model.weights));
  CHAINTAG_ASSIGN(CompiledSplitting splitting,
                  CompiledSplitting::Compile(model.info.input, model.splitting));
  return std::make_shared<const CompiledModel>(std::move(model), std::move(extractor),
                                               std::move(scorer), std::move(splitting));
}

const Transitions& CompiledModel::SchemeTransitions() const {
  std::call_once(scheme_tabulated_, [this] {
    const Transitions& own = scorer_.transitions();
    Buffer<float> mask(own.cells());
    std::transform(own.scores(), own.scores() + own.cells(), mask.begin(),
                   [](float score) { return score == kForbidden ? score : 0; });
    scheme_transitions_ = Transitions(own.labels(), mask);
  });
  return scheme_transitions_;
}

std::optional<uint32_t> CompiledModel::FindFeature(FeatureKind kind, uint64_t name) const {
  std::call_once(names_indexed_, [this] {
    for (const FeatureKind each : {FeatureKind::kState, FeatureKind::kEdge}) {
      const FeatureTable& table = model_.weights.Table(each);
      auto& index = features_by_name_[static_cast<size_t>(each)];
      index.reserve(table.size());
      for (uint32_t feature = 0; feature < table.size(); ++feature)
        index.emplace(table.NameId(feature), feature);
    }
  });
  const auto& index = features_by_name_[static_cast<size_t>(kind)];
  const auto found = index.find(name);
  if (found == index.end()) return std::nullopt;
  return found->second;
}

}  // namespace chaintag
