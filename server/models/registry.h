#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/models/file_stamp.h"
#include "server/models/served_model.h"
#include "server/observability/metrics.h"

namespace chaintag {

// Numbers with dots between them, such as 7 or 1.10. Empty if the text is not that.
using VersionNumber = std::vector<uint64_t>;
VersionNumber ParseVersion(std::string_view text);

struct ModelVersion {
  std::string name;
  std::string version;
  std::shared_ptr<const ServedModel> served;  // Null if no file of it has loaded.
  std::string error;                          // Why its present file has not.
  bool is_default = false;
};

// The models at one moment, by name and then newest first.
struct Catalog {
  std::vector<ModelVersion> versions;

  // An empty name means the only model, and an empty version its default.
  absl::StatusOr<std::shared_ptr<const ServedModel>> Find(std::string_view name,
                                                          std::string_view version) const;
  bool HasReadyModel() const;
};

// Keeps a catalog in step with a file or a folder. Readers never wait for a load.
class Registry {
 public:
  Registry(const Settings& settings, Budget& budget, Metrics& metrics);

  // The first Refresh. Fails if the path is missing, or is one file that does not load.
  absl::Status Start();
  // Loads what has changed, and tries again what has failed: all of it, or what is due. This and
  // the next are for one thread at a time.
  void Refresh(bool retry_failures);
  // Frees the replaced models that no call uses any more, so that no call has to. Returns whether
  // there were any.
  bool FreeRetired();

  // For any thread.
  std::shared_ptr<const Catalog> catalog() const {
    const std::lock_guard lock(mutex_);
    return catalog_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Tracked {
    ModelVersion state;
    FileStamp stamp;
    std::optional<Clock::time_point> gone_since;
    Clock::time_point retry_at;  // If it has an error.
  };
  using Key = std::pair<std::string, std::string>;  // Name and version.

  struct Listing {
    std::map<Key, std::string> files;
    // The folders that could not be listed, by model, and why. The whole folder's name is empty.
    std::map<std::string, std::string> failures;
  };

  Listing Scan() const;
  bool FreeIdlestTagger(Clock::duration least_idle) const;
  // Returns whether its state changed.
  bool Load(const std::string& path, Tracked& tracked);
  void Retire(std::shared_ptr<const ServedModel> model);
  void Publish();

  const Settings& settings_;
  Budget& budget_;
  Metrics& metrics_;
  std::map<std::string, std::string> logged_failures_;
  bool is_folder_ = false;
  std::map<Key, Tracked> tracked_;
  std::vector<std::shared_ptr<const ServedModel>> retired_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Catalog> catalog_ = std::make_shared<const Catalog>();
};

}  // namespace chaintag
