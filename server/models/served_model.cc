#include "server/models/served_model.h"

#include <filesystem>

#include "model/store/model_file.h"

namespace chaintag {

absl::StatusOr<std::shared_ptr<const ServedModel>> ServedModel::Load(
    const std::string& path, std::string name, std::string version, const Settings& settings,
    Budget& budget, ModelMetrics& metrics) {
  // Each step shows what the next will take.
  std::error_code unreadable;
  const size_t file_bytes = std::filesystem::file_size(path, unreadable);
  auto charge = std::make_unique<ModelCharge>(budget);
  CHAINTAG_TRY(At(path, charge->Claim(unreadable ? 0 : file_bytes)));
  try {
    CHAINTAG_ASSIGN(Model model, ReadModel(path));
    CHAINTAG_TRY(At(path, charge->Claim(BytesToCompile(model))));
    CHAINTAG_ASSIGN(auto compiled, CompiledModel::Load(path, std::move(model)));
    CHAINTAG_TRY(At(path, charge->Claim(BytesOf(*compiled))));
    return std::make_shared<const ServedModel>(std::move(name), std::move(version),
                                               std::move(compiled), std::move(charge), settings,
                                               budget, metrics);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError(path + ": there is not enough memory to load it");
  }
}

ServedModel::ServedModel(std::string name, std::string version,
                         std::shared_ptr<const CompiledModel> compiled,
                         std::unique_ptr<ModelCharge> charge, const Settings& settings,
                         Budget& budget, ModelMetrics& metrics)
    : name_(std::move(name)),
      version_(std::move(version)),
      charge_(std::move(charge)),
      compiled_(std::move(compiled)),
      checksum_(ChecksumText(compiled_->model())),
      json_(compiled_->info()),
      cost_(*compiled_),
      limits_{.positions = settings.max_positions,
              .nbest = settings.max_nbest,
              .lattice_cells = settings.max_lattice_cells},
      budget_(budget),
      metrics_(metrics) {
  for (const std::string& label : info().labels.names()) mean_label_bytes_ += label.size();
  mean_label_bytes_ /= info().labels.size();
  // An answer is a label's name, two bytes around it and, most often, a probability.
  limits_.answers = settings.max_reply_bytes / (mean_label_bytes_ + 2 + sizeof(float));
}

std::unique_ptr<MeteredTagger> ServedModel::BorrowTagger() const {
  const std::lock_guard lock(mutex_);
  if (idle_taggers_.empty()) return std::make_unique<MeteredTagger>(compiled_, limits_, budget_);
  std::unique_ptr<MeteredTagger> tagger = std::move(idle_taggers_.back());
  idle_taggers_.pop_back();
  tagger->charge.SetBusy();
  return tagger;
}

void ServedModel::ReturnTagger(std::unique_ptr<MeteredTagger> tagger) const {
  tagger->meter.allows = nullptr;
  tagger->charge.SetIdle(tagger->meter.bytes);
  tagger->idle_since = std::chrono::steady_clock::now();
  {
    const std::lock_guard lock(mutex_);
    idle_taggers_.push_back(std::move(tagger));
  }
  budget_.TrimIdle();
}

std::optional<std::chrono::steady_clock::time_point> ServedModel::IdleSince() const {
  const std::lock_guard lock(mutex_);
  if (idle_taggers_.empty()) return std::nullopt;
  return idle_taggers_.front()->idle_since;
}

void ServedModel::FreeIdleTagger() const {
  std::unique_ptr<MeteredTagger> freed;  // After the lock is released.
  const std::lock_guard lock(mutex_);
  if (idle_taggers_.empty()) return;
  freed = std::move(idle_taggers_.front());
  idle_taggers_.pop_front();
}

}  // namespace chaintag
