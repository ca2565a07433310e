// The life of a call on a completion queue. Messages are raw bytes here, so that a request is
// decoded only once it has been admitted, and a large one not on the queue's thread. To gRPC every
// method is a stream, since otherwise it would take in a whole request before telling of the call.
#pragma once

#include <absl/container/flat_hash_set.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/async_stream.h>

#include <functional>
#include <thread>

#include "server/services.h"

namespace chaintag {

// Every tag on a completion queue points to one. It is given whether the operation succeeded.
using GrpcEvent = std::function<void(bool)>;
using GrpcStream = grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

// A method either makes a job of each message, or answers at once.
struct GrpcMethod {
  enum class Shape {
    kUnary,
    kStream,
    kWatch,  // A stream of the answers to one request, each time the answer changes.
  };

  // Asks gRPC for its next call.
  std::function<void(grpc::ServerContext*, GrpcStream*, grpc::ServerCompletionQueue*, void*)>
      request;
  Shape shape = Shape::kUnary;
  bool is_probe = false;  // It needs no token.
  std::function<std::unique_ptr<Job>()> make_job = {};
  std::function<absl::StatusOr<std::string>(std::string_view)> answer = {};
};

// A call that has begun, as it is seen from outside. For its queue's thread.
class OpenCall {
 public:
  virtual uint16_t PeerPort() const = 0;
  // Cancels it if its client has long left a large reply unread.
  virtual void CancelIfStalled() = 0;
  // Whether it has waited a while for a message, which gRPC holds until it is whole.
  virtual bool IsUploading() const = 0;
  virtual GrpcMethod::Shape shape() const = 0;
  // Ends it now if it waits for a message, and otherwise before it reads another.
  virtual void Shed(const absl::Status& status) = 0;

 protected:
  ~OpenCall() = default;
};

// A completion queue, with its thread and its calls.
class CallQueue {
 public:
  CallQueue(Services& services, std::unique_ptr<grpc::ServerCompletionQueue> queue)
      : services_(services), queue_(std::move(queue)) {}

  // One is for after the server's start, and the other for after its shutdown.
  void Start();
  void Stop();

  // Waits for one call, and for another when that arrives. The method must outlive the queue.
  void Await(const GrpcMethod& method);
  // Runs `visit` on the queue's thread, and returns when it has. For any other thread.
  void EachCall(absl::FunctionRef<void(OpenCall&)> visit);

 private:
  friend class GrpcCall;

  Services& services_;
  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::atomic<size_t> live_calls_ = 0;  // With those that are awaited.
  absl::flat_hash_set<OpenCall*> open_calls_;
  std::jthread thread_;
};

}  // namespace chaintag
