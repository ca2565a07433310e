#pragma once

#include <absl/status/status.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <span>
#include <string>

namespace chaintag {

// What is counted for the sequences of one slice of a call, before it is added to the metrics.
struct Tallies {
  static constexpr std::array<double, 9> kConfidenceBounds{0.2, 0.4, 0.5,  0.6, 0.7,
                                                           0.8, 0.9, 0.95, 0.99};

  size_t sequences = 0;
  size_t failed_sequences = 0;
  size_t positions = 0;
  std::array<double, kConfidenceBounds.size() + 1> confidence_counts{};
  double confidence_sum = 0;

  void AddConfidence(std::span<const float> confidence);
};

// The series of one model name. Any thread may call it.
class ModelMetrics {
 public:
  ModelMetrics(prometheus::Registry& registry, const std::string& model);

  void CountCall(absl::StatusCode code, double seconds);
  void CountWait(double seconds) { queue_time_.Observe(seconds); }
  void CountSequence(size_t positions) { lengths_.Observe(static_cast<double>(positions)); }
  void Add(const Tallies& tallies);
  void CountLoad(bool succeeded) { (succeeded ? loads_ : failed_loads_).Increment(); }
  void SetVersions(size_t ready, size_t failing);

 private:
  const std::string model_;
  prometheus::Family<prometheus::Counter>& call_family_;
  std::array<std::atomic<prometheus::Counter*>, 17> calls_{};  // By status code.
  prometheus::Counter& sequences_;
  prometheus::Counter& failed_sequences_;
  prometheus::Counter& positions_;
  prometheus::Counter& loads_;
  prometheus::Counter& failed_loads_;
  prometheus::Gauge& ready_versions_;
  prometheus::Gauge& failing_versions_;
  prometheus::Histogram& latency_;
  prometheus::Histogram& queue_time_;
  prometheus::Histogram& lengths_;
  prometheus::Histogram& confidence_;
};

// Any thread may call it.
class Metrics {
 public:
  Metrics();

  // The name comes from a file's, never from a client. A call that has found no model counts under
  // "".
  ModelMetrics& ForModel(const std::string& name);
  ModelMetrics& unknown_model() { return unknown_model_; }

  void CountQueueLength(size_t calls) { queue_lengths_.Observe(static_cast<double>(calls)); }
  void CountRefusedConnection() { refused_connections_.Increment(); }

  struct Load {
    size_t queued_calls;
    size_t bytes_in_flight;
    size_t memory_reserved;
    size_t memory_limit;
    bool ready;
  };
  // In Prometheus's text format.
  std::string Render(const Load& load);

 private:
  prometheus::Registry registry_;
  std::mutex mutex_;
  std::map<std::string, ModelMetrics> models_;
  ModelMetrics& unknown_model_;
  prometheus::Histogram& queue_lengths_;
  prometheus::Counter& refused_connections_;
};

}  // namespace chaintag
