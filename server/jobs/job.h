#pragma once

#include <memory>
#include <string>

#include "model/corpus/record.h"
#include "server/models/served_model.h"

namespace chaintag {

// What a request says of itself.
struct JobHeader {
  std::string model;
  std::string version;
  Options options;
};

// About how large an encoding's replies are, in bytes.
struct ReplyFormat {
  size_t per_answer;  // Beside the name of its label.
  size_t per_token;   // Of raw text, beside the token itself.
  size_t copies;      // How many times over a reply is held while it is made.
};

// The translation of one request and its reply, in one API's encoding. The dispatcher calls these
// in order, on any thread, and Read and Write for different sequences at once.
class Job {
 public:
  virtual ~Job() = default;

  // For metrics and logs.
  virtual std::string_view api() const = 0;
  virtual ReplyFormat reply_format() const = 0;
  // The most memory that Decode, Split and the reading of sequences take, beside the request.
  virtual size_t DecodedSize(std::string_view request, const Settings& settings) const = 0;
  // The request outlives the job.
  virtual absl::Status Decode(std::string_view request, const Settings& settings,
                              JobHeader& header) = 0;
  // Returns the number of sequences.
  virtual absl::StatusOr<size_t> Split(const ServedModel& model) = 0;
  // A guess will do.
  virtual SequenceSize SizeOf(size_t index, const ServedModel& model) const = 0;
  // The record may be `scratch`, which holds what an earlier call left in it.
  virtual const Record& Read(size_t index, const ServedModel& model, Record& scratch) const = 0;
  // Keeps the result. Returns the bytes that it adds to the reply.
  virtual absl::StatusOr<size_t> Write(size_t index, const ServedModel& model,
                                       const Options& options, const Record& record,
                                       const Result& result) = 0;
  virtual std::string Encode(const ServedModel& model) = 0;
};

std::unique_ptr<Job> MakeProtoJob();
std::unique_ptr<Job> MakeJsonJob();
std::unique_ptr<Job> MakeInferJob();

// The protocol's binary extension to REST: a body is JSON of this size, and then raw tensors.
struct JsonSizes {
  std::optional<size_t> request;
  std::optional<size_t> reply;  // Set by the job.
};
// The names come from the request's path. `sizes` must outlive the job.
std::unique_ptr<Job> MakeJsonInferJob(std::string model, std::string version, JsonSizes& sizes);

// About as many as it splits into: a word with its space, or a character of Chinese.
inline size_t GuessPositions(size_t text_bytes) { return text_bytes / 3; }

// A parsed document takes several times its text, and more for each value.
size_t ParsedJsonSize(std::string_view json);

}  // namespace chaintag
