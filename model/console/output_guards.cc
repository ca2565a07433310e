#include "model/console/output_guards.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <filesystem>

#include "model/corpus/format_choice.h"

namespace chaintag {

void RemoveOnInterrupt(const std::string& path) {
  static std::array<char, PATH_MAX> unfinished{};
  path.copy(unfinished.data(), unfinished.size() - 1);
  struct sigaction action{};
  action.sa_flags = SA_RESETHAND;
  action.sa_handler = [](int signal) {
    unlink(unfinished.data());
    raise(signal);
  };
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

absl::Status CheckNotAnInput(const std::string& output, std::span<const std::string> inputs) {
  std::error_code missing;
  const auto is_output = [&](const std::string& path) {
    return std::filesystem::equivalent(output, path == "-" ? "/dev/stdin" : path, missing);
  };
  for (const std::string& input : inputs) {
    // Either of brat's two files stands for both.
    const std::string spans = BratPath(input, ".ann");
    if (is_output(input) || is_output(spans) ||
        (std::filesystem::exists(spans, missing) && is_output(BratPath(input, ".txt")))) {
      return Invalid("{}: it is also an input, which writing it would destroy. Name another file",
                     output);
    }
  }
  return absl::OkStatus();
}

}  // namespace chaintag
