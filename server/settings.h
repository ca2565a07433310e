#pragma once

#include <string>
#include <vector>

#include "model/core/limits.h"
#include "model/corpus/json_reader.h"

namespace chaintag {

// docs/server.md describes each. Times are in seconds.
struct Settings {
  std::string models;
  double watch_interval = 0.5;
  double unload_delay = 10;

  std::string host = "127.0.0.1";
  uint16_t grpc_port = 50051;
  uint16_t http_port = 8080;
  bool no_http = false;
  size_t threads = 1;

  size_t max_message_bytes = kMaxMessageBytes;
  size_t max_reply_bytes = kMaxMessageBytes;
  size_t max_sequences = kMaxSequencesPerCall;
  size_t max_positions = Limits().positions;
  size_t max_lattice_cells = 64'000'000;
  size_t max_nbest = Limits().nbest;
  size_t max_json_depth = kDefaultJsonDepth;
  size_t max_queue = 256;
  size_t max_bytes_in_flight = size_t{512} << 20;
  size_t max_memory = 0;  // 0 for a share of what the process may use.
  size_t max_connections = 4096;
  size_t max_streams = 1024;
  double io_timeout = 30;
  // Longer than load balancers keep an idle connection, so that it is they who close it.
  double idle_timeout = 650;
  double max_connection_age = 300;

  double shutdown_delay = 0;
  double grace_period = 20;

  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string token_file;
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> allowed_origins;

  std::string log_format = "text";
  std::string log_level = "info";
};

}  // namespace chaintag
