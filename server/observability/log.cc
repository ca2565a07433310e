#include "server/observability/log.h"

#include <absl/strings/ascii.h>
#include <fmt/chrono.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <random>

#include "model/core/text.h"
#include "model/corpus/json_writer.h"

namespace chaintag {
namespace {

std::atomic<bool> json_log = false;
// Its messages are ready-made fields.
std::shared_ptr<spdlog::logger> call_log;

class LineFormatter final : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& message, spdlog::memory_buf_t& out) override {
    const auto milliseconds =
        std::chrono::duration_cast<std::chrono::milliseconds>(message.time.time_since_epoch())
            .count();
    const std::string time =
        fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(milliseconds / 1000), milliseconds % 1000);
    const auto level = spdlog::level::to_string_view(message.level);
    std::string text(message.payload.data(), message.payload.size());
    if (message.logger_name.size() == 0) {
      const std::string escaped = EscapeBytes(text);
      text = json_log ? R"("message":)" : escaped;
      if (json_log) AppendJsonString(escaped, text);
    }
    if (json_log) {
      fmt::format_to(std::back_inserter(out), "{{\"time\":\"{}\",\"level\":\"{}\",{}}}\n", time,
                     level, text);
    } else {
      fmt::format_to(std::back_inserter(out), "{} {} {}\n", time, level, text);
    }
  }
  std::unique_ptr<formatter> clone() const override { return std::make_unique<LineFormatter>(); }
};

bool HasRoomForFailure() {
  constexpr int kPerSecond = 20;
  static std::atomic<time_t> second = 0;
  static std::atomic<int> count = 0;
  const time_t now = time(nullptr);
  if (second.exchange(now) != now) count = 0;
  return ++count <= kPerSecond;
}

}  // namespace

void StartServerLog(const Settings& settings) {
  json_log = settings.log_format == "json";
  const auto sink = std::make_shared<spdlog::sinks::stderr_sink_mt>();
  sink->set_formatter(std::make_unique<LineFormatter>());
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("", sink));
  spdlog::set_level(spdlog::level::from_str(settings.log_level));
  call_log = spdlog::default_logger()->clone("call");
}

std::string RequestIdFrom(std::string_view supplied) {
  constexpr size_t kLongest = 64;
  const auto is_plain = [](char byte) {
    return absl::ascii_isalnum(byte) || byte == '-' || byte == '_' || byte == '.';
  };
  if (!supplied.empty() && supplied.size() <= kLongest &&
      std::all_of(supplied.begin(), supplied.end(), is_plain))
    return std::string(supplied);
  static std::atomic<uint64_t> next = uint64_t{std::random_device()()} << 24;
  std::array<char, 16> digits;
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), next++, 16).ptr};
}

void LogCall(const CallRecord& call) {
  if (!call_log) return;
  const bool failed = call.code != absl::StatusCode::kOk;
  if (!call_log->should_log(spdlog::level::debug) && !(failed && HasRoomForFailure())) return;
  std::string model;
  AppendJsonString(call.model, model);
  const auto level = failed ? spdlog::level::info : spdlog::level::debug;
  const std::string status = absl::StatusCodeToString(call.code);
  if (json_log) {
    call_log->log(
        level,
        R"("message":"call","request_id":"{}","api":"{}","model":{},"status":"{}","sequences":{},"positions":{},"seconds":{:.6f})",
        call.request_id, call.api, model, status, call.sequences, call.positions, call.seconds);
  } else {
    call_log->log(
        level,
        "call request_id={} api={} model={} status={} sequences={} positions={} seconds={:.6f}",
        call.request_id, call.api, model, status, call.sequences, call.positions, call.seconds);
  }
}

}  // namespace chaintag
