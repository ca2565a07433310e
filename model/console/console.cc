#include "model/console/console.h"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

namespace chaintag {
namespace {

constexpr std::string_view kEraseLine = "\r\x1B[K";

bool OnTerminal() { return isatty(STDERR_FILENO) != 0; }

// "warning: " and "error: ", and nothing before plain news.
class Severity final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    if (message.level > spdlog::level::info)
      fmt::format_to(std::back_inserter(out), "{}: ", spdlog::level::to_string_view(message.level));
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<Severity>();
  }
};

}  // namespace

void StartConsoleLog() {
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<Severity>('*').set_pattern(
      fmt::format("{}%*%v", OnTerminal() ? kEraseLine : ""));
  spdlog::set_default_logger(spdlog::stderr_logger_mt("console"));
  spdlog::set_formatter(std::move(formatter));
}

Log ConsoleLog() {
  return {[](Log::Level level, std::string_view message) {
    spdlog::log(level == Log::Level::kWarning ? spdlog::level::warn : spdlog::level::info, message);
  }};
}

int Finish(const absl::Status& status, int on_error) {
  if (status.ok()) return 0;
  spdlog::error(MessageOf(status));
  return on_error;
}

ProgressLine::~ProgressLine() {
  if (on_screen_) std::fputs(kEraseLine.data(), stderr);
}

void ProgressLine::Show(std::string_view text, bool is_milestone) {
  using std::chrono_literals::operator""ms;
  static const bool kOnTerminal = OnTerminal();
  if (Clock::now() - last_shown_ < (kOnTerminal ? 100ms : 10'000ms) &&
      (kOnTerminal || !is_milestone))
    return;
  last_shown_ = Clock::now();
  on_screen_ = kOnTerminal;
  if (kOnTerminal) {
    fmt::print(stderr, "{}{}", kEraseLine, text);
  } else {
    spdlog::info(text);
  }
}

}  // namespace chaintag
