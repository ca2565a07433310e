// HTTP/1.1 on Boost.Beast: a coroutine for each connection, and each connection on one thread.
#include <absl/cleanup/cleanup.h>
#include <poll.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>

#include <deque>
#include <map>

#include "model/core/text.h"
#include "server/observability/log.h"
#include "server/transports/http_routes.h"
#include "server/transports/sockets.h"
#include "server/transports/transport.h"

namespace chaintag {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;

using Socket = beast::tcp_stream;
using TlsSocket = asio::ssl::stream<Socket>;
using Parser = http::request_parser<http::string_body>;
using Task = asio::awaitable<void>;

enum class Activity {
  kIdle,  // Between requests.
  kReadingHead,
  kInCall,
};

// One thread's connections.
struct Loop {
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{context.get_executor()};
  std::map<Socket*, Activity> activities;
};

std::string_view ViewOf(beast::string_view text) { return {text.data(), text.size()}; }

template <class Stream>
class Connection {
 public:
  Connection(Services& services, Loop& loop, Stream& stream, bool has_client_certificate)
      : services_(services),
        settings_(services.settings),
        loop_(loop),
        stream_(stream),
        socket_(beast::get_lowest_layer(stream)),
        activity_(loop.activities[&socket_]),
        has_client_certificate_(has_client_certificate),
        lease_(services.budget),
        timer_(loop.context) {}

  Task Serve() {
    const auto opened = std::chrono::steady_clock::now();
    for (bool keep_alive = true; keep_alive;) {
      Parser parser;
      parser.header_limit(kHeaderLimit);
      parser.body_limit(settings_.max_message_bytes);
      if (!co_await ReadHead(parser)) co_return;
      activity_ = Activity::kInCall;
      request_id_ = RequestIdFrom(ViewOf(parser.get()["x-request-id"]));
      HttpReply reply;
      if (error_) {
        reply = ReadError();
      } else {
        reply = co_await Answer(parser);
      }
      const bool is_old = settings_.max_connection_age > 0 &&
                          std::chrono::steady_clock::now() - opened >
                              std::chrono::duration<double>(settings_.max_connection_age);
      const bool read_whole = !error_ && parser.is_done();
      keep_alive = read_whole && parser.keep_alive() && !services_.draining && !is_old;
      AddCorsHeaders(ViewOf(parser.get()[http::field::origin]), settings_, reply);
      std::string().swap(parser.get().body());
      co_await Write(reply, keep_alive, parser.get().method() == http::verb::head);
      lease_.Hold(0);
      if (error_) co_return;
    }
  }

 private:
  static constexpr uint32_t kHeaderLimit = 16 << 10;
  // Beast reads only as much as the buffer has room for. An idle connection keeps little.
  static constexpr size_t kReadSize = size_t{32} << 10;
  static constexpr size_t kIdleReadSize = size_t{4} << 10;

  auto Noting() { return asio::redirect_error(asio::use_awaitable, error_); }
  void StartClock(double seconds) {
    socket_.expires_after(std::chrono::milliseconds(static_cast<int64_t>(1000 * seconds)));
  }
  bool IsParseError() const {
    return error_.category() == make_error_code(http::error::bad_method).category() &&
           error_ != http::error::end_of_stream;
  }

  Task ReadMore(size_t room) {
    if (buffer_.capacity() > room) buffer_.shrink_to_fit();
    buffer_.commit(
        co_await stream_.async_read_some(buffer_.prepare(room - buffer_.size()), Noting()));
  }

  // Some clients end a body with a line end that they do not count.
  void SkipEmptyLines() {
    const std::string_view text(static_cast<const char*>(buffer_.data().data()), buffer_.size());
    buffer_.consume(std::min(text.size(), text.find_first_not_of("\r\n")));
  }

  // Returns whether there is a request to answer, if only with an error.
  asio::awaitable<bool> ReadHead(Parser& parser) {
    const bool is_first = !std::exchange(served_any_, true);
    activity_ = Activity::kIdle;
    StartClock(is_first ? settings_.io_timeout : settings_.idle_timeout);
    for (SkipEmptyLines(); buffer_.size() == 0; SkipEmptyLines()) {
      co_await ReadMore(kIdleReadSize);
      if (error_) co_return false;
    }
    activity_ = Activity::kReadingHead;
    StartClock(settings_.io_timeout);
    // The parser's limit is on each piece that it is given, so the sum is kept here.
    for (size_t parsed = 0; !error_;) {
      const size_t used = parser.put(buffer_.data(), error_);
      buffer_.consume(used);
      parsed += used;
      if (parsed + (error_ == http::error::need_more ? buffer_.size() : 0) > kHeaderLimit)
        error_ = http::error::header_limit;
      if (error_ != http::error::need_more) break;
      co_await ReadMore(kReadSize);
      if (error_ == asio::error::eof) error_ = http::error::partial_message;
    }
    co_return !error_ || IsParseError();
  }

