#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "model/core/status.h"

namespace chaintag {

// Runs a test once on each SIMD target that this build and this processor have.
class OnEachTarget : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

#define RUN_ON_EACH_TARGET(suite)                                          \
  INSTANTIATE_TEST_SUITE_P(                                                \
      Simd, suite, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()), \
      [](const auto& each) { return std::string(hwy::TargetName(each.param)); })

template <class T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

MATCHER_P(FailsWith, text, "") {
  *result_listener << arg;
  return !arg.ok() && MessageOf(arg).contains(text);
}

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  size_t Below(size_t count) { return engine_() % count; }
  bool Chance(double probability) { return std::bernoulli_distribution(probability)(engine_); }
  // A multiple of 1/64 within ±scale, so that sums of a few are exact in single precision too.
  double Score(double scale) {
    return std::round(64 * std::uniform_real_distribution(-scale, scale)(engine_)) / 64;
  }

 private:
  std::mt19937_64 engine_;
};

// Removed with the object.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("no temporary folder");
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }
  std::string Write(const std::string& name, std::string_view bytes) const {
    const std::filesystem::path file = std::filesystem::path(path_) / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << bytes;
    return file;
  }

 private:
  std::string path_ = testing::TempDir() + "chaintag-XXXXXX";
};

inline std::string ContentOf(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace chaintag
