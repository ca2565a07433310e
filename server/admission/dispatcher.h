// Behind every transport: admission, the choice of model, limits, cancellation, metrics and logs.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <stop_token>

#include "server/admission/thread_pool.h"
#include "server/admission/waiting_room.h"
#include "server/jobs/job.h"
#include "server/models/registry.h"

namespace chaintag {

// What a transport knows of a call. What it points to must last until `done` is called.
struct Call {
  std::unique_ptr<Job> job;
  std::string_view request;
  std::string_view request_id;
  Lease* lease;  // It holds the reply's bytes when `done` is called.
  std::stop_token stop;
  // Called once, with the encoded reply, on any thread: maybe before Submit returns.
  std::function<void(absl::StatusOr<std::string>)> done;
};

// Any thread may call it. RESOURCE_EXHAUSTED always means overload, which may be retried.
class Dispatcher {
 public:
  Dispatcher(const Settings& settings, const Registry& registry, Budget& budget, Metrics& metrics);

  void Submit(Call call);
  // Counts and logs a call that its transport refused.
  void CountRefusal(std::string_view api, std::string_view request_id, const absl::Status& status);

  size_t queued_calls() const { return queued_calls_; }

 private:
  class Run;

  const Settings& settings_;
  const Registry& registry_;
  const Budget& budget_;
  Metrics& metrics_;
  std::atomic<size_t> queued_calls_ = 0;
  std::atomic<size_t> queued_light_calls_ = 0;
  // The first is for work that can be cut into short slices. Each of the others is for sequences
  // a few times as long as those of the one before, so that none waits behind a far longer one.
  std::deque<ThreadPool> pools_;
  WaitingRoom waiting_room_;
};

}  // namespace chaintag
