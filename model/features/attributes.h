// An attribute is a column after some steps: one value for each position. Macros that begin with
// the same steps share the attributes that those steps make.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/core/arena.h"
#include "model/core/input_spec.h"
#include "model/features/hash.h"
#include "model/features/steps.h"
#include "model/features/word_list.h"

namespace chaintag {

// Of a token. It bounds what an enormous one costs.
inline constexpr size_t kMostCharactersInNgrams = 64;

struct Attribute {
  enum class Source {
    kCell,     // The column as it stands.
    kText,     // A function of its parent's text.
    kJoined,   // Its parent's text, a separator, and the text of a second attribute.
    kOpening,  // For those below that read a list: WordList::OpeningOf its parent. It has no text.
    kNumber,   // Its parent's text as a number; its own text is empty.
    kNgrams,   // Many values a position.
    // These look at the whole sequence, and need only their parent's hashes.
    kShare,
    kList,
    kStarts,
    kInside,
    kEnds,
  };
  static constexpr size_t kNoParent = SIZE_MAX;

  Source source = Source::kCell;
  size_t column = 0;
  size_t parent = kNoParent;
  Step step = {};
  bool wapiti_padding = false;
  TextFunction function = {};
  std::shared_ptr<const WordList> list = {};
  size_t ngram_size = 0;
  // What it is joined to, with the step's argument as the separator; or its list's openings.
  size_t second = kNoParent;

  // The values of the `reach` positions before the sequence, then of as many after it.
  size_t reach = 0;
  std::vector<std::string> padding = {};
  std::vector<TextHash> padding_hashes = {};

  // Every value that one which needs context can have.
  std::vector<std::string> choices = {};
  std::vector<TextHash> choice_hashes = {};

  bool NeedsContext() const { return source >= Source::kShare; }
};

// One attribute's values for a sequence. Index 0 is `reach` positions before the sequence.
struct AttributeValues {
  std::vector<TextHash> hashes;
  std::vector<std::string_view> texts;  // Not kept where only hashes are needed.
  std::vector<float> numbers;
  std::vector<uint32_t> positions;  // For n-grams, which have no padding: where each one is.
};

// Scratch space for one thread.
struct AttributeScratch {
  std::vector<AttributeValues> values;
  Arena texts;
  std::string step_output;
  std::vector<size_t> boundaries;
  std::vector<TextHash*> runs;
  WordList::Matches matches;
};

// Sets the choices of an attribute that needs context.
void ListChoices(Attribute& attribute);

// The attributes that a template reads, parents first. Threads may share a const one.
class Attributes {
 public:
  // The id of the attribute that `macro` reads, which is added if it is new.
  absl::StatusOr<size_t> Add(const Macro& macro, const FeatureSpec& spec, Tokenizer tokenizer);
  // After the last Add: the id of an attribute that joins two, if they are texts of one cell.
  std::optional<size_t> Join(size_t first, const std::string& separator, size_t second,
                             size_t reach);
  // Call once, after all that.
  void MakePadding();

  size_t size() const { return attributes_.size(); }
  const Attribute& operator[](size_t id) const { return attributes_[id]; }

  // The text of one cell, for an attribute that needs nothing else.
  std::string Evaluate(size_t id, std::string_view cell) const;

  // Sizes the values for `length` positions and sets their padding.
  void Prepare(size_t id, size_t length, bool with_texts, AttributeScratch& scratch) const;
  // Fills in a prepared attribute that needs no context. Its parent has been filled with texts.
  absl::Status Fill(size_t id, std::span<const std::string_view> cells, bool with_texts,
                    AttributeScratch& scratch) const;
  // Prepares and fills in the attributes that need context.
  void FillFromContext(size_t length, bool with_texts, AttributeScratch& scratch) const;

 private:
  absl::StatusOr<size_t> AddStep(size_t parent, const Step& step, const FeatureSpec& spec,
                                 Tokenizer tokenizer);

  std::string PaddingOf(size_t id, int distance) const;

  std::vector<Attribute> attributes_;
  size_t joined_ = 0;
  std::vector<size_t> contextual_;  // Those that share a list are adjacent.
};

}  // namespace chaintag
