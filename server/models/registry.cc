#include "server/models/registry.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <filesystem>
#include <functional>

#include "model/core/text.h"

namespace chaintag {
namespace {

namespace fs = std::filesystem;

// That of NAME.ctag, which any numbered version replaces as the default.
constexpr const char* kUnnumbered = "0";

// Hidden entries are skipped: editors' and copiers' partial files, and Kubernetes' ..data.
std::vector<fs::path> VisibleEntries(const fs::path& folder, std::error_code& error) {
  std::vector<fs::path> paths;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with('.')) paths.push_back(entry->path());
  }
  return paths;
}

// What cannot be looked at is not thereby gone.
bool MayBe(fs::file_type type, const fs::path& path) {
  std::error_code error;
  const fs::file_type found = fs::status(path, error).type();
  return found == type || found == fs::file_type::none;
}

bool MayBeModelFile(const fs::path& path) {
  return path.extension() == ".ctag" && MayBe(fs::file_type::regular, path);
}

}  // namespace

VersionNumber ParseVersion(std::string_view text) {
  VersionNumber number;
  constexpr size_t kLongest = 100;
  if (text.size() > kLongest) return {};
  while (!text.empty()) {
    const std::optional<uint64_t> part = ParseNumber<uint64_t>(TakeUntil(text, '.'));
    if (!part) return {};
    number.push_back(*part);
  }
  return number;
}

bool Catalog::HasReadyModel() const {
  return std::any_of(versions.begin(), versions.end(),
                     [](const ModelVersion& each) { return each.is_default; });
}

absl::StatusOr<std::shared_ptr<const ServedModel>> Catalog::Find(std::string_view name,
                                                                 std::string_view version) const {
  const auto names = [this] {
    std::vector<std::string> quoted;
    for (const ModelVersion& each : versions) {
      if (each.is_default) quoted.push_back(Quoted(each.name));
    }
    return fmt::format("{}", fmt::join(quoted, ", "));
  };
  if (!HasReadyModel()) return absl::UnavailableError("no model is loaded yet");
  if (name.empty()) {
    const auto is_default = std::mem_fn(&ModelVersion::is_default);
    if (std::count_if(versions.begin(), versions.end(), is_default) > 1)
      return Invalid("name a model; the server has {}", names());
    name = std::find_if(versions.begin(), versions.end(), is_default)->name;
  }
  bool has_name = false;
  for (const ModelVersion& each : versions) {
    if (each.name != name || !each.served) continue;
    has_name = true;
    if (version.empty() || ParseVersion(version) == ParseVersion(each.version)) return each.served;
  }
  return absl::NotFoundError(
      has_name
          ? fmt::format("no version {} of the model {} is loaded", Quoted(version), Quoted(name))
          : fmt::format("no model {} is loaded; the server has {}", Quoted(name), names()));
}

Registry::Registry(const Settings& settings, Budget& budget, Metrics& metrics)
    : settings_(settings), budget_(budget), metrics_(metrics) {
  budget.ReclaimWith([this](Clock::duration idle) { return FreeIdlestTagger(idle); });
}

bool Registry::FreeIdlestTagger(Clock::duration least_idle) const {
  const std::shared_ptr<const Catalog> now = catalog();
  const ServedModel* idlest = nullptr;
  Clock::time_point earliest = Clock::now() - least_idle;
  for (const ModelVersion& each : now->versions) {
    const auto since = each.served ? each.served->IdleSince() : std::nullopt;
    if (!since || *since >= earliest) continue;
    earliest = *since;
    idlest = each.served.get();
  }
  if (idlest != nullptr) idlest->FreeIdleTagger();
  return idlest != nullptr;
}

absl::Status Registry::Start() {
  std::error_code error;
  is_folder_ = fs::is_directory(settings_.models, error);
  if (error) return Invalid("{}: cannot open: {}", settings_.models, error.message());
  Refresh(false);
  if (catalog_->HasReadyModel()) return absl::OkStatus();
  if (!is_folder_) return Invalid("{}: there is no model to serve", settings_.models);
  spdlog::warn(
      "{}: no model has loaded, so the server is not ready. It takes NAME.ctag and "
      "NAME/VERSION.ctag",
      settings_.models);
  return absl::OkStatus();
}

Registry::Listing Registry::Scan() const {
  Listing listing;
  const auto add = [&](const fs::path& name, const fs::path& version, const fs::path& path) {
    listing.files[{EscapeBytes(name.string()), EscapeBytes(version.string())}] = path;
  };
  const auto list = [&](const fs::path& name, const fs::path& folder) {
    std::error_code error;
    std::vector<fs::path> entries = VisibleEntries(folder, error);
    if (error) {
      listing.failures[EscapeBytes(name.string())] =
          fmt::format("{}: cannot list: {}", EscapeBytes(folder.string()), error.message());
    }
    return entries;
  };
  const fs::path root = settings_.models;
  if (!is_folder_) {
    if (MayBe(fs::file_type::regular, root)) add(root.stem(), kUnnumbered, root);
    return listing;
  }
  for (const fs::path& entry : list("", root)) {
    if (MayBeModelFile(entry)) add(entry.stem(), kUnnumbered, entry);
    if (!MayBe(fs::file_type::directory, entry) || entry.filename() == "lost+found") continue;
    for (const fs::path& inner : list(entry.filename(), entry)) {
      if (MayBeModelFile(inner)) add(entry.filename(), inner.stem(), inner);
    }
  }
  return listing;
}

