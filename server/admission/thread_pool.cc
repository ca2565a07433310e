#include "server/admission/thread_pool.h"

namespace chaintag {

ThreadPool::~ThreadPool() {
  const std::lock_guard lock(mutex_);
  closing_ = true;
  wake_.notify_all();
}

void ThreadPool::Submit(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    if (!closing_ && workers_.size() < std::min(most_workers_, busy_workers_ + tasks_.size()))
      workers_.emplace_back([this] { Work(); });
  }
  wake_.notify_one();
}

void ThreadPool::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this] { return closing_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    ++busy_workers_;
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
    --busy_workers_;
  }
}

}  // namespace chaintag
