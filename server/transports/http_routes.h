// What each HTTP request means, apart from how it is read and written.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "server/services.h"

namespace chaintag {

inline constexpr std::string_view kJsonSizeHeader = "Inference-Header-Content-Length";

struct HttpHead {
  std::string_view method;
  std::string_view target;
  std::string_view authorization;
  std::string_view request_id;
  std::string_view host;
  std::string_view origin;
  bool has_client_certificate = false;
  bool is_compressed = false;
};

struct HttpReply {
  unsigned status = 200;
  std::string body = {};
  std::string_view content_type = "application/json";
  std::vector<std::pair<std::string_view, std::string>> headers = {};
};

// Either a job for the request's body, or the reply.
struct HttpRoute {
  std::unique_ptr<Job> job = {};
  HttpReply reply = {};
};

// `sizes` must outlive the job.
HttpRoute Route(Services& services, const HttpHead& head, JsonSizes& sizes);

// The headers that let a page of another origin read a reply, if it may.
void AddCorsHeaders(std::string_view origin, const Settings& settings, HttpReply& reply);

// With `status` 0, the usual one for the error's code.
HttpReply ErrorReply(const absl::Status& error, unsigned status = 0);

// A file of server/playground, built into the program. Empty if there is none of that name.
std::string_view PlaygroundFile(std::string_view name);

}  // namespace chaintag
