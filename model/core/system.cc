#include "model/core/system.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "model/core/text.h"

namespace chaintag {
namespace {

// The positive numbers that a file starts with. "max" and -1, which mean no limit, give none.
std::vector<double> NumbersIn(const std::string& path) {
  std::vector<double> numbers;
  std::ifstream file(path);
  for (double number = 0; file >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

// The folders of the process's own control group and of all above it, in version 2 and in version
// 1's tree for one controller. In a container, only the top may exist.
std::vector<std::string> ControlGroups(const std::string& root, const std::string& controller) {
  const std::string version2 = root + "/sys/fs/cgroup";
  const std::string version1 = version2 + "/" + controller;
  std::vector<std::string> folders{version2, version1};
  std::ifstream memberships(root + "/proc/self/cgroup");
  // Each line is NUMBER:CONTROLLERS:PATH.
  for (std::string line; std::getline(memberships, line);) {
    std::string_view rest = line;
    TakeUntil(rest, ':');
    const std::string controllers = fmt::format(",{},", TakeUntil(rest, ':'));
    const bool is_version2 = controllers == ",,";
    if (!is_version2 && !controllers.contains("," + controller + ",")) continue;
    for (std::filesystem::path group = rest; group.has_relative_path(); group = group.parent_path())
      folders.push_back((is_version2 ? version2 : version1) + group.string());
  }
  return folders;
}

}  // namespace

size_t AvailableCores(const std::string& root) {
  cpu_set_t allowed;
  size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : std::thread::hardware_concurrency();
  for (const std::string& group : ControlGroups(root, "cpu")) {
    // A quota and its period: in one file under version 2, in two under version 1.
    std::vector<double> quota;
    for (const char* name : {"/cpu.max", "/cpu.cfs_quota_us", "/cpu.cfs_period_us"}) {
      for (const double number : NumbersIn(group + name)) quota.push_back(number);
    }
    if (quota.size() >= 2)
      cores = std::min(cores, static_cast<size_t>(std::ceil(quota[0] / quota[1])));
  }
  return cores;
}

size_t TotalMemory(const std::string& root) {
  size_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const std::string& group : ControlGroups(root, "memory")) {
    // Past memory.high, a process is not killed but all but stopped.
    for (const char* name : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
      for (const double limit : NumbersIn(group + name))
        bytes = static_cast<size_t>(std::min(static_cast<double>(bytes), limit));
    }
  }
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min<size_t>(bytes, address_space.rlim_cur);
}

size_t ResidentMemory() {
  const std::vector<double> pages = NumbersIn("/proc/self/statm");
  return pages.size() < 2 ? 0 : static_cast<size_t>(pages[1]) * sysconf(_SC_PAGESIZE);
}

}  // namespace chaintag
