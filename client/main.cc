// The flags of `chaintag-client`.
#include <spdlog/spdlog.h>

#include <csignal>

#include "client/client_commands.h"
#include "model/console/console.h"
#include "model/console/flags.h"
#include "model/core/limits.h"
#include "proto/convert.h"

namespace chaintag {
namespace {

constexpr double kLongest = 1e7;

void AddConnectionFlags(CLI::App& app, ClientOptions& options) {
  const auto add = [&](const char* flag, auto& value, const char* variable, const char* help) {
    return app.add_option(flag, value, help)->envname(variable)->group("Connecting");
  };
  add("-s,--server", options.servers, "CHAINTAG_SERVER",
      "HOST:PORT; several, with commas, share the work")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->capture_default_str();
  app.add_flag("--tls", options.tls, "Use TLS, and trust the system's authorities")
      ->group("Connecting");
  add("--tls-ca", options.tls_ca, "CHAINTAG_CLIENT_TLS_CA", "Use TLS, and trust this authority");
  add("--tls-cert", options.tls_cert, "CHAINTAG_CLIENT_TLS_CERT", "This client's certificate");
  add("--tls-key", options.tls_key, "CHAINTAG_CLIENT_TLS_KEY", "Its private key");
  add("--tls-server-name", options.tls_server_name, "CHAINTAG_CLIENT_TLS_SERVER_NAME",
      "The name in the server's certificate; by default, the first host");
  add("--token-file", options.token_file, "CHAINTAG_TOKEN_FILE",
      "A file whose first line is the bearer token");
}

// Its default depends on the command.
void AddSecondsFlag(CLI::App& app, const char* flag, std::chrono::duration<double>& value,
                    double usual, const char* help) {
  app.add_option_function<double>(
         flag, [&value](double seconds) { value = std::chrono::duration<double>(seconds); }, help)
      ->check(Between(0, kLongest))
      ->default_str(fmt::format("{}", usual))
      ->group("Connecting");
}

void AddRequestFlags(CLI::App& app, ClientFlags& flags) {
  app.add_option("-m,--model", flags.model.name, "By default, the server's only one");
  app.add_option("--model-version", flags.model.version, "By default, the newest");
  app.add_option("--batch-size", flags.batch_size, "The most sequences in a call")
      ->check(Between(1, kMaxSequencesPerCall));
  app.add_option("--concurrency", flags.concurrency, "Calls under way at once")
      ->check(Between(1, kMaxThreads));
}

int ClientMain(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);
  ConfigureGrpcRuntime();
  ClientFlags flags;
  flags.connection.on_retry = [](const absl::Status& error) {
    spdlog::warn("{}; retrying", MessageOf(error));
  };
  CLI::App app("Calls a chaintag server.", "chaintag-client");
  app.require_subcommand(1)->footer(
      "Example:\n  chaintag-client tag --server localhost:50051 test.txt");
  absl::Status (*command)(const Client&, const ClientFlags&) = nullptr;
  const auto add = [&](const char* name, const char* summary, const char* example,
                       decltype(command) run, double timeout, double retry_for) -> CLI::App& {
    CLI::App& line = AddCommand(app, name, summary, example);
    line.preparse_callback([&, run, timeout, retry_for](size_t /*words*/) {
      command = run;
      flags.connection.timeout = std::chrono::duration<double>(timeout);
      flags.connection.retry_for = std::chrono::duration<double>(retry_for);
    });
    // Otherwise CLI11 reads the environment for the other commands too, over this one's flags.
    line.parse_complete_callback([] {});
    AddConnectionFlags(line, flags.connection);
    AddSecondsFlag(line, "--timeout", flags.connection.timeout, timeout,
                   "Seconds for each call; 0 is no limit");
    if (run != RunHealth)
      AddSecondsFlag(line, "--retry-for", flags.connection.retry_for, retry_for,
                     "Seconds to go on retrying overload and lost connections");
    return line;
  };

  CLI::App& tag =
      add("tag", "Label sequences",
          "chaintag-client tag --server a:50051,b:50051 corpus.jsonl.gz --output tagged.jsonl",
          RunRemoteTag, 0, 60);
  AddRequestFlags(tag, flags);
  tag.add_flag("--allow-model-change", flags.model.allow_change,
               "Go on if the model is replaced during the job");
  AddTagFlags(tag, flags.data);

  CLI::App& bench =
      add("bench", "Measure throughput and latency",
          "chaintag-client bench test.txt --batch-size 64 --seconds 10", RunBench, 0, 0);
  bench.add_option("INPUT", flags.data.inputs,
                   "Data files to send, again and again; by default, standard input");
  AddRequestFlags(bench, flags);
  bench.add_option("--seconds", flags.load.seconds, "How long to measure")
      ->check(Between(0.01, 3600))
      ->capture_default_str();
  bench.add_option("--warm-up", flags.load.warm_up, "Seconds of load before that")
      ->check(Between(0, 3600))
      ->capture_default_str();
  bench.add_option("--rate", flags.load.rate, "Calls a second, in place of a closed loop")
      ->check(Between(0.01, kLongest))
      ->excludes("--concurrency");
  bench.add_flag("--stream", flags.load.stream, "Send messages on one stream")->excludes("--rate");
  bench.add_flag("--json", flags.json, "Print JSON");
  AddOptionFlags(bench, flags.data);
  AddDataFlags(bench, flags.data.reading);

  add("models", "List the server's models", "chaintag-client models --server localhost:50051",
      RunModels, 10, 0)
      .add_flag("--json", flags.json, "Print JSON");
  add("health", "Exit with 0 if the server is ready", "chaintag-client health --timeout 1",
      RunHealth, 3, 0)
      .add_flag("--live", flags.only_live, "Ask only whether it answers");

  return RunProgram(app, argc, argv, [&] {
    const absl::StatusOr<Client> client = Client::Create(flags.connection);
    return Finish(client.ok() ? command(*client, flags) : client.status());
  });
}

}  // namespace
}  // namespace chaintag

int main(int argc, char** argv) { return chaintag::ClientMain(argc, argv); }
