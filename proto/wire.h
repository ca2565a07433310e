// Reads requests, and writes and reads results, as they are on the wire, since generated messages
// would copy each token and label into a string of its own.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/core/model_info.h"
#include "model/core/options.h"

namespace chaintag {

// A TagRequest. Its sequences stay encoded, so that each is decoded by the thread that tags it, and
// fails by itself.
struct WireRequest {
  std::string_view model;
  std::string_view version;
  Options options;
  std::vector<std::string_view> sequences;
};

// Both give views of `message`, and overwrite their output.
absl::Status ReadWireRequest(std::string_view message, size_t max_sequences, WireRequest& request);
absl::Status ReadWireSequence(std::string_view message, size_t max_positions, Sequence& sequence,
                              std::string_view& id);

// The most memory that reading a TagRequest's sequences takes, with `at_once` of them being read.
size_t WireSequencesSize(std::string_view message, size_t at_once);

// Each appends fields of a TagResponse, which is whole once they are laid end to end.
void AppendWireResult(const Result& result, const ModelInfo& model, const Sequence& sequence,
                      std::string_view id, std::string& response);
void AppendWireOrigin(std::string_view model, std::string_view version, std::string_view checksum,
                      std::string& response);

// A TagResponse, as views of it.
struct WireResponse {
  std::string_view checksum;
  std::vector<std::string_view> results;
};

// They check that a result fits the model and the sequence, since it comes from another process.
absl::Status ReadWireResponse(std::string_view message, WireResponse& response);
absl::Status ReadWireResult(std::string_view message, const ModelInfo& model,
                            const Sequence& sequence, Result& result);

}  // namespace chaintag
