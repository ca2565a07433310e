#include "server/transports/grpc_calls.h"

#include <grpcpp/alarm.h>

#include <future>

#include "model/core/text.h"
#include "proto/convert.h"
#include "server/observability/log.h"

namespace chaintag {

// A call has one operation under way at a time, apart from a read, and is deleted when the last has
// ended and gRPC has said that the call is over. Both happen on its queue's thread.
class GrpcCall : public OpenCall {
 public:
  GrpcCall(CallQueue& owner, const GrpcMethod& method)
      : method_(method),
        services_(owner.services_),
        queue_(*owner.queue_),
        owner_(owner),
        lease_(services_.budget) {
    ++owner_.live_calls_;
    context_.AsyncNotifyWhenDone(&on_over_);
  }
  virtual ~GrpcCall() {
    owner_.open_calls_.erase(this);
    --owner_.live_calls_;
  }

  void Await() {
    method_.request(&context_, &stream_, &queue_, Then([this](bool ok) {
      // gRPC never says that a call is over if it never began.
      if (ok) return Begin();
      delete this;
    }));
  }

  uint16_t PeerPort() const final {
    const std::string peer = context_.peer();
    return ParseNumber<uint16_t>(std::string_view(peer).substr(peer.rfind(':') + 1)).value_or(0);
  }
  void CancelIfStalled() final {
    const Clock::time_point since = writing_since_;
    if (since != Clock::time_point() &&
        Clock::now() - since > std::chrono::duration<double>(services_.settings.io_timeout))
      context_.TryCancel();
  }
  bool IsUploading() const final {
    return is_idle_ && Clock::now() - idle_since_ > std::chrono::milliseconds(5);
  }
  GrpcMethod::Shape shape() const final { return method_.shape; }
  void Shed(const absl::Status& status) final {
    shed_with_ = status;
    if (is_idle_) Refuse(status);
  }

 protected:
  using Clock = std::chrono::steady_clock;
  enum class Input { kNotAsked, kAsked, kArrived, kEnded };

  // On the queue's thread.
  virtual void Answer() {
    if (!method_.make_job) {
      const absl::StatusOr<std::string_view> question = Question();
      return Reply(question.ok() ? method_.answer(*question) : question.status());
    }
    // It is held twice while it is put in one piece.
    const size_t size = message_.Length();
    if (const absl::Status claimed = lease_.Claim({size, 2 * size}); !claimed.ok()) {
      message_.Clear();
      return Refuse(claimed);
    }
    services_.dispatcher.Submit({method_.make_job(), Request(), request_id_, &lease_,
                                 stop_.get_token(), [this](absl::StatusOr<std::string> reply) {
                                   request_ = {};
                                   Reply(std::move(reply));
                                 }});
  }
  virtual void EndOfInput() { End(absl::InternalError("the call has no request")); }
  // On any thread. The call may be gone as soon as an operation has been started.
  virtual void Reply(absl::StatusOr<std::string> reply) {
    if (!reply.ok()) return End(reply.status());
    stream_.WriteAndFinish(BufferOf(*std::move(reply)), {}, grpc::Status::OK, ThenEnd());
  }

  // The tag for the next operation.
  void* Then(GrpcEvent next) {
    next_ = std::move(next);
    return &on_operation_;
  }
  void* ThenEnd() {
    return Then([this](bool /*ok*/) { Release(); });
  }
  void Release() {
    if (--holds_ == 0) delete this;
  }

  void Read() {
    ++holds_;
    input_ = Input::kAsked;
    stream_.Read(&message_, &on_read_);
  }
  void AwaitRequest() {
    if (!shed_with_.ok()) return Refuse(shed_with_);
    is_idle_ = input_ <= Input::kAsked;
    if (is_idle_) idle_since_ = Clock::now();
    if (input_ == Input::kNotAsked) return Read();
    if (input_ == Input::kAsked) return;
    if (std::exchange(input_, Input::kNotAsked) == Input::kArrived) return Answer();
    EndOfInput();
  }

