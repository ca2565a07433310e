#include "server/observability/metrics.h"

#include <prometheus/text_serializer.h>

#include <algorithm>
#include <ctime>

#include "model/core/system.h"

namespace chaintag {
namespace {

using prometheus::Labels;
using Bounds = prometheus::Histogram::BucketBoundaries;

// Asking again for a name gives the family that was made before.
prometheus::Counter& CounterOf(prometheus::Registry& registry, const char* name, const char* help,
                               const Labels& labels = {}) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry).Add(labels);
}

prometheus::Gauge& GaugeOf(prometheus::Registry& registry, const char* name, const char* help,
                           const Labels& labels = {}) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry).Add(labels);
}

prometheus::Histogram& HistogramOf(prometheus::Registry& registry, const char* name,
                                   const char* help, const Labels& labels, const Bounds& bounds) {
  return prometheus::BuildHistogram().Name(name).Help(help).Register(registry).Add(labels, bounds);
}

const Bounds& SecondsBounds() {
  static const Bounds kBounds{25e-6, 5e-5, 1e-4, 25e-5, 5e-4, 1e-3, 25e-4, 5e-3, 0.01,
                              0.025, 0.05, 0.1,  0.25,  0.5,  1,    2.5,   10};
  return kBounds;
}

constexpr const char* kLoadsHelp = "Attempts to load a model file, the first included.";
constexpr const char* kVersionsHelp =
    "Versions that can answer, and versions whose file does not load.";

}  // namespace

void Tallies::AddConfidence(std::span<const float> confidence) {
  for (const float value : confidence) {
    ++confidence_counts[std::count_if(kConfidenceBounds.begin(), kConfidenceBounds.end(),
                                      [value](double bound) { return bound < value; })];
    confidence_sum += value;
  }
}

ModelMetrics::ModelMetrics(prometheus::Registry& registry, const std::string& model)
    : model_(model),
      call_family_(prometheus::BuildCounter()
                       .Name("chaintag_calls_total")
                       .Help("Calls, and messages of streams.")
                       .Register(registry)),
      sequences_(CounterOf(registry, "chaintag_sequences_total", "Sequences answered.",
                           {{"model", model}})),
      failed_sequences_(CounterOf(registry, "chaintag_sequence_errors_total",
                                  "Sequences answered with an error.", {{"model", model}})),
      positions_(CounterOf(registry, "chaintag_positions_total", "Positions labelled.",
                           {{"model", model}})),
      loads_(CounterOf(registry, "chaintag_reloads_total", kLoadsHelp,
                       {{"model", model}, {"result", "success"}})),
      failed_loads_(CounterOf(registry, "chaintag_reloads_total", kLoadsHelp,
                              {{"model", model}, {"result", "failure"}})),
      ready_versions_(GaugeOf(registry, "chaintag_model_versions", kVersionsHelp,
                              {{"model", model}, {"state", "ready"}})),
      failing_versions_(GaugeOf(registry, "chaintag_model_versions", kVersionsHelp,
                                {{"model", model}, {"state", "failing"}})),
      latency_(HistogramOf(registry, "chaintag_call_duration_seconds",
                           "From a whole request to its whole reply.", {{"model", model}},
                           SecondsBounds())),
      queue_time_(HistogramOf(registry, "chaintag_queue_duration_seconds",
                              "From a whole request to the start of its tagging.",
                              {{"model", model}}, SecondsBounds())),
      lengths_(HistogramOf(registry, "chaintag_sequence_length", "Positions in a sequence.",
                           {{"model", model}}, {4, 16, 64, 256, 1024, 16384, 262144})),
      confidence_(HistogramOf(
          registry, "chaintag_confidence",
          "The confidence of each position, where it was asked for.", {{"model", model}},
          {Tallies::kConfidenceBounds.begin(), Tallies::kConfidenceBounds.end()})) {
  // A series that starts at its first event hides that event from rate().
  for (const absl::StatusCode code :
       {absl::StatusCode::kOk, absl::StatusCode::kResourceExhausted}) {
    call_family_.Add({{"model", model_}, {"status", absl::StatusCodeToString(code)}});
  }
}

void ModelMetrics::CountCall(absl::StatusCode code, double seconds) {
  std::atomic<prometheus::Counter*>& counter = calls_[static_cast<size_t>(code)];
  if (counter == nullptr)
    counter = &call_family_.Add({{"model", model_}, {"status", absl::StatusCodeToString(code)}});
  counter.load()->Increment();
  latency_.Observe(seconds);
}

void ModelMetrics::Add(const Tallies& tallies) {
  sequences_.Increment(static_cast<double>(tallies.sequences));
  positions_.Increment(static_cast<double>(tallies.positions));
  if (tallies.failed_sequences != 0)
    failed_sequences_.Increment(static_cast<double>(tallies.failed_sequences));
  if (tallies.confidence_sum != 0)
    confidence_.ObserveMultiple(
        {tallies.confidence_counts.begin(), tallies.confidence_counts.end()},
        tallies.confidence_sum);
}

void ModelMetrics::SetVersions(size_t ready, size_t failing) {
  ready_versions_.Set(static_cast<double>(ready));
  failing_versions_.Set(static_cast<double>(failing));
}

Metrics::Metrics()
    : unknown_model_(ForModel("")),
      queue_lengths_(HistogramOf(registry_, "chaintag_queue_length",
                                 "Calls in the queue when one arrives.", {},
                                 {0, 1, 4, 16, 64, 256, 1024})),
      refused_connections_(CounterOf(registry_, "chaintag_refused_connections_total",
                                     "Connections closed for being past the limit.")) {
  GaugeOf(registry_, "process_start_time_seconds", "When the process started.").SetToCurrentTime();
}

ModelMetrics& Metrics::ForModel(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return models_.try_emplace(name, registry_, name).first->second;
}

std::string Metrics::Render(const Load& load) {
  const std::lock_guard lock(mutex_);
  GaugeOf(registry_, "chaintag_queued_calls", "Calls that the workers have yet to finish.")
      .Set(static_cast<double>(load.queued_calls));
  GaugeOf(registry_, "chaintag_bytes_in_flight", "Bytes of requests and replies being held.")
      .Set(static_cast<double>(load.bytes_in_flight));
  GaugeOf(registry_, "chaintag_memory_reserved_bytes", "For the process, models, caches and calls.")
      .Set(static_cast<double>(load.memory_reserved));
  GaugeOf(registry_, "chaintag_memory_limit_bytes", "The most that may be reserved.")
      .Set(static_cast<double>(load.memory_limit));
  GaugeOf(registry_, "chaintag_ready", "1 if the server has a model and is not shutting down.")
      .Set(load.ready ? 1 : 0);
  GaugeOf(registry_, "process_resident_memory_bytes", "Resident memory.")
      .Set(static_cast<double>(ResidentMemory()));
  prometheus::Counter& cpu = CounterOf(registry_, "process_cpu_seconds_total", "Processor time.");
  cpu.Increment(static_cast<double>(std::clock()) / CLOCKS_PER_SEC - cpu.Value());
  return prometheus::TextSerializer().Serialize(registry_.Collect());
}

}  // namespace chaintag
