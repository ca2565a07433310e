// Estimates of what a decoded call will take, from which it is admitted and given its threads.
#pragma once

#include "server/jobs/job.h"

namespace chaintag {

struct JobSize {
  static JobSize Of(const Job& job, size_t sequences, const ServedModel& model,
                    const Options& options);

  double nanoseconds = 0;
  double longest_nanoseconds = 0;  // Of one sequence.
  size_t scratch_bytes = 0;        // Of one thread.
  size_t reply_bytes = 0;
  size_t positions_in_batch = 0;  // Up to which its sequences are tagged together.
};

inline constexpr double kNanosecondsPerSequence = 1e3;

// About the bytes that a result takes in a reply. `text_bytes` are those of its raw text.
size_t EncodedSize(const Result& result, size_t text_bytes, const ReplyFormat& format,
                   const ServedModel& model);

}  // namespace chaintag
