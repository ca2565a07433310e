// A chunk is the text between two spaces. It falls into runs: letters of one script, digits, or one
// other character. Marks stay with what they follow.
#pragma once

#include <unicode/uscript.h>

#include <string>
#include <string_view>

namespace chaintag {

struct CharacterRun {
  std::string_view text;
  // One ASCII character for what it looks like.
  //   a x      one lower-case letter, or more     A U X  one capital, only capitals, capitalised
  //   H h K L  Han, hiragana, katakana, others    d      digits
  //   P S      other punctuation, other symbols   ASCII punctuation stands for itself and its like
  char shape = 0;
  UScriptCode script = USCRIPT_INVALID_CODE;  // Digits are USCRIPT_COMMON.

  bool IsAlphanumeric() const { return script != USCRIPT_INVALID_CODE; }
};

// Each takes it off the front of a text that is not empty.
CharacterRun TakeRun(std::string_view& text);
CharacterRun TakeCharacter(std::string_view& text);

// Whether the script is written with no spaces between its words.
bool IsUnspaced(UScriptCode script);

// Appends the form in which text is compared: composed, in lower case and with straight quotes. Of
// a long text, that is only its start.
void AppendFolded(std::string_view text, std::string& out);
std::string Folded(std::string_view text);
inline constexpr size_t kMostBytesFolded = 96;

}  // namespace chaintag
