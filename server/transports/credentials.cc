#include "server/transports/credentials.h"

#include <absl/strings/match.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/sha.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "model/core/text.h"
#include "model/corpus/text_reader.h"

namespace chaintag {
namespace {

// Digests have one length, so comparing them tells nothing of a token's.
std::array<unsigned char, 32> DigestOf(std::string_view token) {
  std::array<unsigned char, 32> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

absl::Status Unusable(const std::string& path, std::string_view what) {
  std::array<char, 256> reason{};
  ERR_error_string_n(ERR_peek_error(), reason.data(), reason.size());
  ERR_clear_error();
  return Invalid("{}: cannot be used as {} in PEM form ({})", path, what, reason.data());
}

absl::StatusOr<std::vector<std::array<unsigned char, 32>>> TokensIn(const std::string& path) {
  CHAINTAG_ASSIGN(const std::string text, ReadTextFile(path));
  std::vector<std::array<unsigned char, 32>> tokens;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = Trim(TakeUntil(rest, '\n'));
    if (!line.empty() && !line.starts_with('#')) tokens.push_back(DigestOf(line));
  }
  if (tokens.empty()) return Invalid("{}: it holds no token; write one on each line", path);
  return tokens;
}

constexpr std::string_view kStaysInForce = "What was read earlier stays in force";

absl::Status Adding(const absl::Status& status, std::string_view outcome) {
  return {status.code(), fmt::format("{}. {}", MessageOf(status), outcome)};
}

}  // namespace

absl::Status Credentials::Refresh() {
  absl::Status status;
  if (!settings_.token_file.empty() && stamps_[0].Changed(settings_.token_file))
    status = ReadTokens();
  if (!status.ok()) stamps_[0].Forget();
  bool changed = false;
  for (size_t stamp = 1; const std::string* path :
                         {&settings_.tls_cert, &settings_.tls_key, &settings_.tls_client_ca}) {
    if (!path->empty()) changed |= stamps_[stamp++].Changed(*path);
  }
  if (const absl::Status read = changed ? ReadCertificates() : absl::OkStatus(); !read.ok()) {
    stamps_[1].Forget();
    status.Update(has_started_ ? Adding(read, kStaysInForce) : read);
  }
  has_started_ = true;
  return status;
}

absl::Status Credentials::ReadTokens() {
  absl::StatusOr<std::vector<Digest>> tokens = TokensIn(settings_.token_file);
  if (!has_started_ && !tokens.ok()) return tokens.status();
  const auto says_none = [&] { return absl::IsInvalidArgument(tokens.status()); };
  if (says_none() && !tokens_.empty()) {
    // A file that is being rewritten is empty for a moment.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    tokens = TokensIn(settings_.token_file);
  }
  const auto now = std::chrono::steady_clock::now();
  tokens_gone_since_ = absl::IsNotFound(tokens.status())
                           ? std::optional(tokens_gone_since_.value_or(now))
                           : std::nullopt;
  const bool is_gone =
      tokens_gone_since_ &&
      now - *tokens_gone_since_ >= std::chrono::duration<double>(settings_.unload_delay);
  if (!tokens.ok() && !says_none() && !is_gone && !tokens_.empty())
    return Adding(tokens.status(), kStaysInForce);
  if (tokens.ok()) spdlog::info("read {}", Counted(tokens->size(), "token"));
  const std::lock_guard lock(mutex_);
  tokens_ = tokens.value_or(std::vector<Digest>());
  return tokens.ok() ? absl::OkStatus() : Adding(tokens.status(), "No token is accepted");
}

absl::Status Credentials::ReadCertificates() {
  TlsFiles files;
  CHAINTAG_TRY(files.certificate.Read(settings_.tls_cert));
  CHAINTAG_TRY(files.key.Read(settings_.tls_key));
  const std::shared_ptr<SSL_CTX> tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  // Otherwise a key with a passphrase would wait for one at the terminal.
  SSL_CTX_set_default_passwd_cb(
      tls.get(), [](char* /*out*/, int /*size*/, int /*writing*/, void* /*data*/) { return 0; });
  // A resumed session would outlive the certificates that it began under.
  SSL_CTX_set_session_cache_mode(tls.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(tls.get(), SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(tls.get(), 0);
  if (SSL_CTX_use_certificate_chain_file(tls.get(), files.certificate.path().c_str()) != 1)
    return Unusable(settings_.tls_cert, "a certificate");
  if (SSL_CTX_use_PrivateKey_file(tls.get(), files.key.path().c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.get()) != 1) {
    return Unusable(settings_.tls_key, "the certificate's key");
  }
  if (!settings_.tls_client_ca.empty()) {
    CHAINTAG_TRY(files.client_authority.Read(settings_.tls_client_ca));
    if (SSL_CTX_load_verify_locations(tls.get(), files.client_authority.path().c_str(), nullptr) !=
        1)
      return Unusable(settings_.tls_client_ca, "an authority's certificate");
    SSL_CTX_set_verify(tls.get(), SSL_VERIFY_PEER, nullptr);
  }
  tls_files_.certificate.Become(files.certificate);
  tls_files_.key.Become(files.key);
  tls_files_.client_authority.Become(files.client_authority);
  spdlog::info("read the TLS certificates");
  const std::lock_guard lock(mutex_);
  tls_ = tls;
  return absl::OkStatus();
}

absl::Status Credentials::CheckToken(std::string_view authorization) const {
  if (settings_.token_file.empty()) return absl::OkStatus();
  if (!absl::EqualsIgnoreCase(std::string(TakeUntil(authorization, ' ')), "bearer")) {
    return absl::UnauthenticatedError(
        "this needs a token, in the header authorization: Bearer TOKEN");
  }
  const Digest given = DigestOf(Trim(authorization));
  bool known = false;
  const std::lock_guard lock(mutex_);
  for (const Digest& token : tokens_)
    known |= CRYPTO_memcmp(token.data(), given.data(), given.size()) == 0;
  return known ? absl::OkStatus()
               : absl::UnauthenticatedError("the token is not one of the server's");
}

std::shared_ptr<SSL_CTX> Credentials::tls() const {
  const std::lock_guard lock(mutex_);
  return tls_;
}

}  // namespace chaintag
