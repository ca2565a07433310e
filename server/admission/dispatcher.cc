#include "server/admission/dispatcher.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "server/admission/job_size.h"
#include "server/admission/reservation.h"
#include "server/observability/log.h"

namespace chaintag {
namespace {

using Clock = std::chrono::steady_clock;

// Estimated nanoseconds. Less than handing a call to another thread would take:
constexpr double kTrivialCost = 30e3;
// Short enough that those who wait behind it will not mind:
constexpr double kSliceCost = 1e6;
// One sequence that is too long to share a thread with the rest:
constexpr double kHeavyCost = 10e6;
constexpr double kPoolStep = 4;
constexpr size_t kPools = 7;
constexpr double kCostOfByte = 2;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

size_t PoolFor(double cost) {
  size_t pool = 0;
  while (pool + 1 < kPools && cost > kHeavyCost * std::pow(kPoolStep, pool)) ++pool;
  return pool;
}

}  // namespace

// One call on its way through. It deletes itself when it is done.
class Dispatcher::Run {
 public:
  Run(Dispatcher& dispatcher, Call call)
      : dispatcher_(dispatcher),
        settings_(dispatcher.settings_),
        call_(std::move(call)),
        reservation_(*call_.lease) {}

  void Start() {
    dispatcher_.metrics_.CountQueueLength(dispatcher_.queued_calls_);
    reservation_.parts().request = call_.request.size();
    const double cost = kCostOfByte * static_cast<double>(call_.request.size());
    if (cost <= kSliceCost / 4) return ReserveForDecoding();
    if (!Enqueue(PoolFor(cost))) return Finish();
    Pool().Submit([this] { ReserveForDecoding(); });
  }

 private:
  // Keeps the first error.
  template <class Step>
  void Attempt(const Step& step) {
    if (failed_) return;
    absl::Status status;
    try {
      status = call_.stop.stop_requested() ? absl::CancelledError("the caller gave up") : step();
    } catch (const std::bad_alloc&) {
      status = Overloaded("it is out of memory");
    }
    if (!status.ok() && !failed_.exchange(true)) status_ = std::move(status);
  }

  // Goes on to `next` once the lease holds what the reservation's parts add up to.
  void Reserve(void (Run::*next)()) {
    const Need need = reservation_.parts().Total();
    absl::Status claimed = call_.lease->ClaimInTurn(need);
    if (claimed.ok()) return (this->*next)();
    if (!absl::IsResourceExhausted(claimed)) Attempt([&] { return claimed; });
    if (failed_ || !Enqueue(pool_)) return Finish();
    SetLight(false);
    dispatcher_.waiting_room_.Add(
        {call_.lease, need, call_.stop, [this, next](const absl::Status& status) {
           Attempt([&] { return status; });
           if (failed_ || !Enqueue(pool_)) return Finish();
           Pool().Submit([this, next] { (this->*next)(); });
         }});
  }

  void ReserveForDecoding() {
    reservation_.parts().decoded = call_.job->DecodedSize(call_.request, settings_);
    Reserve(&Run::Plan);
  }

  absl::Status Open() {
    CHAINTAG_TRY(call_.job->Decode(call_.request, settings_, header_));
    CHAINTAG_ASSIGN(model_, dispatcher_.registry_.catalog()->Find(header_.model, header_.version));
    // Smaller batches would not mend these, so none of them counts as too large.
    if (const absl::Status fit = CheckOptions(header_.options, model_->info(), model_->limits());
        !fit.ok())
      return absl::InvalidArgumentError(fit.message());
    CHAINTAG_ASSIGN(count_, call_.job->Split(*model_));
    return absl::OkStatus();
  }

  void Plan() {
    Attempt([this] { return Open(); });
    if (failed_) return Finish();
    size_ = JobSize::Of(*call_.job, count_, *model_, header_.options);
    const Need most = dispatcher_.budget_.LargestEstimate();
    lanes_ = std::max<size_t>(
        1, std::min({settings_.threads, count_,
                     static_cast<size_t>(std::min(size_.nanoseconds / kSliceCost, 1e6)),
                     most.memory / 2 / (size_.scratch_bytes + 1)}));
    Reservation::Parts& parts = reservation_.parts();
    const size_t caution = dispatcher_.budget_.CautionAt(arrived_);
    parts.scratch = caution * lanes_ * size_.scratch_bytes;
    parts.reply = std::min(caution * size_.reply_bytes, settings_.max_reply_bytes);
    parts.reply_copies = call_.job->reply_format().copies;
    parts.CutEstimatesTo(most);
    Reserve(&Run::Tag);
  }

  void Tag() {
    if (!queued_ && TagsInPlace(size_.nanoseconds)) return Finish();
    if (!Enqueue(PoolFor(size_.longest_nanoseconds))) return Finish();
    ThreadPool& pool = Pool();
    for (size_t lane = lanes_; lane > 0; --lane) pool.Submit([this] { Continue(); });
  }

