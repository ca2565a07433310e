// The part of a learned tokeniser that spares most chunks its CRF. A chunk is settled if the
// training data nearly always splits chunks of its shape alike, and holds nothing against this one.
// Any other is open.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <bitset>
#include <map>
#include <set>
#include <vector>

#include "model/core/status.h"
#include "model/text/runs.h"

namespace chaintag {

// The rules as they are learned and stored. Their texts are folded.
struct ChunkRuleLists {
  // For the shapes of a chunk's runs, a 1 between each two that are apart and a 0 between the rest.
  std::map<std::string, std::string> cuts;
  std::set<std::string> doubted;    // Chunks, and runs, that leave their chunk open.
  std::set<std::string> ambiguous;  // Those of them for which the chunks on either side count.
  std::set<std::string> divided;    // Runs, and ends such as `n'`, that the CRF sees as characters.
  std::set<std::string> endings;    // Of runs that are both doubted and divided.
  std::set<std::string> scripts;    // The same for all runs of a script, by its ISO 15924 code.
  std::set<std::string> spaces;     // The two shapes around a space that a word may hold.
  std::map<std::string, std::vector<std::string>> expansions;  // The words of tokens such as `del`.
  std::set<std::string> always;  // Those that are expanded wherever they are a word.

  std::string Text() const;
};

// What the rules say of a chunk.
struct Verdict {
  static constexpr size_t kMostBytesCut = 32;
  enum Status : uint8_t { kSettled, kOpen, kAmbiguous };

  uint32_t cuts = 0;  // Bit i is set if a word starts at byte i, from 1 on.
  Status status = kSettled;
  char first_shape = 0;
  char last_shape = 0;
};

// Immutable, so threads may share it.
class ChunkRules {
 public:
  static constexpr size_t kMostRunsInShape = 8;
  static constexpr size_t kMostWordsInToken = 16;
  static constexpr std::array<size_t, 2> kEndingLengths{2, 3};

  static absl::StatusOr<ChunkRules> Parse(std::string_view text);

  // For a chunk of ASCII letters, in a few instructions. If it is false, Judge must say.
  bool IsSurelyOneWord(std::string_view letters) const {
    return (suspects_[EndOf(letters)] & BitOf(letters)) == 0;
  }
  // The same for such a word with one more ASCII character after it: whether that is surely a word
  // too.
  bool IsSurelyCut(std::string_view letters, char last) const {
    const bool is_unusual = letters.size() == 1 || (letters[0] < 'a' && letters[1] < 'a');
    return !is_unusual && letters.size() < Verdict::kMostBytesCut &&
           cut_after_word_[static_cast<uint8_t>(last)][letters[0] < 'a' ? 1 : 0];
  }
  // `scratch` is for folding, here and below.
  Verdict Judge(std::string_view chunk, std::string& scratch) const;
  // `rest` is what follows the run in its chunk.
  bool Divides(const CharacterRun& run, std::string_view rest, std::string& scratch) const;
  bool DividesScript(UScriptCode script) const {
    return std::find(scripts_.begin(), scripts_.end(), script) != scripts_.end();
  }
  bool joins_chunks() const { return joins_chunks_; }
  bool MayJoinAfter(char last_shape) const { return joins_chunks_ && spaces_[last_shape].any(); }
  // Whether a word may run on from one chunk, through `gap`, into the next.
  bool MayJoin(char last_shape, std::string_view gap, char first_shape) const;
  bool AlwaysExpands(std::string_view word, std::string& scratch) const;
  // The words of a token, in its case. Empty if there is no rule for it.
  std::vector<std::string> Expand(std::string_view token) const;

  // The last characters of a folded run, or nothing if it is no longer than that.
  static std::string_view EndingOf(std::string_view run, size_t length);
  // Sets `key` to a run's last letter and the mark after it, such as `n'`, or to nothing.
  static void EndWithMark(const CharacterRun& run, std::string_view rest, std::string& key);
  // Whether it is what may stand between two chunks of one word.
  static bool IsOneSpace(std::string_view gap);

 private:
  static constexpr size_t kShapes = 128;
  enum Flags : uint8_t { kDoubted = 1, kDivided = 2, kEnding = 4, kAmbiguous = 8, kAlways = 16 };
  static constexpr size_t kLetterCodes = 32;

  // The last three letters, in either case.
  static size_t EndOf(std::string_view letters) {
    const auto code = [letters](size_t back) {
      return static_cast<uint8_t>(letters[letters.size() - std::min(back, letters.size())]) %
             kLetterCodes;
    };
    return (code(1) * kLetterCodes + code(2)) * kLetterCodes + code(3);
  }
  static uint8_t BitOf(std::string_view letters) { return 1 << (letters.size() + letters[0]) % 8; }
  void MarkSuspects();

  absl::Status AddRule(std::string_view kind, std::string_view key, std::string_view value);
  uint8_t FlagsOf(std::string_view folded) const;
  uint8_t FlagsOf(const CharacterRun& run, std::string& scratch) const;

  absl::flat_hash_map<std::string, std::string> cuts_;
  absl::flat_hash_map<std::string, uint8_t> flags_;
  absl::flat_hash_map<std::string, std::string> expansions_;  // With tabs between the words.
  std::vector<uint8_t> suspects_;  // At EndOf a word that a rule is about, its BitOf.
  std::array<std::array<bool, 2>, 256> cut_after_word_{};  // In lower case, and capitalised.
  std::vector<UScriptCode> scripts_;
  std::array<std::bitset<kShapes>, kShapes> spaces_;
  bool joins_chunks_ = false;
  bool has_endings_ = false;
};

}  // namespace chaintag
