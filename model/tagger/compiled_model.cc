#include "model/tagger/compiled_model.h"

#include <mutex>

#include "model/features/feature_meaning.h"
#include "model/scoring/scorer.h"
#include "model/store/model_file.h"
#include "model/tagger/example.h"
#include "model/tagger/explainer.h"
#include "model/tagger/phrase_marks.h"
#include "model/tagger/self_test.h"
#include "model/tagger/text_splitter.h"

namespace chaintag {

struct CompiledModel::Parts {
  Model model;
  Extractor extractor;
  Scorer scorer;
  CompiledSplitting splitting;
  Phrases phrases;
  std::optional<FeatureMeanings> meanings;
  std::once_flag example_made;
  std::string example;
  std::once_flag names_indexed;
  std::optional<FeatureNames> names;
};

CompiledModel::CompiledModel(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
CompiledModel::~CompiledModel() = default;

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
  auto parts = std::make_unique<Parts>();
  CHAINTAG_ASSIGN(Template lines, ParseTemplate(model.features.text, model.features.name));
  CHAINTAG_ASSIGN(parts->extractor, Extractor::Create(lines, model.features, model.info.input));
  parts->meanings.emplace(std::move(lines), model.info.input.tokenizer == Tokenizer::kCharacters
                                                ? "character"
                                                : "word");
  CHAINTAG_ASSIGN(parts->scorer, Scorer::Create(parts->extractor, model.info, model.weights));
  CHAINTAG_ASSIGN(parts->splitting, CompiledSplitting::Compile(model.info.input, model.splitting));
  CHAINTAG_ASSIGN(parts->phrases, Phrases::FromText(model.phrases));
  CHAINTAG_TRY(CheckPhrases(parts->phrases, model.info));
  parts->model = std::move(model);
  return std::shared_ptr<const CompiledModel>(new CompiledModel(std::move(parts)));
}

absl::Status CompiledModel::Save(const std::string& path) const { return SaveModel(model(), path); }

const ModelInfo& CompiledModel::info() const { return parts_->model.info; }
const Model& CompiledModel::model() const { return parts_->model; }
const Extractor& CompiledModel::extractor() const { return parts_->extractor; }
const Scorer& CompiledModel::scorer() const { return parts_->scorer; }
const CompiledSplitting& CompiledModel::splitting() const { return parts_->splitting; }

const Phrases& CompiledModel::phrases() const { return parts_->phrases; }

const FeatureMeanings& CompiledModel::feature_meanings() const { return *parts_->meanings; }

const std::string& CompiledModel::example() const {
  std::call_once(parts_->example_made, [this] { parts_->example = ExampleFor(*this); });
  return parts_->example;
}

const FeatureNames& CompiledModel::feature_names() const {
  std::call_once(parts_->names_indexed, [this] { parts_->names.emplace(model().weights); });
  return *parts_->names;
}

}  // namespace chaintag
