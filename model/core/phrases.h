#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/core/status.h"

namespace chaintag {

// An entry of a user dictionary: one word or, with a type, one span.
struct Phrase {
  std::string text;
  std::string type = {};
  // Added to the score of each of its labels. Without it, they are forced.
  std::optional<float> weight = {};
};

// Immutable, and cheap to copy.
class Phrases {
 public:
  Phrases() = default;
  // A run of white space becomes one space. Of equal texts, the first counts.
  static absl::StatusOr<Phrases> Create(std::vector<Phrase> phrases);

  // A line for each: its text, type and weight, with tabs between them.
  std::string Text() const;
  static absl::StatusOr<Phrases> FromText(std::string_view text);

  bool empty() const { return all().empty(); }
  // In the order of their texts' bytes.
  std::span<const Phrase> all() const {
    return parts_ ? parts_->phrases : std::span<const Phrase>();
  }
  // Each once, and the empty one too.
  std::span<const std::string> types() const {
    return parts_ ? parts_->types : std::span<const std::string>();
  }

 private:
  struct Parts {
    std::vector<Phrase> phrases;
    std::vector<std::string> types;
  };
  std::shared_ptr<const Parts> parts_;
};

}  // namespace chaintag