  // Tags a short call on its transport's thread, unless that is resting. It must rest, since calls
  // wait unseen in its sockets, if only to be refused: for half of its time, which lets the pool
  // use other cores. With one thread there are none, and handing a call over only costs, so it
  // rests far less.
  bool TagsInPlace(double cost) {
    constexpr std::chrono::milliseconds kLongestAlone{10};
    constexpr size_t kMostOvertakenAlone = 4;
    thread_local Clock::time_point rested_at;
    thread_local Clock::duration worked{};
    const bool alone = settings_.threads == 1;
    if (dispatcher_.queued_light_calls_ > (alone ? kMostOvertakenAlone : 0) ||
        cost > (arrived_ >= rested_at ? kSliceCost : kTrivialCost))
      return false;
    TagSlice(INFINITY);
    if (cost <= kTrivialCost) return true;
    const Clock::time_point now = Clock::now();
    worked += now - arrived_;
    if (!alone || worked > kLongestAlone)
      rested_at = now + std::exchange(worked, {}) / (alone ? 20 : 1);
    return true;
  }

  // Takes a place in the queue if it has none, and chooses the pool.
  bool Enqueue(size_t pool) {
    if (!std::exchange(queued_, true) && dispatcher_.queued_calls_++ >= settings_.max_queue) {
      Attempt([] { return Overloaded("its queue is full"); });
    }
    pool_ = pool;
    SetLight(pool == 0);
    return !failed_;
  }

  void SetLight(bool light) {
    if (std::exchange(light_, light) != light) dispatcher_.queued_light_calls_ += light ? 1 : -1;
  }

  ThreadPool& Pool() { return dispatcher_.pools_[pool_]; }

  // After each slice it goes to the back of the queue, so that a huge call starves no small one.
  void Continue() {
    if (TagSlice(kSliceCost)) return Pool().Submit([this] { Continue(); });
    if (--lanes_ == 0) Finish();
  }

  // A tagger on loan for one slice. What it takes beyond what it came with is the call's.
  struct Loan {
    std::unique_ptr<MeteredTagger> tagger;
    size_t covered = tagger->meter.bytes;
    absl::Status refusal = {};
  };

  bool Cover(size_t bytes, Loan& loan) {
    if (bytes <= loan.covered) return true;
    loan.refusal = reservation_.UseScratch(bytes - loan.covered);
    if (loan.refusal.ok()) loan.covered = bytes;
    return loan.refusal.ok();
  }

  struct Taken {
    size_t first;
    size_t count;
    size_t positions;
  };

  // The next sequences that no other thread has.
  Taken TakeBatch() {
    Taken taken{next_, 0, 0};
    do {
      taken.count = taken.positions = 0;
      while (taken.first + taken.count < count_ && taken.count < kSequencesInBatch) {
        const size_t more = call_.job->SizeOf(taken.first + taken.count, *model_).positions;
        if (taken.count != 0 && taken.positions + more > size_.positions_in_batch) break;
        ++taken.count;
        taken.positions += more;
      }
    } while (!next_.compare_exchange_weak(taken.first, taken.first + taken.count));
    return taken;
  }

  // Returns whether sequences may be left.
  bool TagSlice(double budget) {
    ModelMetrics& metrics = model_->metrics();
    if (!started_.exchange(true)) metrics.CountWait(SecondsSince(arrived_));
    Loan loan{model_->BorrowTagger()};
    const size_t came_with = loan.covered;
    loan.tagger->meter.allows = [this, &loan](size_t bytes) { return Cover(bytes, loan); };
    const double cost_of_position = model_->cost().NanosecondsPerPosition(header_.options);
    Tallies tallies;
    while (budget > 0 && !failed_) {
      const auto [first, count, positions] = TakeBatch();
      if (count == 0) break;
      Attempt([&, first = first, count = count] { return Answer(first, count, loan, tallies); });
      budget -= kNanosecondsPerSequence * static_cast<double>(count) +
                cost_of_position * static_cast<double>(positions);
    }
    model_->ReturnTagger(std::move(loan.tagger));
    reservation_.ReturnScratch(loan.covered - came_with);
    metrics.Add(tallies);
    positions_ += tallies.positions;
    return !failed_ && next_ < count_;
  }

  // Below this, a reply is within what the budget sets aside for each thread.
  static constexpr size_t kSmallReply = size_t{64} << 10;