bool Registry::Load(const std::string& path, Tracked& tracked) {
  ModelVersion& state = tracked.state;
  ModelMetrics& metrics = metrics_.ForModel(state.name);
  const Clock::time_point start = Clock::now();
  auto loaded =
      ParseVersion(state.version).empty()
          ? Invalid("{}: a version must be a number, as in NAME/3.ctag", path)
          : ServedModel::Load(path, state.name, state.version, settings_, budget_, metrics);
  if (!loaded.ok()) {
    // The cause may pass with no change to the file. Trying takes a small share of the time.
    constexpr int kRestPerEffort = 100;
    constexpr Clock::duration kLongestRest = std::chrono::minutes(1);
    tracked.retry_at = start + std::min(kRestPerEffort * (Clock::now() - start), kLongestRest);
    // Clients see this, so it does not say where the server keeps its files.
    std::string error = MessageOf(loaded.status());
    if (error.starts_with(path + ": ")) error.erase(0, path.size() + 2);
    if (error == state.error) return false;
    state.error = error;
    metrics.CountLoad(false);
    spdlog::error("{}: {}{}", path, error,
                  state.served ? ". The copy loaded earlier goes on serving" : "");
    return true;
  }
  std::shared_ptr<const ServedModel> served = *std::move(loaded);
  const bool had_error = !std::exchange(state.error, {}).empty();
  if (state.served && state.served->checksum() == served->checksum()) return had_error;
  metrics.CountLoad(true);
  spdlog::info("loaded {} version {}, checksum {}: {}; it expects {}", state.name, state.version,
               served->checksum(), Counted(served->info().labels.size(), "label"),
               served->info().input.Describe());
  Retire(std::exchange(state.served, std::move(served)));
  state.served->SetInService(true);
  return true;
}

void Registry::Refresh(bool retry_failures) {
  const auto [files, failures] = Scan();
  for (const auto& [name, failure] : failures) {
    if (!logged_failures_.contains(name))
      spdlog::error("{}. What was loaded from it goes on serving", failure);
  }
  logged_failures_ = failures;
  for (const auto& [key, path] : files) {
    Tracked& tracked = tracked_[key];
    std::tie(tracked.state.name, tracked.state.version) = key;
    tracked.gone_since.reset();
    if (!tracked.state.error.empty() && (retry_failures || Clock::now() >= tracked.retry_at))
      tracked.stamp.Forget();
    if (tracked.stamp.Changed(path) && Load(path, tracked)) Publish();
  }
  for (auto entry = tracked_.begin(); entry != tracked_.end();) {
    auto& [key, tracked] = *entry;
    if (!files.contains(key) && !tracked.gone_since) tracked.gone_since = Clock::now();
    if (failures.contains("") || failures.contains(key.first)) tracked.gone_since.reset();
    const std::chrono::duration<double> delay(tracked.state.served ? settings_.unload_delay : 0);
    if (!tracked.gone_since || Clock::now() - *tracked.gone_since < delay) {
      ++entry;
      continue;
    }
    if (tracked.state.served)
      spdlog::info("unloaded {} version {}, whose file is gone", key.first, key.second);
    Retire(tracked.state.served);
    entry = tracked_.erase(entry);
    Publish();
  }
}

void Registry::Retire(std::shared_ptr<const ServedModel> model) {
  if (!model) return;
  model->SetInService(false);
  retired_.push_back(std::move(model));
}

bool Registry::FreeRetired() {
  return std::erase_if(retired_, [](const auto& model) { return model.use_count() <= 1; }) != 0;
}

void Registry::Publish() {
  auto next = std::make_shared<Catalog>();
  std::vector<ModelVersion>& versions = next->versions;
  for (const auto& [key, tracked] : tracked_) versions.push_back(tracked.state);
  std::stable_sort(versions.begin(), versions.end(),
                   [](const ModelVersion& a, const ModelVersion& b) {
                     return a.name != b.name ? a.name < b.name
                                             : ParseVersion(a.version) > ParseVersion(b.version);
                   });
  std::map<std::string, std::pair<size_t, size_t>> counts;  // Ready, and failing.
  for (const ModelVersion& old : catalog_->versions) counts[old.name] = {};
  for (ModelVersion& each : versions) {
    auto& [ready, failing] = counts[each.name];
    each.is_default = each.served && ready++ == 0;
    failing += each.error.empty() ? 0 : 1;
  }
  for (const auto& [name, count] : counts)
    metrics_.ForModel(name).SetVersions(count.first, count.second);
  const std::lock_guard lock(mutex_);
  catalog_ = std::move(next);
}

}  // namespace chaintag
