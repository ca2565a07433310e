#pragma once

#include <sys/stat.h>

#include <array>
#include <chrono>
#include <optional>
#include <string>

namespace chaintag {

// Notices when a path comes to hold other bytes: by a write, a rename or a swapped link.
class FileStamp {
 public:
  // Whether it may have changed since the last call. Call it before reading the file.
  bool Changed(const std::string& path) {
    struct stat facts{};
    stat(path.c_str(), &facts);
    const auto changed_at = std::chrono::seconds(facts.st_ctim.tv_sec) +
                            std::chrono::nanoseconds(facts.st_ctim.tv_nsec);
    const Stamp now{static_cast<int64_t>(facts.st_dev), static_cast<int64_t>(facts.st_ino),
                    facts.st_size, changed_at.count()};
    const bool changed = last_ != now;
    // File times are coarse, so a file that was only just written may be written again unnoticed.
    const bool is_fresh = std::chrono::abs(std::chrono::system_clock::now().time_since_epoch() -
                                           changed_at) < std::chrono::milliseconds(20);
    last_ = is_fresh ? std::nullopt : std::optional(now);
    return changed;
  }

  void Forget() { last_.reset(); }

 private:
  using Stamp = std::array<int64_t, 4>;

  std::optional<Stamp> last_;
};

}  // namespace chaintag
