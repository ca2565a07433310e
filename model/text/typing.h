#pragma once

#include <span>
#include <string>

#include "model/text/worded_text.h"

namespace chaintag {

// Turns tokens back into text as people type it: `did n't ( yet ) .` into `didn't (yet).` The data
// shows which spaces were put there. Where most commas are part of a token, as in `St.,`, it was
// split at spaces, and so none was.
class Typist {
 public:
  // `are_characters` says that the tokens are the characters of a text.
  Typist(std::span<const WordedText> sample, bool are_characters);

  // The text has a space after each token.
  void Type(WordedText& text) const;

 private:
  struct Sides {
    bool left = false;
    bool right = false;
  };
  struct OpenQuotes {
    bool is_single = false;
    bool is_double = false;
  };

  // The sides of a token that have no space.
  Sides TightSides(std::string_view before, std::string_view token, std::string_view after,
                   OpenQuotes& quotes) const;

  bool are_characters_;
  bool is_unspaced_ = false;
  bool has_loose_punctuation_ = false;
  std::string loose_connectors_;  // Those of `-` and `/` that are mostly tokens by themselves.
};

}  // namespace chaintag
