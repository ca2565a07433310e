// Reads the JSON form of sequences and requests. docs/api.md describes it.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "model/core/limits.h"
#include "model/core/options.h"
#include "model/corpus/syntax.h"

namespace chaintag {

inline constexpr size_t kDefaultJsonDepth = 64;

// Nested keys are repeated in each feature's name under them. This bounds how far that can swell
// the input.
inline size_t MostNameBytes(size_t json_bytes) {
  return std::min(32 * json_bytes, 4 * json_bytes + (size_t{16} << 20));
}

// Fills a cleared record, which then owns its strings. Members that mean nothing here are kept to
// be echoed, as the id is.
absl::Status ReadJsonLine(std::string_view line, Record& record);

// The keys under which a file has these parts.
struct JsonKeys {
  std::string tokens = "tokens";
  std::string labels = "labels";
  std::string text = "text";
};
// From a file's first sequence. One that is not valid has the usual keys.
absl::StatusOr<JsonKeys> FindJsonKeys(std::string_view json, const DataOptions& options,
                                      const Purpose& purpose);

// Reads a sequence of a data file, which may be another tool's. With `placing`, text may have spans
// for labels, and what its tool has set aside is skipped.
absl::Status ReadJsonData(std::string_view json, const JsonKeys& keys,
                          const std::optional<Placing>& placing, Record& record);

struct JsonRequest {
  std::string model;
  std::string version;
  Options options;
  std::vector<Record> records;  // Each has its own status.
};

// An unknown member is an error here.
absl::Status ReadJsonRequest(std::string_view body, size_t max_depth, size_t max_sequences,
                             JsonRequest& request);

}  // namespace chaintag