  void Refuse(const absl::Status& status) {
    is_idle_ = false;
    services_.dispatcher.CountRefusal("grpc", request_id_, status);
    End(status);
  }

  // Returns false, with the call ended, if it lacks a token.
  bool Admit() {
    if (method_.is_probe) return true;
    const absl::Status status = services_.credentials.CheckToken(Header("authorization"));
    if (!status.ok()) Refuse(status);
    return status.ok();
  }

  // The request of a method that needs no job.
  absl::StatusOr<std::string_view> Question() {
    constexpr size_t kLongest = 4096;
    if (message_.Length() <= kLongest) return Request();
    message_.Clear();
    return Invalid("the message is not valid for this method");
  }

  // It gives up its bytes if they are worth not copying.
  grpc::ByteBuffer BufferOf(std::string reply) {
    constexpr size_t kLarge = size_t{64} << 10;
    if (reply.size() <= kLarge) {
      const grpc::Slice slice(reply);
      return {&slice, 1};
    }
    writing_since_ = Clock::now();
    auto* kept = new std::string(std::move(reply));
    const grpc::Slice slice(
        kept->data(), kept->size(), [](void* text) { delete static_cast<std::string*>(text); },
        kept);
    return {&slice, 1};
  }

  void End(const absl::Status& status) {
    if (absl::IsResourceExhausted(status)) context_.AddTrailingMetadata(kRetryTrailer, "50");
    if (!status.ok()) context_.AddTrailingMetadata(kRequestIdHeader, request_id_);
    stream_.Finish(ToGrpc(status), ThenEnd());
  }

  const GrpcMethod& method_;
  Services& services_;
  grpc::ServerCompletionQueue& queue_;
  grpc::ServerContext context_;
  GrpcStream stream_{&context_};
  grpc::ByteBuffer message_;
  Input input_ = Input::kNotAsked;
  std::stop_source stop_;

 private:
  static constexpr const char* kRequestIdHeader = "x-request-id";

  void Begin() {
    owner_.Await(method_);
    owner_.open_calls_.insert(this);
    request_id_ = RequestIdFrom(Header(kRequestIdHeader));
    if (Admit()) AwaitRequest();
  }

  std::string_view Header(const char* name) const {
    const auto found = context_.client_metadata().find(name);
    return found == context_.client_metadata().end()
               ? std::string_view()
               : std::string_view(found->second.data(), found->second.size());
  }

  // The last message read, in one piece.
  std::string_view Request() {
    if (!message_.TrySingleSlice(&request_).ok() && !message_.DumpToSingleSlice(&request_).ok())
      request_ = {};
    message_.Clear();
    return {reinterpret_cast<const char*>(request_.begin()), request_.size()};
  }

  CallQueue& owner_;
  Lease lease_;
  grpc::Slice request_;
  std::string request_id_;
  bool is_idle_ = false;  // Nothing is under way but a read.
  Clock::time_point idle_since_;
  absl::Status shed_with_;
  std::atomic<Clock::time_point> writing_since_ = {};  // A large reply, if it is writing one.
  std::atomic<int> holds_ = 2;
  GrpcEvent next_;
  GrpcEvent on_operation_ = [this](bool ok) {
    writing_since_.store({}, std::memory_order_relaxed);
    lease_.Hold(0);
    std::exchange(next_, nullptr)(ok);
  };
  GrpcEvent on_read_ = [this](bool ok) {
    input_ = ok ? Input::kArrived : Input::kEnded;
    if (is_idle_) AwaitRequest();
    Release();
  };
  GrpcEvent on_over_ = [this](bool /*ok*/) {
    stop_.request_stop();
    Release();
  };
};

namespace {

// It reads one request ahead of a small reply, and none ahead of a large one, so a stream that is
// not read holds little.
class StreamCall final : public GrpcCall {
 public:
  using GrpcCall::GrpcCall;

