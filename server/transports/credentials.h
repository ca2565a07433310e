#pragma once

#include <openssl/ssl.h>

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "server/models/file_copy.h"
#include "server/models/file_stamp.h"
#include "server/settings.h"

namespace chaintag {

// The tokens and the TLS context, kept in step with their files.
class Credentials {
 public:
  explicit Credentials(const Settings& settings) : settings_(settings) {}

  // Reads the files that have changed, or that failed last time. An error says what is in force.
  // For one thread at a time; the rest is for any.
  absl::Status Refresh();

  // `authorization` is the header's value.
  absl::Status CheckToken(std::string_view authorization) const;
  // Null without TLS. It asks for a client's certificate if there is an authority for them, and
  // refuses a wrong one, but leaves a missing one to the route, since probes have none.
  std::shared_ptr<SSL_CTX> tls() const;

  // The last files that made a working context. gRPC watches these, since a key that does not fit
  // its certificate would cost it the pair that it has.
  struct TlsFiles {
    FileCopy certificate;
    FileCopy key;
    FileCopy client_authority;
  };
  const TlsFiles& tls_files() const { return tls_files_; }

 private:
  using Digest = std::array<unsigned char, 32>;

  absl::Status ReadTokens();
  absl::Status ReadCertificates();

  const Settings& settings_;
  std::array<FileStamp, 4> stamps_;
  bool has_started_ = false;
  std::optional<std::chrono::steady_clock::time_point> tokens_gone_since_;
  TlsFiles tls_files_;
  mutable std::mutex mutex_;
  std::vector<Digest> tokens_;
  std::shared_ptr<SSL_CTX> tls_;
};

}  // namespace chaintag
