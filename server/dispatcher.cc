#include "server/dispatcher.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "server/log.h"

namespace chaintag {
namespace {

using Clock = std::chrono::steady_clock;

// Estimated nanoseconds. Less than handing a call to another thread would take:
constexpr double kTrivialCost = 30e3;
// Short enough that those who wait behind it will not mind:
constexpr double kSliceCost = 1e6;
// One sequence that is too long to share a thread with the rest:
constexpr double kHeavyCost = 10e6;
constexpr double kCostOfSequence = 1e3;
constexpr double kCostOfByte = 2;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

absl::Status Overloaded(std::string_view what) {
  return absl::ResourceExhaustedError(
      fmt::format("the server is overloaded ({}); try again shortly", what));
}

}  // namespace

absl::Status ByteLease::Claim(size_t bytes) {
  const size_t before = held_;
  Hold(bytes);
  if (const size_t total = total_; total <= limit_ || total == bytes) return absl::OkStatus();
  Hold(before);
  return Overloaded("too many bytes are in flight");
}

// One call on its way through. It deletes itself when it is done.
class Dispatcher::Run {
 public:
  Run(Dispatcher& dispatcher, Call call)
      : dispatcher_(dispatcher), settings_(dispatcher.settings_), call_(std::move(call)) {}

  void Start() {
    dispatcher_.metrics_.CountQueueLength(dispatcher_.queued_calls_);
    Attempt([this] { return call_.lease->Claim(call_.request.size()); });
    const double cost = kCostOfByte * static_cast<double>(call_.request.size());
    if (failed_ || cost <= kSliceCost / 4) return Plan();
    if (!Enqueue(cost > kHeavyCost)) return Finish();
    Pool().Submit([this] { Plan(); });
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

  absl::Status Open() {
    CHAINTAG_TRY(call_.job->Decode(call_.request, settings_, header_));
    CHAINTAG_ASSIGN(model_, dispatcher_.registry_.catalog()->Find(header_.model, header_.version));
    // Smaller batches would not mend these, so none of them counts as too large.
    if (const absl::Status fit = CheckOptions(header_.options, model_->info(), model_->limits());
        !fit.ok())
      return absl::InvalidArgumentError(fit.message());
    CHAINTAG_ASSIGN(count_, call_.job->Split(*model_));
    cost_of_position_ = model_->NanosecondsPerPosition(header_.options);
    return absl::OkStatus();
  }

  double CostOf(size_t index) const {
    return kCostOfSequence +
           cost_of_position_ * static_cast<double>(call_.job->PositionsOf(index, *model_));
  }

  void Plan() {
    Attempt([this] { return Open(); });
    if (failed_) return Finish();
    double total = 0;
    double largest = 0;
    for (size_t index = 0; index < count_; ++index) {
      const double cost = CostOf(index);
      total += cost;
      largest = std::max(largest, cost);
    }
    if (!queued_ && TagsInPlace(total)) return Finish();
    if (!Enqueue(largest > kHeavyCost)) return Finish();
    const size_t lanes =
        std::max<size_t>(1, std::min({settings_.threads, count_,
                                      static_cast<size_t>(std::min(total / kSliceCost, 1e6))}));
    lanes_ = lanes;
    ThreadPool& pool = Pool();
    for (size_t lane = 0; lane < lanes; ++lane) pool.Submit([this] { Continue(); });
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
  bool Enqueue(bool heavy) {
    if (!std::exchange(queued_, true) && dispatcher_.queued_calls_++ >= settings_.max_queue) {
      Attempt([] { return Overloaded("its queue is full"); });
    }
    SetLight(!heavy);
    return !failed_;
  }

  void SetLight(bool light) {
    if (std::exchange(light_, light) != light) dispatcher_.queued_light_calls_ += light ? 1 : -1;
  }

  ThreadPool& Pool() { return light_ ? dispatcher_.light_pool_ : dispatcher_.heavy_pool_; }

  // After each slice it goes to the back of the queue, so that a huge call starves no small one.
  void Continue() {
    if (TagSlice(kSliceCost)) return Pool().Submit([this] { Continue(); });
    if (--lanes_ == 0) Finish();
  }

  // Returns whether sequences may be left.
  bool TagSlice(double budget) {
    ModelMetrics& metrics = model_->metrics();
    if (!started_.exchange(true)) metrics.CountWait(SecondsSince(arrived_));
    std::unique_ptr<Tagger> tagger = model_->BorrowTagger();
    Tallies tallies;
    for (size_t index = 0; budget > 0 && !failed_ && (index = next_++) < count_;) {
      Attempt([&] { return Answer(index, *tagger, tallies); });
      budget -= CostOf(index);
    }
    model_->ReturnTagger(std::move(tagger));
    metrics.Add(tallies);
    positions_ += tallies.positions;
    return !failed_ && next_ < count_;
  }

  absl::Status Answer(size_t index, Tagger& tagger, Tallies& tallies) {
    constexpr size_t kMostBytesKept = size_t{1} << 20;
    thread_local Result result;
    const absl::StatusOr<size_t> bytes =
        call_.job->Answer(index, *model_, header_.options,
                          [&](const Sequence& sequence, const absl::Status& read) -> const Result& {
                            if (read.ok()) {
                              tagger.Tag(sequence, header_.options, result, call_.stop);
                            } else {
                              result.Fail(read);
                            }
                            return result;
                          });
    ++tallies.sequences;
    tallies.failed_sequences += result.status.ok() ? 0 : 1;
    tallies.positions += result.labels.size();
    tallies.AddConfidence(result.confidence);
    model_->metrics().CountSequence(result.labels.size());
    if (absl::IsCancelled(result.status)) return result.status;
    if (bytes.value_or(0) > kMostBytesKept) result = Result();
    CHAINTAG_TRY(bytes.status());
    return CheckReplySize(reply_bytes_ += *bytes);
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
    call_.lease->Hold(failed_ ? 0 : reply.size());
    SetLight(false);
    if (queued_) --dispatcher_.queued_calls_;
    const double seconds = SecondsSince(arrived_);
    (model_ ? model_->metrics() : dispatcher_.metrics_.unknown_model())
        .CountCall(status_.code(), seconds);
    LogCall({call_.request_id, call_.job->api(), model_ ? std::string_view(model_->name()) : "",
             status_.code(), count_, positions_, seconds});
    const auto done = std::move(call_.done);
    absl::StatusOr<std::string> outcome =
        failed_ ? absl::StatusOr<std::string>(status_) : std::move(reply);
    delete this;
    done(std::move(outcome));
  }

  Dispatcher& dispatcher_;
  const Settings& settings_;
  Call call_;
  const Clock::time_point arrived_ = Clock::now();
  JobHeader header_;
  std::shared_ptr<const ServedModel> model_;
  size_t count_ = 0;
  double cost_of_position_ = 0;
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

Dispatcher::Dispatcher(const Settings& settings, const Registry& registry, Metrics& metrics)
    : settings_(settings),
      registry_(registry),
      metrics_(metrics),
      light_pool_(settings.threads),
      heavy_pool_(settings.threads) {}

void Dispatcher::Submit(Call call) { (new Run(*this, std::move(call)))->Start(); }

void Dispatcher::CountRefusal(std::string_view api, std::string_view request_id,
                              const absl::Status& status) {
  metrics_.unknown_model().CountCall(status.code(), 0);
  LogCall({request_id, api, "", status.code(), 0, 0, 0});
}

}  // namespace chaintag