  HttpReply Refuse(const absl::Status& status, unsigned code = 0) {
    services_.dispatcher.CountRefusal("http", request_id_, status);
    return ErrorReply(status, code);
  }

  HttpReply ReadError() {
    if (error_ == http::error::body_limit)
      return Refuse(TooLarge("the request is past the limit of {} bytes; send smaller batches",
                             settings_.max_message_bytes));
    if (error_ == http::error::header_limit)
      return Refuse(TooLarge("the headers are past the limit of {} bytes", kHeaderLimit), 431);
    return Refuse(Invalid("the request is not whole, valid HTTP: {}", error_.message()));
  }

  asio::awaitable<HttpReply> Answer(Parser& parser) {
    auto& request = parser.get();
    const std::string_view encoding = ViewOf(request[http::field::content_encoding]);
    JsonSizes sizes;
    if (const std::string_view size = ViewOf(request[kJsonSizeHeader]); !size.empty())
      sizes.request = ParseNumber<size_t>(size).value_or(SIZE_MAX);
    HttpRoute route =
        Route(services_,
              {ViewOf(request.method_string()), ViewOf(request.target()),
               ViewOf(request[http::field::authorization]), request_id_,
               ViewOf(request[http::field::host]), ViewOf(request[http::field::origin]),
               has_client_certificate_, !encoding.empty() && encoding != "identity"},
              sizes);
    if (!route.job) co_return std::move(route.reply);
    if (request.version() >= 11 && beast::iequals(request[http::field::expect], "100-continue")) {
      constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";
      co_await asio::async_write(stream_, asio::buffer(kContinue), Noting());
    }
    // Bytes count as they come, so that a client cannot claim them without sending them.
    parser.eager(true);
    if (parser.content_length().value_or(SIZE_MAX) > buffer_.size()) buffer_.reserve(kReadSize);
    while (!error_ && !parser.is_done()) {
      co_await http::async_read_some(stream_, buffer_, parser, Noting());
      // A body of unknown size is held twice as it grows.
      const size_t size = request.body().size();
      if (const absl::Status claimed = lease_.Claim({size, parser.chunked() ? 2 * size : size});
          !claimed.ok())
        co_return Refuse(claimed);
    }
    if (error_) co_return ReadError();
    HttpReply reply = co_await Run(std::move(route.job), request.body());
    if (reply.status == 200 && sizes.reply) {
      reply.content_type = "application/octet-stream";
      reply.headers.emplace_back(kJsonSizeHeader, std::to_string(*sizes.reply));
    }
    co_return reply;
  }

  // A client that has only ended its output looks the same as one that has left, until it is sent
  // something. So it is sent the first byte of its reply, which is the same for every reply.
  asio::awaitable<bool> HasLeft() {
    pollfd peer{socket_.socket().native_handle(), POLLRDHUP, 0};
    poll(&peer, 1, 0);
    if (peer.fd < 0 || (peer.revents & (POLLHUP | POLLERR)) != 0) co_return true;
    if (peer.revents != 0 && sent_ahead_ == 0) {
      StartClock(settings_.io_timeout);
      sent_ahead_ =
          co_await asio::async_write(stream_, asio::buffer(std::string_view("H")), Noting());
    }
    co_return false;
  }

  asio::awaitable<HttpReply> Run(std::unique_ptr<Job> job, std::string_view body) {
    std::stop_source stop;
    reply_.reset();
    services_.dispatcher.Submit({std::move(job), body, request_id_, &lease_, stop.get_token(),
                                 [this](absl::StatusOr<std::string> reply) {
                                   asio::dispatch(loop_.context,
                                                  [this, reply = std::move(reply)]() mutable {
                                                    reply_ = std::move(reply);
                                                    timer_.cancel();
                                                  });
                                 }});
    while (!reply_) {
      timer_.expires_after(std::chrono::milliseconds(50));
      co_await timer_.async_wait(Noting());
      if (!reply_ && co_await HasLeft()) stop.request_stop();
    }
    error_ = {};
    co_return reply_->ok() ? HttpReply{200, **std::move(reply_)} : ErrorReply(reply_->status());
  }

