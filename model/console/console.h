// What the programs show on standard error, and how they end.
#pragma once

#include <chrono>
#include <string_view>

#include "model/core/status.h"

namespace chaintag {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitWrongCall = 2;
inline constexpr int kExitWorse = 3;

// Sends the log to standard error as plain lines.
void StartConsoleLog();

// Leads to that log.
Log ConsoleLog();

// Logs an error, and returns the exit status for it.
int Finish(const absl::Status& status, int on_error = kExitFailure);

// One line that is rewritten on a terminal, and a log line now and then anywhere else.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine();

  // With `is_milestone`, it is logged however lately the last was.
  void Show(std::string_view text, bool is_milestone = false);
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;

  const Clock::time_point start_ = Clock::now();
  Clock::time_point last_shown_ = start_;
  bool on_screen_ = false;
};

}  // namespace chaintag
