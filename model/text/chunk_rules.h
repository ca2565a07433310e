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
  std::set<std::string> doubted;  // Chunks, and runs, that leave their chunk open.
  std::set<std::string> divided;  // Runs that the CRF sees as characters.
  std::set<std::string> endings;  // Of runs that are both doubted and divided.
  std::set<std::string> scripts;  // The same for all runs of a script, by its ISO 15924 code.
  std::set<std::string> spaces;   // The two shapes around a space that a word may hold.
  std::map<std::string, std::vector<std::string>> expansions;  // The words of tokens such as `del`.

  std::string Text() const;
};

// What the rules say of a chunk.
struct Verdict {
  static constexpr size_t kMostBytesCut = 32;

  uint32_t cuts = 0;  // Bit i is set if a word starts at byte i, from 1 on.
  bool is_open = false;
  char first_shape = 0;
  char last_shape = 0;
};

// Immutable, so threads may share it.
class ChunkRules {
 public:
  static constexpr size_t kMostRunsInShape = 8;
  static constexpr std::array<size_t, 2> kEndingLengths{2, 3};

  static absl::StatusOr<ChunkRules> Parse(std::string_view text);

  // `scratch` is for folding, here and below.
  Verdict Judge(std::string_view chunk, std::string& scratch) const;
  bool Divides(const Run& run, std::string& scratch) const;
  bool DividesScript(UScriptCode script) const {
    return std::find(scripts_.begin(), scripts_.end(), script) != scripts_.end();
  }
  bool joins_chunks() const { return joins_chunks_; }
  // Whether a word may run on from one chunk, through `gap`, into the next.
  bool MayJoin(char last_shape, std::string_view gap, char first_shape) const;
  // The words of a token, in its case. Empty if there is no rule for it.
  std::vector<std::string> Expand(std::string_view token) const;

  // The last characters of a folded run, or nothing if it is no longer than that.
  static std::string_view EndingOf(std::string_view run, size_t length);
  // Whether it is what may stand between two chunks of one word.
  static bool IsOneSpace(std::string_view gap);

 private:
  static constexpr size_t kShapes = 128;
  enum Flags : uint8_t { kDoubted = 1, kDivided = 2, kEnding = 4 };

  absl::Status AddRule(std::string_view kind, std::string_view key, std::string_view value);
  uint8_t FlagsOf(std::string_view folded) const;
  bool Has(Flags flag, const Run& run, std::string& scratch) const;

  absl::flat_hash_map<std::string, std::string> cuts_;
  absl::flat_hash_map<std::string, uint8_t> flags_;
  absl::flat_hash_map<std::string, std::string> expansions_;  // With tabs between the words.
  std::vector<UScriptCode> scripts_;
  std::bitset<kShapes * kShapes> spaces_;
  bool joins_chunks_ = false;
  bool has_endings_ = false;
};

}  // namespace chaintag
