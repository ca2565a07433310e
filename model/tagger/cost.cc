#include "model/tagger/cost.h"

#include "model/lattice/posterior.h"
#include "model/tagger/explainer.h"
#include "model/tagger/tagger.h"
#include "model/tagger/text_splitter.h"

namespace chaintag {
namespace {

// A vector that doubles holds its old items and their copies at once.
constexpr size_t kGrowth = 2;
// A Transitions has its scores and its factors, each also transposed.
constexpr size_t kFormsOfTransitions = 4;

size_t BytesOf(const FeatureTable& table) {
  constexpr size_t kBytesInNameIndex = 32;
  return table.prefixes.bytes.size() + table.bodies.bytes.size() + table.bodies.ends.size_bytes() +
         table.entries.size_bytes() + table.outcomes.size_bytes() + table.weights.size_bytes() +
         table.size() * kBytesInNameIndex;
}

size_t BytesOfMatrix(const ModelInfo& info) {
  return info.labels.size() * StrideFor(info.labels.size()) * sizeof(float);
}

size_t BytesBesideRows(const Model& model) {
  // A list is held as text and as a table, of about this many times its size.
  constexpr size_t kCopiesOfList = 6;
  size_t lists = model.splitting.chunk_rules.size() + 2 * model.phrases.size();
  const size_t vectors =
      model.features.vectors.slots.size_bytes() + model.features.vectors.rows.size();
  for (const auto& [name, list] : model.features.lists) lists += list.size();
  // With the gains, or under a scheme Scorer::scheme.
  const size_t matrices = kFormsOfTransitions * (model.info.scheme_enforced ? 2 : 1) + 1;
  return BytesOf(model.weights.states) + BytesOf(model.weights.edges) +
         model.weights.vector_matrix.size_bytes() + kCopiesOfList * lists + vectors +
         matrices * BytesOfMatrix(model.info);
}

}  // namespace

CostModel::CostModel(const CompiledModel& model)
    : model_(model),
      tagging_keys_(model.extractor().AppetiteFor(false)),
      all_keys_(model.extractor().AppetiteFor(true)) {
  for (const Group& group : model.extractor().groups())
    lines_ += group.members.size() * (group.has_many_values ? kMostCharactersInNgrams : 1);
}

double CostModel::NanosecondsPerPosition(const Options& options) const {
  constexpr double kFindingSentences = 300;
  const Passes passes(options, false);
  const ModelInfo& info = model_.info();
  const auto labels = static_cast<double>(info.labels.size());
  const auto lookups = static_cast<double>(model_.extractor().groups().size());
  const double pass = 20 + labels * labels / (model_.extractor().has_edge_keys() ? 2 : 20);
  const auto answers = static_cast<double>(CountAnswers(options, info.labels.size(), 1));
  return (options.sentences ? kFindingSentences : 0) + 10 * lookups +
         labels * static_cast<double>(info.input.dimension) / 20 +
         pass * (passes.posterior ? 4 : 1) + 40 * answers +
         (options.edge_marginals ? labels * labels : 0) +
         (passes.named_features ? 300 * lookups : 0);
}

size_t CostModel::ResultBytes(const Options& options, size_t positions) const {
  constexpr size_t kPerPosition = sizeof(TextRange) + sizeof(Utf16Range) + sizeof(Span);
  const size_t answer = options.edge_marginals || options.explain ? sizeof(EdgeProbability)
                        : options.marginals                       ? sizeof(LabelProbability)
                                                                  : sizeof(Label);
  return kGrowth * (positions * kPerPosition +
                    answer * CountAnswers(options, model_.info().labels.size(), positions));
}

size_t CostModel::ScratchBytes(const Options& options, const SequenceSize& size) const {
  const Passes passes(options, size.is_constrained);
  const Scorer& scorer = model_.scorer();
  const size_t cells = size.positions * scorer.stride();
  const bool mends_path = options.decoding == Decoding::kPosterior && model_.info().scheme_enforced;
  const size_t tables = 1 + (passes.best_path || mends_path ? 1 : 0) + (mends_path ? 1 : 0);
  const size_t table_bytes = passes.posterior
                                 ? Posterior::BytesBeside(tables - 1, cells) + cells * sizeof(float)
                                 : tables * cells * sizeof(float);
  // The matrices of one step: scores and factors for each pass, and edge marginals.
  const size_t matrices =
      (model_.extractor().has_edge_keys() ? 3 : 0) + (options.edge_marginals ? 1 : 0);
  // The explainer sorts a cause for each line and each number of a vector.
  constexpr size_t kBytesOfCause = 16;
  const size_t causes =
      options.explain ? size.positions * (lines_ + model_.info().input.dimension) + size.features
                      : 0;
  const Extractor::Appetite& keys = KeysFor(passes);
  return table_bytes + matrices * scorer.transitions().matrix_size() * sizeof(float) +
         size.positions * (keys.per_place + kGrowth * sizeof(std::string_view) +
                           (passes.named_features ? tagging_keys_.per_place : 0)) +
         keys.ForText(size.bytes, size.positions) +
         size.positions * model_.info().input.dimension * sizeof(float) +
         size.features * (kGrowth + 1) * sizeof(Key) * (passes.named_features ? 2 : 1) +
         causes * kGrowth * kBytesOfCause + ResultBytes(options, size.positions);
}

size_t BytesOf(const CompiledModel& model) {
  const Scorer& scorer = model.scorer();
  size_t bytes = BytesBesideRows(model.model()) + scorer.packed().size() * sizeof(float);
  for (size_t scope = 0; scope < kScopes; ++scope)
    bytes += scorer.layout().index(static_cast<Scope>(scope)).view().count * BucketView::kLineSize;
  for (const auto& part : {model.splitting().words, model.splitting().sentences})
    bytes += part ? BytesOf(*part) : 0;
  return bytes;
}

size_t BytesToCompile(const Model& model) {
  // Its rows, with their offsets or padding; the name index's room does for the key table.
  constexpr size_t kPerWeight = 3 * sizeof(float);
  size_t bytes = BytesBesideRows(model) + model.weights.TrainedCount() * kPerWeight +
                 2 * BytesOfMatrix(model.info);
  for (const auto& part : {model.splitting.words, model.splitting.sentences})
    bytes += part ? BytesToCompile(*part) : 0;
  return bytes;
}

}  // namespace chaintag
