// Making and passing on errors, and other messages. A message names the place, the cause and the
// way out.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/format.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace chaintag {

template <class... Args>
absl::Status Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Args>(args)...));
}

// For input that is well formed but past a stated limit.
template <class... Args>
absl::Status TooLarge(fmt::format_string<Args...> format, Args&&... args) {
  return absl::OutOfRangeError(fmt::format(format, std::forward<Args>(args)...));
}

// Where a long job says what it has decided, and what looks wrong. With no sink, it says nothing.
struct Log {
  enum class Level { kInfo, kWarning };

  template <class... Args>
  void Info(fmt::format_string<Args...> format, Args&&... args) const {
    if (sink) sink(Level::kInfo, fmt::format(format, std::forward<Args>(args)...));
  }
  template <class... Args>
  void Warn(fmt::format_string<Args...> format, Args&&... args) const {
    if (sink) sink(Level::kWarning, fmt::format(format, std::forward<Args>(args)...));
  }

  std::function<void(Level, std::string_view)> sink = {};
};

std::string MessageOf(const absl::Status& status);

// Puts "place: " or "file:line: " before an error's message. OK stays OK.
absl::Status At(std::string_view place, const absl::Status& status);
absl::Status At(std::string_view file, size_t line, const absl::Status& status);

// Users' text made fit for a message: quoted, shortened, and escaped to one line of valid UTF-8.
std::string Quoted(std::string_view text);

// "1 column", "3 columns".
std::string Counted(size_t count, std::string_view noun);

}  // namespace chaintag

// NOLINTBEGIN(bugprone-macro-parentheses): some arguments are names or declarations.
#define CHAINTAG_JOIN_TOKENS(a, b) a##b
#define CHAINTAG_JOIN(a, b) CHAINTAG_JOIN_TOKENS(a, b)
#define CHAINTAG_TRY_THROUGH(holder, expression)                       \
  do {                                                                 \
    if (absl::Status holder = (expression); !holder.ok()) [[unlikely]] \
      return holder;                                                   \
  } while (false)
#define CHAINTAG_ASSIGN_THROUGH(holder, target, expression) \
  auto holder = (expression);                               \
  if (!holder.ok()) [[unlikely]]                            \
    return holder.status();                                 \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)

// Returns the error, if the expression is one.
#define CHAINTAG_TRY(expression) \
  CHAINTAG_TRY_THROUGH(CHAINTAG_JOIN(status_, __COUNTER__), expression)

// Assigns the value of a StatusOr, or returns its error.
#define CHAINTAG_ASSIGN(target, expression) \
  CHAINTAG_ASSIGN_THROUGH(CHAINTAG_JOIN(status_or_, __COUNTER__), target, expression)
