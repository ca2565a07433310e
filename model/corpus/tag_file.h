// Tags a file, whether the tagger is in this process or behind a server.
#pragma once

#include <functional>
#include <span>

#include "model/core/options.h"
#include "model/corpus/data_file.h"

namespace chaintag {

struct Tagged {
  size_t count;            // At least 1.
  const ModelInfo* model;  // That answered. It must last as long as the job.
};

// Answers the first records of a batch, as many as it can at once: each that is a good sequence
// gets its result. An error ends the job.
using TagBatch = std::function<absl::StatusOr<Tagged>(std::span<const Record>, const Options&,
                                                      std::span<Result>)>;

enum class OutputFormat { kSame, kJsonl, kConllu };
template <>
struct EnumNames<OutputFormat> {
  static constexpr std::array kNames{"same", "jsonl", "conllu"};
};

// Whether they ask for answers that only JSON holds.
bool NeedsJson(const Options& options);

struct TagJob {
  const ModelInfo* model = nullptr;  // For which the files are read.
  Options options;
  std::function<bool(std::string_view)> has_feature;  // As a Purpose has it.
  // Results that the input's own format cannot hold are JSON.
  OutputFormat format = OutputFormat::kSame;
  bool with_input = false;           // Results say which tokens and lines they are for.
  std::optional<Format> promised;    // By the output's name. Any other is an error.
  std::vector<size_t> label_fields;  // For CoNLL-U from another format.
  std::vector<TagBatch> taggers;     // One for each thread.
  size_t batch_size = 1;             // The most sequences to give a tagger at once.
  // These are called in the order of the input, one at a time.
  std::function<absl::Status(std::string_view)> write;
  std::function<void(const absl::Status&)> report_bad_sequence;
  std::function<void(size_t sequences, size_t positions)> advance;
};

// A sequence that cannot be tagged is reported with its line, and keeps its place in the output.
absl::Status TagFile(DataFile& file, const TagJob& job, bool another_follows);

}  // namespace chaintag
