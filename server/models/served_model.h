#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "model/corpus/json_writer.h"
#include "model/tagger/cost.h"
#include "model/tagger/tagger.h"
#include "server/admission/budget.h"

namespace chaintag {

class ModelMetrics;

// A tagger whose scratch space and word caches count against the budget.
struct MeteredTagger {
  MeteredTagger(std::shared_ptr<const CompiledModel> model, const Limits& limits, Budget& budget)
      : charge(budget), tagger(std::move(model), limits, &meter) {
    meter.can_spare = [this](size_t more) { return charge.TryCache(more); };
  }

  TaggerCharge charge;
  MemoryMeter meter;
  Tagger tagger;
  std::chrono::steady_clock::time_point idle_since;
};

// One loaded version of a model, with all the memory that serving it takes. Threads may share it.
class ServedModel {
 public:
  // Fails if the file is not a valid model, or if the budget has no room for it.
  static absl::StatusOr<std::shared_ptr<const ServedModel>> Load(
      const std::string& path, std::string name, std::string version, const Settings& settings,
      Budget& budget, ModelMetrics& metrics);

  ServedModel(std::string name, std::string version, std::shared_ptr<const CompiledModel> compiled,
              std::unique_ptr<ModelCharge> charge, const Settings& settings, Budget& budget,
              ModelMetrics& metrics);

  const std::string& name() const { return name_; }
  const std::string& version() const { return version_; }
  const std::string& checksum() const { return checksum_; }
  const ModelInfo& info() const { return compiled_->info(); }
  const std::string& example() const { return compiled_->example(); }
  const JsonWriter& json() const { return json_; }
  const Limits& limits() const { return limits_; }
  const CostModel& cost() const { return cost_; }
  size_t mean_label_bytes() const { return mean_label_bytes_; }
  ModelMetrics& metrics() const { return metrics_; }

  // For the thread that loads models.
  void SetInService(bool is_in_service) const { charge_->SetLasting(is_in_service); }

  // The borrower answers for what the tagger takes until it is returned.
  std::unique_ptr<MeteredTagger> BorrowTagger() const;
  void ReturnTagger(std::unique_ptr<MeteredTagger> tagger) const;
  // Of the tagger that has been idle longest, if there is any.
  std::optional<std::chrono::steady_clock::time_point> IdleSince() const;
  void FreeIdleTagger() const;

 private:
  const std::string name_;
  const std::string version_;
  const std::unique_ptr<ModelCharge> charge_;
  const std::shared_ptr<const CompiledModel> compiled_;
  const std::string checksum_;
  const JsonWriter json_;
  const CostModel cost_;
  size_t mean_label_bytes_ = 0;
  Limits limits_;
  Budget& budget_;
  ModelMetrics& metrics_;
  mutable std::mutex mutex_;
  mutable std::deque<std::unique_ptr<MeteredTagger>> idle_taggers_;
};

}  // namespace chaintag
