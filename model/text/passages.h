// A passage is what the CRF of a learned tokeniser labels: an open chunk, or several between which
// a word may run on. Its positions are atoms: its runs, or the characters of those that are
// divided. Training and tagging find passages with the same code.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>

#include "model/core/sequence.h"
#include "model/features/word_key.h"
#include "model/text/chunk_rules.h"

namespace chaintag {

// The CRF's labels are B, M, E and S, which make words of atoms. These are their types.
inline constexpr std::string_view kTiedType = "tied";          // It goes on with a multiword token.
inline constexpr std::string_view kExpandedType = "expanded";  // It stands for several words.

// What starts at a place in a text.
enum class WordStart : uint8_t { kNone, kPlain, kTied, kExpanded };

struct Passage {
  // The CRF's input. Texts are folded, and the parts of a chunk are cut short at a few atoms.
  enum Columns {
    kAtom,
    kShape,  // With the spaces beside it.
    kKind,   // The same, but telling only letters, digits and other characters apart.
    kHead,   // The chunk before the atom.
    kTail,   // The chunk from the atom on.
    kHeadShape,
    kTailShape,   // With the kind of character that the next chunk starts with.
    kWordBefore,  // At the first atom of an ambiguous chunk, the chunk before it.
    kWordAfter,   // At the last, the one after it.
    kColumnCount
  };

  std::vector<std::string_view> atoms;  // In the text.
  Sequence sequence;
  std::vector<WordStart> starts;  // The decision: one for each atom.
};

// Splits text by chunk rules, and has its caller decide on each passage. Scratch space for one
// thread. The rules must outlive it.
class PassageFinder {
 public:
  // Sets the passage's starts, or returns false to stop.
  using Decide = absl::FunctionRef<bool(Passage&)>;
  struct Mark {
    uint32_t position;
    WordStart start;
  };

  // If it `remembers`, a decision must follow from the passage's columns, and may be used again.
  PassageFinder(const ChunkRules& rules, bool remembers)
      : rules_(rules), remembers_(remembers), known_(kPairs) {}

  // Overwrites `words`. It may stop once it has more than `limit`, or if there are more chunks than
  // that, which then count as the words.
  void Split(std::string_view text, size_t limit, Column& words, Decide decide);
  // The most that it holds for its passages and its memory of chunks.
  static size_t ScratchBytes(size_t text_bytes) {
    constexpr size_t kPerAtom = 2 * (Passage::kColumnCount + 2) * sizeof(std::string_view);
    constexpr size_t kCopiesOfText = 4;
    return kPairs * sizeof(KnownPair) + std::min(text_bytes, kMostAtoms) * kPerAtom +
           kCopiesOfText * text_bytes;
  }
  // Those of the words that are not plain.
  const std::vector<Mark>& marks() const { return marks_; }

 private:
  static constexpr size_t kPairs = 8'192;
  static constexpr size_t kMostAtoms = 16'384;  // In a passage.
  // What is known of a chunk. Once an open one has been decided, the masks are those of that
  // decision.
  struct Known {
    WordKey key{};
    uint32_t cuts = 0;
    uint32_t tied = 0;
    uint32_t expanded = 0;
    Verdict::Status status = Verdict::kSettled;
    char first_shape = 0;
    char last_shape = 0;
    char next_kind = 0;  // For which it was decided, or 0.
  };
  // A cache line. A decision is kept before a mere verdict, which costs less to find again.
  struct alignas(64) KnownPair {
    Known first;
    Known second;
  };
  // Where an atom starts in `folded_` and in `shapes_`.
  struct Place {
    uint32_t folded;
    uint32_t shape;
  };

  Known& Recall(std::string_view chunk);
  char KindAfter(size_t index) const;
  bool Joins(size_t index, char last_shape);
  // Each takes chunk `index`, and those that it joins, and leaves that at the last.
  bool TakeChunk(size_t& index, Column& words, Decide decide);
  bool TakePassage(size_t& index, bool is_ambiguous, Column& words, Decide decide);
  void Begin(std::string_view chunk_before);
  void AddAtom(const CharacterRun& atom);
  void FillColumns(std::string_view chunk_after, char next_kind);
  bool AddWordsOfPassage(Column& words, Decide decide);
  void AddWordsOfChunk(std::string_view chunk, const Known& known, Column& words);

  const ChunkRules& rules_;
  const bool remembers_;
  std::vector<KnownPair> known_;
  Column chunks_;
  std::vector<Mark> marks_;
  Passage passage_;
  // Both have a space before and after each chunk.
  std::string folded_;
  std::string shapes_;
  std::vector<Place> places_;
  std::string scratch_;
};

}  // namespace chaintag
