// The flags of `chaintag-server`.
#include <absl/strings/ascii.h>

#include <algorithm>
#include <climits>

#include "model/console/console.h"
#include "model/console/flags.h"
#include "server/server.h"

namespace chaintag {
namespace {

constexpr double kLeastMemory = 64 << 20;

void AddLimitFlags(CLI::App& app, Settings& settings) {
  const auto add = [&](const char* flag, size_t& limit, double most, const char* help) {
    return app.add_option(flag, limit, help)
        ->check(Between(1, most))
        ->capture_default_str()
        ->group("Limits");
  };
  const auto add_bytes = [&](const char* flag, size_t& limit, double most, const char* help) {
    add(flag, limit, most, help)->transform(CLI::AsSizeValue(false).description("SIZE"));
  };
  add_bytes("--max-message-bytes", settings.max_message_bytes, INT_MAX, "Of a request");
  add_bytes("--max-reply-bytes", settings.max_reply_bytes, INT_MAX, "Of a reply");
  add_bytes("--max-bytes-in-flight", settings.max_bytes_in_flight, 1e15,
            "Of all requests and replies held; more is overload");
  app.add_option("--max-memory", settings.max_memory,
                 "For models, caches and calls; by default four fifths of what the process may use")
      ->transform(CLI::AsSizeValue(false).description("SIZE"))
      ->check(Between(kLeastMemory, 1e15))
      ->group("Limits");
  add("--max-queue", settings.max_queue, INT_MAX,
      "Calls that the workers have yet to finish; more is overload");
  add("--max-sequences", settings.max_sequences, 1e7, "In a call");
  add("--max-positions", settings.max_positions, INT_MAX, "In a sequence");
  add("--max-lattice-cells", settings.max_lattice_cells, INT_MAX,
      "A sequence's positions times its model's labels");
  add("--max-nbest", settings.max_nbest, 1e6, "Best paths");
  add("--max-json-depth", settings.max_json_depth, 1000, "Nesting of a JSON request");
  add("--max-connections", settings.max_connections, 1e6,
      "On each port; idle ones make room for new ones");
  add("--max-streams", settings.max_streams, INT_MAX, "Calls at once on a gRPC connection");
}

void AddTimeFlags(CLI::App& app, Settings& settings) {
  const auto add = [&](const char* flag, double& seconds, double least, const char* help) {
    app.add_option(flag, seconds, help)
        ->check(Between(least, 1e6))
        ->capture_default_str()
        ->group("Times, in seconds");
  };
  add("--watch-interval", settings.watch_interval, 0,
      "Between looks at the models; 0 looks only on SIGHUP");
  add("--unload-delay", settings.unload_delay, 0,
      "A model serves this long after its file has gone");
  add("--io-timeout", settings.io_timeout, 0.01, "For a client to send a request or take a reply");
  add("--idle-timeout", settings.idle_timeout, 0.01,
      "An HTTP connection stays open this long between requests");
  add("--max-connection-age", settings.max_connection_age, 0,
      "Then a client connects again, and may find another replica; 0 is never");
  add("--shutdown-delay", settings.shutdown_delay, 0,
      "After SIGTERM, go on taking calls this long while not ready");
  add("--grace-period", settings.grace_period, 0, "Then let calls under way run this long");
}

void AddSecurityFlags(CLI::App& app, Settings& settings) {
  // An empty value is more likely a variable that failed to expand than a wish for plain text.
  const CLI::Validator not_empty(
      [](const std::string& value) { return value.empty() ? "it needs a file" : ""; }, "");
  const auto add = [&](const char* flag, std::string& path, const char* help) {
    return app.add_option(flag, path, help)->check(not_empty)->type_name("FILE")->group("Security");
  };
  CLI::Option* certificate =
      add("--tls-cert", settings.tls_cert, "The certificate chain for both ports, as PEM");
  certificate->needs(add("--tls-key", settings.tls_key, "Its private key")->needs(certificate));
  add("--tls-client-ca", settings.tls_client_ca, "Require client certificates from this authority")
      ->needs(certificate);
  add("--token-file", settings.token_file, "Require one of these bearer tokens, one a line");
}

void AddBrowserFlags(CLI::App& app, Settings& settings) {
  const auto add = [&](const char* flag, std::vector<std::string>& list, const char* help) {
    return app.add_option(flag, list, help)->delimiter(',')->group("Browsers");
  };
  add("--allow-host", settings.allowed_hosts, "On loopback, also answer HTTP under these names")
      ->type_name("NAME");
  const CLI::Validator has_scheme(
      [](const std::string& origin) {
        return !origin.contains("://") ? "an origin has a scheme, as in https://app.example.com"
                                       : "";
      },
      "");
  add("--allow-origin", settings.allowed_origins, "Let pages from these origins call the server")
      ->check(has_scheme)
      ->type_name("ORIGIN");
}

int ServerMain(int argc, char** argv) {
  Settings settings;
  CLI::App app("Serves chaintag models over gRPC and HTTP.", "chaintag-server");
  app.footer("Example:\n  chaintag-server --models models/");
  app.add_option("--models", settings.models,
                 "A .ctag file, or a folder of NAME.ctag and NAME/VERSION.ctag")
      ->required();
  app.add_option("--host", settings.host, "The address to listen on; 0.0.0.0 or :: for all")
      ->capture_default_str();
  app.add_option("--grpc-port", settings.grpc_port, "0 takes any that is free")
      ->check(Between(0, UINT16_MAX))
      ->capture_default_str();
  app.add_option("--http-port", settings.http_port, "0 takes any that is free")
      ->check(Between(0, UINT16_MAX))
      ->capture_default_str();
  app.add_flag("--no-http", settings.no_http, "Serve gRPC alone");
  AddThreadsFlag(app, settings.threads);
  app.add_option("--log-format", settings.log_format)
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str();
  app.add_option("--log-level", settings.log_level, "debug logs every call")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}))
      ->capture_default_str();
  AddLimitFlags(app, settings);
  AddTimeFlags(app, settings);
  AddSecurityFlags(app, settings);
  AddBrowserFlags(app, settings);
  for (CLI::Option* option : app.get_options()) {
    std::string name = "CHAINTAG_" + absl::AsciiStrToUpper(option->get_lnames()[0]);
    std::replace(name.begin(), name.end(), '-', '_');
    if (option != app.get_help_ptr()) option->envname(name);
  }
  return RunProgram(app, argc, argv, [&] {
    const auto is_set_but_empty = [](const CLI::Option* option) {
      return option->get_group() == "Security" && option->empty() &&
             std::getenv(option->get_envname().c_str()) != nullptr;
    };
    if (const auto empty = std::as_const(app).get_options(is_set_but_empty); !empty.empty()) {
      return Finish(
          Invalid("{} is set but empty; name a file, or unset it", empty[0]->get_envname()),
          kExitWrongCall);
    }
    return Finish(RunServer(settings));
  });
}

}  // namespace
}  // namespace chaintag

int main(int argc, char** argv) { return chaintag::ServerMain(argc, argv); }
