#include "server/transports/access.h"

#include <absl/strings/ascii.h>
#include <arpa/inet.h>

#include <algorithm>

namespace chaintag {
namespace {

// "Name:80" or "[::1]:80" as "name" or "::1".
std::string NameIn(std::string_view host) {
  std::string_view name =
      host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
  if (name.ends_with('.')) name.remove_suffix(1);
  return absl::AsciiStrToLower(std::string(name));
}

bool IsAddress(const std::string& name) {
  in6_addr address{};
  return inet_pton(AF_INET, name.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, name.c_str(), &address) == 1;
}

// As a browser writes it: in lower case, with no slash after it and no port that goes without
// saying.
std::string Canonical(std::string_view origin) {
  if (origin.ends_with('/')) origin.remove_suffix(1);
  std::string text = absl::AsciiStrToLower(std::string(origin));
  if (text.ends_with(text.starts_with("https:") ? ":443" : ":80")) text.resize(text.rfind(':'));
  return text;
}

}  // namespace

absl::Status CheckHost(std::string_view host, const Settings& settings) {
  // No browser leaves it out.
  if (host.empty()) return absl::OkStatus();
  const std::string name = NameIn(host);
  if (name == "localhost" || IsAddress(name) ||
      std::any_of(settings.allowed_hosts.begin(), settings.allowed_hosts.end(),
                  [&](const std::string& allowed) { return NameIn(allowed) == name; }))
    return absl::OkStatus();
  return absl::PermissionDeniedError(fmt::format(
      "the Host {} is not localhost or an IP address. If it is yours, name it with --allow-host",
      Quoted(name)));
}

bool IsAllowedOrigin(std::string_view origin, const Settings& settings) {
  return std::any_of(
      settings.allowed_origins.begin(), settings.allowed_origins.end(),
      [&](const std::string& allowed) { return Canonical(allowed) == Canonical(origin); });
}

absl::Status CheckOrigin(std::string_view origin, std::string_view host, const Settings& settings) {
  if (origin.empty() || IsAllowedOrigin(origin, settings)) return absl::OkStatus();
  // A proxy may end TLS, so either scheme may be the server's own.
  for (const char* scheme : {"http://", "https://"}) {
    if (Canonical(origin) == Canonical(scheme + std::string(host))) return absl::OkStatus();
  }
  return absl::PermissionDeniedError(
      fmt::format("the Origin {} differs from the Host {}. If it is yours, name it with "
                  "--allow-origin",
                  Quoted(origin), Quoted(host)));
}

}  // namespace chaintag