 private:
  // Its token may have been revoked since the last message.
  void Answer() override {
    if (Admit()) GrpcCall::Answer();
  }
  void EndOfInput() override { End(absl::OkStatus()); }

  // Sending costs more than tagging a sentence, so while small requests are waiting, their replies
  // go out together. An alarm that is already due lets a read that can end at once do so first.
  void Reply(absl::StatusOr<std::string> reply) override {
    if (!reply.ok()) return End(reply.status());
    reply_ = BufferOf(*std::move(reply));
    if (reply_.Length() > kSmall) return Write();
    Read();
    alarm_.Set(&queue_, gpr_inf_past(GPR_CLOCK_MONOTONIC), Then([this](bool /*ok*/) { Write(); }));
  }

  void Write() {
    // The first of each run goes at once: gRPC would never finish a held write that carries the
    // headers.
    constexpr size_t kRun = 8;
    grpc::WriteOptions options;
    if (replies_++ % kRun != 0 && input_ == Input::kArrived && message_.Length() <= kSmall)
      options.set_buffer_hint();
    const grpc::ByteBuffer reply = std::exchange(reply_, {});
    stream_.Write(reply, options, Then([this](bool ok) { ok ? AwaitRequest() : Release(); }));
  }

  static constexpr size_t kSmall = 4096;

  grpc::Alarm alarm_;
  grpc::ByteBuffer reply_;
  size_t replies_ = 0;
};

// A client watches again at once if one ends after a message, so it lasts until the port closes.
class WatchCall final : public GrpcCall {
 public:
  using GrpcCall::GrpcCall;

 private:
  void Answer() override {
    const absl::StatusOr<std::string_view> question = Question();
    if (!question.ok()) return End(question.status());
    if (services_.closing) return End(absl::UnavailableError("the server is shutting down"));
    question_ = *question;
    Look();
  }

  void Look() {
    const bool closing = services_.closing;
    const absl::StatusOr<std::string> answer = method_.answer(question_);
    if (!answer.ok()) return End(answer.status());
    if (std::exchange(last_answer_, *answer) != *answer)
      return stream_.Write(BufferOf(*answer), Then([this](bool ok) { ok ? Look() : Release(); }));
    if (closing || stop_.stop_requested()) return End(absl::OkStatus());
    alarm_.Set(&queue_, std::chrono::system_clock::now() + std::chrono::milliseconds(100),
               Then([this](bool /*ok*/) { Look(); }));
  }

  grpc::Alarm alarm_;
  std::string question_;
  std::optional<std::string> last_answer_;
};

}  // namespace

void CallQueue::Start() {
  thread_ = std::jthread([this] {
    void* tag = nullptr;
    for (bool ok = false; queue_->Next(&tag, &ok);) (*static_cast<GrpcEvent*>(tag))(ok);
  });
}

void CallQueue::Stop() {
  // No operation may be started on a queue that has been shut down.
  while (live_calls_ != 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  queue_->Shutdown();
  thread_ = {};
}

void CallQueue::Await(const GrpcMethod& method) {
  using Shape = GrpcMethod::Shape;
  GrpcCall* const call = method.shape == Shape::kStream  ? new StreamCall(*this, method)
                         : method.shape == Shape::kWatch ? new WatchCall(*this, method)
                                                         : new GrpcCall(*this, method);
  call->Await();
}

void CallQueue::EachCall(absl::FunctionRef<void(OpenCall&)> visit) {
  const auto visited = std::make_shared<std::promise<void>>();
  const std::future<void> done = visited->get_future();
  GrpcEvent event = [this, visit, visited](bool /*ok*/) {
    for (OpenCall* call : open_calls_) visit(*call);
    // This function is destroyed as soon as the promise is kept.
    std::shared_ptr(visited)->set_value();
  };
  grpc::Alarm alarm;
  alarm.Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC), &event);
  done.wait();
}

}  // namespace chaintag