  Task Write(HttpReply& reply, bool keep_alive, bool head_only) {
    http::response<http::string_body> response(http::int_to_status(reply.status), 11,
                                               std::move(reply.body));
    response.set(http::field::content_type, reply.content_type);
    response.set("X-Content-Type-Options", "nosniff");
    response.set("X-Request-Id", request_id_);
    for (const auto& [name, value] : reply.headers) response.set(name, value);
    response.set(http::field::connection, keep_alive ? "keep-alive" : "close");
    response.prepare_payload();
    if (head_only) response.body().clear();
    StartClock(settings_.io_timeout);
    http::response_serializer<http::string_body> serializer(response);
    if (const size_t sent = std::exchange(sent_ahead_, 0); sent != 0)
      serializer.next(error_,
                      [&](auto& /*error*/, const auto& /*bytes*/) { serializer.consume(sent); });
    co_await http::async_write(stream_, serializer, Noting());
  }

  Services& services_;
  const Settings& settings_;
  Loop& loop_;
  Stream& stream_;
  Socket& socket_;
  Activity& activity_;
  const bool has_client_certificate_;
  Lease lease_;
  asio::steady_timer timer_;
  beast::flat_buffer buffer_{2 * kReadSize};  // The parser sets no limit on a chunk's own lines.
  beast::error_code error_;
  bool served_any_ = false;
  size_t sent_ahead_ = 0;
  std::string request_id_;
  std::optional<absl::StatusOr<std::string>> reply_;
};

template <class Stream>
Task ServeStream(Services& services, Loop& loop, Stream& stream) {
  Socket& socket = beast::get_lowest_layer(stream);
  loop.activities[&socket] = Activity::kIdle;
  const absl::Cleanup hand_over = [&] {
    // With nothing to write, an HTTP client needs none of the time that it may take to read.
    constexpr double kPatienceSeconds = 2;
    const bool was_idle = loop.activities.extract(&socket).mapped() == Activity::kIdle;
    if (socket.socket().is_open() &&
        (!was_idle || SocketFacts::Of(socket.socket().native_handle()).undelivered != 0)) {
      beast::error_code ignored;
      services.lingerer.Take(socket.socket().release(ignored), kPatienceSeconds);
    }
  };
  bool has_certificate = false;
  if constexpr (std::is_same_v<Stream, TlsSocket>) {
    socket.expires_after(
        std::chrono::milliseconds(static_cast<int64_t>(1000 * services.settings.io_timeout)));
    co_await stream.async_handshake(asio::ssl::stream_base::server, asio::use_awaitable);
    has_certificate = SSL_get0_peer_certificate(stream.native_handle()) != nullptr;
  }
  Connection<Stream> connection(services, loop, stream, has_certificate);
  co_await connection.Serve();
}

// An exception ends only this connection.
Task ServeSocket(Services& services, Loop& loop, int descriptor) {
  Socket socket(loop.context, asio::ip::tcp::v4(), descriptor);
  const std::shared_ptr<SSL_CTX> tls = services.credentials.tls();
  if (!tls) co_return co_await ServeStream(services, loop, socket);
  TlsSocket secured(std::move(socket), SSL_new(tls.get()));
  co_await ServeStream(services, loop, secured);
}

class HttpTransport final : public Transport {
 public:
  explicit HttpTransport(Services& services)
      : services_(services), loops_(services.settings.threads) {
    for (Loop& loop : loops_) threads_.emplace_back([&loop] { loop.context.run(); });
  }
  ~HttpTransport() override {
    for (Loop& loop : loops_) loop.keep_running.reset();
  }

  void Take(int socket) override {
    Loop& loop = loops_[taken_++ % loops_.size()];
    asio::co_spawn(loop.context, ServeSocket(services_, loop, socket), asio::detached);
  }

  absl::flat_hash_set<uint16_t> BusyPeers() override {
    absl::flat_hash_set<uint16_t> ports;
    EachConnection([&](Socket& socket, Activity activity) {
      if (activity == Activity::kInCall) ports.insert(PeerPort(socket.socket().native_handle()));
    });
    return ports;
  }

  void Drain() override {
    // Time for a request that is already on its way to arrive.
    constexpr std::chrono::milliseconds kQuiet{100};
    EachConnection([=](Socket& socket, Activity activity) {
      const SocketFacts facts = SocketFacts::Of(socket.socket().native_handle());
      if (activity == Activity::kIdle && facts.unread == 0 && facts.silence > kQuiet)
        socket.cancel();
    });
  }

 private:
  // Runs `visit` on each connection's thread, and returns when it has.
  void EachConnection(absl::FunctionRef<void(Socket&, Activity)> visit) {
    for (Loop& loop : loops_) {
      asio::post(loop.context, asio::use_future([&] {
                   for (const auto& [socket, activity] : loop.activities) visit(*socket, activity);
                 }))
          .wait();
    }
  }

  Services& services_;
  std::deque<Loop> loops_;
  size_t taken_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> StartHttp(Services& services) {
  return std::make_unique<HttpTransport>(services);
}

}  // namespace chaintag
