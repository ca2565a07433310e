#pragma once

#include <memory>
#include <string>

#include "model/core/sequence.h"

namespace re2 {
class RE2;
}

namespace chaintag {

// The user's own tokeniser: each match is a token. Immutable, so threads may share it.
class TokenRegex {
 public:
  // In bytes. A longer match may be cut.
  static constexpr size_t kLongestMatch = 1'024;

  static absl::StatusOr<TokenRegex> Compile(const std::string& pattern);

  // A token neither begins nor ends with white space, and a tab or a line break ends it. Stops once
  // it has more than `limit`.
  void Tokenize(std::string_view text, Column& tokens, size_t limit) const;

 private:
  std::shared_ptr<const re2::RE2> regex_;
};

}  // namespace chaintag
