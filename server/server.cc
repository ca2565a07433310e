#include "server/server.h"

#include <malloc.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <csignal>

#include "model/core/system.h"
#include "proto/convert.h"
#include "server/admission/housekeeper.h"
#include "server/observability/log.h"
#include "server/services.h"
#include "server/transports/listener.h"
#include "server/transports/transport.h"

namespace chaintag {
namespace {

struct Port {
  std::unique_ptr<Transport> transport;
  std::unique_ptr<Listener> listener;  // Destroyed first, since it feeds the transport.
};

// Threads inherit the mask, so these signals reach only the one that waits for them.
sigset_t BlockSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return signals;
}

// For each port. Descriptors must be left for lingering sockets and for files.
size_t MostConnections(const Settings& settings) {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::min<size_t>(settings.max_connections, descriptors.rlim_cur / 5 * 2);
}

void PrepareProcess() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  // Left to itself, malloc raises this after the first large request, and then keeps what is freed.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
  ConfigureGrpcRuntime();
}

// Keeps the models and the credentials in step with their files, on a thread of its own.
class FileWatcher {
 public:
  explicit FileWatcher(Services& services)
      : services_(services), thread_([this](const std::stop_token& stop) { Watch(stop); }) {}
  ~FileWatcher() {
    thread_.request_stop();
    LookNow();
  }

  void LookNow() {
    const std::lock_guard lock(mutex_);
    asked_ = true;
    wake_.notify_one();
  }

 private:
  void Watch(const std::stop_token& stop) {
    size_t trimmed_size = 0;
    absl::Status last_refresh;
    const std::chrono::duration<double> interval(services_.settings.watch_interval);
    const std::chrono::duration<double> second(1);
    auto looked = std::chrono::steady_clock::now();
    while (true) {
      std::unique_lock lock(mutex_);
      wake_.wait_for(lock, interval.count() > 0 ? std::min(interval, second) : second,
                     [this] { return asked_; });
      const bool asked = std::exchange(asked_, false);
      lock.unlock();
      if (stop.stop_requested()) return;
      if (const auto now = std::chrono::steady_clock::now();
          asked || (interval.count() > 0 && now - looked >= interval)) {
        looked = now;
        services_.registry.Refresh(asked);
      }
      // Freed memory stays with malloc until it is asked for.
      constexpr size_t kWorthTrimming = size_t{32} << 20;
      if (services_.registry.FreeRetired() || ResidentMemory() > trimmed_size + kWorthTrimming) {
        malloc_trim(0);
        if (services_.dispatcher.queued_calls() == 0) trimmed_size = ResidentMemory();
      }
      if (const absl::Status status = services_.credentials.Refresh();
          std::exchange(last_refresh, status) != status && !status.ok())
        spdlog::error(MessageOf(status));
    }
  }

  Services& services_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool asked_ = false;
  std::jthread thread_;
};

void Drain(Services& services, std::vector<Port>& ports, Housekeeper& housekeeper) {
  const auto wait = [&](double seconds, const auto& is_done) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    while (!is_done() && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(Housekeeper::kInterval);
      housekeeper.Tick();
    }
  };
  services.draining = true;
  spdlog::info("shutting down: no longer ready");
  // Load balancers take a moment to notice.
  wait(services.settings.shutdown_delay, [] { return false; });
  for (Port& port : ports) port.listener->Stop();
  services.closing = true;
  wait(services.settings.grace_period, [&] {
    size_t open = 0;
    for (Port& port : ports) {
      port.transport->Drain();
      open += port.listener->CountOpen();
    }
    return open == 0 && services.lingerer.IsEmpty();
  });
  for (Port& port : ports) port.listener->CutConnections();
  ports.clear();
  spdlog::info("stopped");
}

}  // namespace

absl::Status RunServer(const Settings& settings) {
  const sigset_t signals = BlockSignals();
  StartServerLog(settings);
  PrepareProcess();
  Services services(settings);
  CHAINTAG_TRY(services.credentials.Refresh());
  std::vector<Port> ports(settings.no_http ? 1 : 2);
  for (size_t index = 0; index < ports.size(); ++index) {
    auto listener =
        Listener::Bind(settings.host, index == 0 ? settings.grpc_port : settings.http_port);
    CHAINTAG_TRY(At(index == 0 ? "--grpc-port" : "--http-port", listener.status()));
    ports[index].listener = *std::move(listener);
  }
  services.grpc_port = ports[0].listener->port();
  services.is_on_loopback = ports[0].listener->is_loopback();
  CHAINTAG_TRY(services.registry.Start());
  std::vector<Transport*> transports;
  for (size_t index = 0; index < ports.size(); ++index) {
    Port& port = ports[index];
    CHAINTAG_ASSIGN(port.transport, index == 0 ? StartGrpc(services) : StartHttp(services));
    port.listener->Start(MostConnections(settings), services.metrics, *port.transport);
    transports.push_back(port.transport.get());
  }
  spdlog::info("serving gRPC on {}{}, with {} and {} MiB", ports[0].listener->address(),
               settings.no_http
                   ? ""
                   : fmt::format(" and HTTP on http{}://{}", settings.tls_cert.empty() ? "" : "s",
                                 ports[1].listener->address()),
               Counted(settings.threads, "thread"), services.budget.limit() >> 20);

  FileWatcher watcher(services);
  Housekeeper housekeeper(services, transports);
  const timespec tick{.tv_sec = 0,
                      .tv_nsec = std::chrono::nanoseconds(Housekeeper::kInterval).count()};
  for (int signal = 0; signal != SIGTERM && signal != SIGINT;
       signal = sigtimedwait(&signals, nullptr, &tick)) {
    if (signal == SIGHUP) watcher.LookNow();
    housekeeper.Tick();
  }
  Drain(services, ports, housekeeper);
  return absl::OkStatus();
}

}  // namespace chaintag
