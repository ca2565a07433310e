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

struct Passage {
  // The CRF's input. Texts are folded, and the parts of a chunk are cut short at a few atoms.
  enum Columns {
    kAtom,
    kShape,  // With the spaces beside it.
    kKind,   // The same, but telling only letters, digits and other characters apart.
    kHead,   // The chunk before the atom.
    kTail,   // The chunk from the atom on.
    kHeadShape,
    kTailShape,   // With the first shape of the next chunk.
    kWordBefore,  // At the first atom, the chunk before the passage.
    kWordAfter,   // At the last, the one after it.
    kColumnCount
  };

  std::vector<std::string_view> atoms;  // In the text.
  Sequence sequence;
};

// Scratch space for one thread. The rules must outlive it.
class PassageFinder {
 public:
  explicit PassageFinder(const ChunkRules& rules) : rules_(rules), verdicts_(kRemembered) {}

  // Goes through a text's chunks in order. It appends the words of a settled one to `words`, and
  // calls `decide` on each passage. Stops if that returns false.
  void Find(std::span<const std::string_view> chunks, Column& words,
            absl::FunctionRef<bool(Passage&)> decide);

 private:
  static constexpr size_t kRemembered = 4096;
  struct Remembered {
    WordKey key{};
    Verdict verdict;
  };
  // Where an atom starts in `folded_` and in `shapes_`.
  struct Place {
    uint32_t folded;
    uint32_t shape;
  };

  Verdict VerdictOn(std::string_view chunk);
  // Takes the passage that begins at chunk `index`, and leaves that at its last.
  bool TakePassage(std::span<const std::string_view> chunks, size_t& index,
                   absl::FunctionRef<bool(Passage&)> decide);
  bool Joins(std::span<const std::string_view> chunks, size_t index, const Verdict& verdict);
  void Begin(std::string_view chunk_before);
  void AddAtom(const Run& atom);
  Passage& Finish(std::string_view chunk_after);

  const ChunkRules& rules_;
  std::vector<Remembered> verdicts_;
  Passage passage_;
  // Both have a space before and after each chunk.
  std::string folded_;
  std::string shapes_;
  std::vector<Place> places_;
  std::string scratch_;
};

}  // namespace chaintag
