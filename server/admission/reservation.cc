#include "server/admission/reservation.h"

namespace chaintag {

void Reservation::Parts::CutEstimatesTo(Need most) {
  reply = std::min(reply, most.in_flight - std::min(most.in_flight, request));
  const size_t room = most.memory - std::min(most.memory, request + decoded);
  const size_t wanted = scratch + reply * reply_copies;
  if (wanted <= room) return;
  const double share = static_cast<double>(room) / static_cast<double>(wanted);
  for (size_t* part : {&scratch, &reply})
    *part = static_cast<size_t>(share * static_cast<double>(*part));
}

absl::Status Reservation::UseScratch(size_t more) {
  absl::Status status = Cover(&Parts::scratch, scratch_used_ += more);
  if (!status.ok()) scratch_used_ -= more;
  return status;
}

absl::Status Reservation::CoverReply(size_t total) { return Cover(&Parts::reply, total); }

absl::Status Reservation::Cover(size_t Parts::* part, size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (part == &Parts::reply) reply_used_ = std::max(reply_used_, bytes);
  if (bytes <= parts_.*part) return absl::OkStatus();
  Parts wanted = parts_;
  wanted.*part = bytes;
  if (!lease_.Claim(wanted.Total()).ok()) {
    // The other estimate may have had room to spare.
    wanted.scratch = scratch_used_;
    wanted.reply = reply_used_;
    absl::Status claimed = lease_.Claim(wanted.Total());
    if (absl::IsResourceExhausted(claimed)) lease_.budget().NoteShortfall();
    if (!claimed.ok()) return claimed;
  }
  parts_ = wanted;
  return absl::OkStatus();
}

}  // namespace chaintag
