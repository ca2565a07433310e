// Keeps web pages from using the server through their visitors' browsers.
#pragma once

#include <string_view>

#include "server/settings.h"

namespace chaintag {

// A page can reach a server on loopback under a name of its own, by DNS rebinding.
absl::Status CheckHost(std::string_view host, const Settings& settings);

// `origin` is empty if the request has none.
absl::Status CheckOrigin(std::string_view origin, std::string_view host, const Settings& settings);

// Whether --allow-origin names it.
bool IsAllowedOrigin(std::string_view origin, const Settings& settings);

}  // namespace chaintag
