#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace chaintag {

// Threads that take tasks first come, first served. Each starts when it is first needed. Any thread
// may add tasks.
class ThreadPool {
 public:
  explicit ThreadPool(size_t most_workers) : most_workers_(most_workers) {}
  // Finishes the tasks that are waiting.
  ~ThreadPool();

  void Submit(std::function<void()> task);

 private:
  void Work();

  const size_t most_workers_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  size_t busy_workers_ = 0;
  bool closing_ = false;
  std::vector<std::jthread> workers_;  // Last, so that they are joined first.
};

}  // namespace chaintag
