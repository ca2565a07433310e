#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <string>
#include <vector>

#include "model/core/input_spec.h"
#include "model/features/batch.h"
#include "model/features/hash.h"
#include "model/features/key_table.h"

namespace chaintag {

inline constexpr size_t kMaxTokensInEntry = 32;

// A list of entries of one or more tokens, each with an optional value: a gazetteer, a map of word
// clusters, or the lexicon of a training set. Immutable, so threads may share it.
class WordList {
 public:
  // `content` has an entry a line: its tokens, then perhaps a tab and its value. `describe` gives
  // the form in which a token is compared. Of two equal entries, the first counts.
  static absl::StatusOr<WordList> Parse(std::string_view content, std::string_view name,
                                        Tokenizer tokenizer,
                                        absl::FunctionRef<TextHash(std::string_view)> describe);

  // What features tell of an entry. Kind 0 stands for none.
  struct Kind {
    size_t length = 0;
    std::string value;
  };
  const std::vector<Kind>& kinds() const { return kinds_; }

  // An entry's length above the number of its kind, so that longer entries are greater. The two
  // bits between them are free.
  using Match = uint64_t;
  static constexpr int kLengthShift = 34;
  static uint32_t KindOf(Match match) { return static_cast<uint32_t>(match); }

  // What the list holds that begins with a token. It has the form of a hash, so that it can be
  // remembered with the token's others.
  TextHash OpeningOf(const TextHash& token) const;

  // The longest entry that a position starts, lies strictly inside, and ends.
  struct Longest {
    Match starts;
    Match inside;
    Match ends;
  };
  struct Matches {
    Buffer<Longest> longest;  // By place.

    // Scratch, for the places at which an entry may yet start: from each to its sequence's end.
    struct Rest {
      uint32_t place;
      uint32_t length;
    };
    Buffer<Rest> rests;
    Buffer<uint64_t> keys;
    Buffer<uint64_t> nodes;
  };
  // Tokens and their openings are by place.
  void FindAll(const BatchLayout& layout, const TextHash* tokens, const TextHash* openings,
               Matches& matches) const;

  // The value of a one-token entry, or the empty string.
  std::string_view ValueOf(const TextHash& token) const;

 private:
  // A trie. The hash of some tokens leads to their Match, if they are an entry, with a bit for
  // whether a longer one begins with them.
  KeyTable nodes_;
  std::vector<Kind> kinds_;
};

}  // namespace chaintag
