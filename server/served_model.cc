#include "server/served_model.h"

#include "model/store/model_file.h"

namespace chaintag {

ServedModel::ServedModel(std::string name, std::string version,
                         std::shared_ptr<const CompiledModel> compiled, const Settings& settings,
                         ModelMetrics& metrics)
    : name_(std::move(name)),
      version_(std::move(version)),
      compiled_(std::move(compiled)),
      checksum_(ChecksumText(compiled_->model())),
      json_(compiled_->info()),
      limits_{.positions = settings.max_positions,
              .nbest = settings.max_nbest,
              .lattice_cells = settings.max_lattice_cells},
      metrics_(metrics) {
  // An answer is a label's name, two bytes around it and, most often, a probability.
  size_t bytes = 0;
  for (const std::string& label : info().labels.names()) bytes += label.size() + 2 + sizeof(float);
  limits_.answers = settings.max_reply_bytes / (bytes / info().labels.size());
}

double ServedModel::NanosecondsPerPosition(const Options& options) const {
  const auto labels = static_cast<double>(info().labels.size());
  const auto lookups = static_cast<double>(compiled_->extractor().groups().size());
  const double pass = 20 + labels * labels / (compiled_->extractor().has_edge_keys() ? 2 : 20);
  const auto answers = static_cast<double>(CountAnswers(options, info().labels.size(), 1));
  const bool needs_posterior = answers > 1 || options.confidence || options.score ||
                               options.decoding == Decoding::kPosterior;
  constexpr double kFindingSentences = 300;
  return (options.sentences ? kFindingSentences : 0) + 10 * lookups +
         labels * static_cast<double>(info().input.dimension) / 20 +
         pass * (needs_posterior ? 4 : 1) + 40 * answers +
         (options.edge_marginals ? labels * labels : 0) +
         (options.explain || options.coverage ? 300 * lookups : 0);
}

std::unique_ptr<Tagger> ServedModel::BorrowTagger() const {
  const std::lock_guard lock(mutex_);
  if (idle_taggers_.empty()) return std::make_unique<Tagger>(compiled_, limits_);
  std::unique_ptr<Tagger> tagger = std::move(idle_taggers_.back());
  idle_taggers_.pop_back();
  return tagger;
}

void ServedModel::ReturnTagger(std::unique_ptr<Tagger> tagger) const {
  const std::lock_guard lock(mutex_);
  idle_taggers_.push_back(std::move(tagger));
}

}  // namespace chaintag