  // These two return an error that is the whole call's.
  absl::Status Answer(size_t first, size_t count, Loan& loan, Tallies& tallies) {
    thread_local std::array<Record, kSequencesInBatch> scratch;
    thread_local std::array<Result, kSequencesInBatch> results;
    std::array<const Record*, kSequencesInBatch> records{};
    std::array<const Sequence*, kSequencesInBatch> sequences{};
    for (size_t i = 0; i < count; ++i) {
      records[i] = &call_.job->Read(first + i, *model_, scratch[i]);
      if (records[i]->status.ok()) sequences[i] = &records[i]->sequence;
    }
    loan.tagger->tagger.TagEach(std::span(sequences).first(count), header_.options, results,
                                call_.stop);
    absl::Status fate;
    for (size_t i = 0; i < count; ++i) {
      if (sequences[i] == nullptr) results[i].Fail(records[i]->status);
      const absl::StatusOr<size_t> bytes =
          fate.ok() ? Write(first + i, *records[i], results[i], loan, tallies) : fate;
      fate.Update(bytes.status());
      // No meter knows of these, so they are kept only while they are small.
      constexpr size_t kMostBytesKept = size_t{16} << 10;
      if (!fate.ok() || !results[i].status.ok() || *bytes > kMostBytesKept) results[i] = Result();
      if (call_.job->SizeOf(first + i, *model_).bytes > kMostBytesKept || results[i].labels.empty())
        scratch[i] = Record();
    }
    return fate;
  }

  absl::StatusOr<size_t> Write(size_t index, const Record& record, const Result& result,
                               const Loan& loan, Tallies& tallies) {
    ++tallies.sequences;
    tallies.failed_sequences += result.status.ok() ? 0 : 1;
    tallies.positions += result.labels.size();
    tallies.AddConfidence(result.confidence);
    model_->metrics().CountSequence(result.labels.size());
    if (absl::IsResourceExhausted(result.status))
      return loan.refusal.ok() ? Overloaded("it is out of memory") : loan.refusal;
    if (absl::IsCancelled(result.status)) return result.status;
    const size_t most = EncodedSize(result, record.sequence.text.value_or("").size(),
                                    call_.job->reply_format(), *model_);
    if (most > kSmallReply) CHAINTAG_TRY(reservation_.CoverReply(reply_bytes_ + most));
    CHAINTAG_ASSIGN(const size_t bytes,
                    call_.job->Write(index, *model_, header_.options, record, result));
    const size_t total = reply_bytes_ += bytes;
    CHAINTAG_TRY(CheckReplySize(total));
    if (total > kSmallReply) CHAINTAG_TRY(reservation_.CoverReply(total));
    return bytes;
  }

  absl::Status CheckReplySize(size_t bytes) const {
    if (bytes <= settings_.max_reply_bytes) return absl::OkStatus();
    return TooLarge(
        "the reply would be past the limit of {} bytes; send smaller batches, or set a threshold "
        "or a top k",
        settings_.max_reply_bytes);
  }

  void Finish() {
    std::string reply;
    Attempt([&] {
      reply = call_.job->Encode(*model_);
      return CheckReplySize(reply.size());
    });
    SetLight(false);
    const double seconds = SecondsSince(arrived_);
    (model_ ? model_->metrics() : dispatcher_.metrics_.unknown_model())
        .CountCall(status_.code(), seconds);
    LogCall({call_.request_id, call_.job->api(), model_ ? std::string_view(model_->name()) : "",
             status_.code(), count_, positions_, seconds});
    call_.job.reset();
    call_.lease->Hold(failed_ ? 0 : reply.size());
    if (queued_) --dispatcher_.queued_calls_;
    const auto done = std::move(call_.done);
    absl::StatusOr<std::string> outcome =
        failed_ ? absl::StatusOr<std::string>(status_) : std::move(reply);
    delete this;
    done(std::move(outcome));
  }

  Dispatcher& dispatcher_;
  const Settings& settings_;
  Call call_;
  Reservation reservation_;
  const Clock::time_point arrived_ = Clock::now();
  JobHeader header_;
  std::shared_ptr<const ServedModel> model_;
  size_t count_ = 0;
  JobSize size_;
  size_t pool_ = 0;
  bool queued_ = false;
  bool light_ = false;

  std::atomic<bool> started_ = false;
  std::atomic<size_t> lanes_ = 0;  // Tasks that are taking its sequences.
  std::atomic<size_t> next_ = 0;
  std::atomic<size_t> positions_ = 0;
  std::atomic<size_t> reply_bytes_ = 0;
  std::atomic<bool> failed_ = false;
  absl::Status status_;
};

Dispatcher::Dispatcher(const Settings& settings, const Registry& registry, Budget& budget,
                       Metrics& metrics)
    : settings_(settings),
      registry_(registry),
      budget_(budget),
      metrics_(metrics),
      waiting_room_(budget, settings.io_timeout) {
  for (size_t pool = 0; pool < kPools; ++pool) pools_.emplace_back(settings.threads);
}

void Dispatcher::Submit(Call call) { (new Run(*this, std::move(call)))->Start(); }

void Dispatcher::CountRefusal(std::string_view api, std::string_view request_id,
                              const absl::Status& status) {
  metrics_.unknown_model().CountCall(status.code(), 0);
  LogCall({request_id, api, "", status.code(), 0, 0, 0});
}

}  // namespace chaintag
