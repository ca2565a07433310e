// An attribute is a column after some steps: one value for each place. Macros that begin with the
// same steps share the attributes that those steps make.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/core/arena.h"
#include "model/core/input_spec.h"
#include "model/features/batch.h"
#include "model/features/hash.h"
#include "model/features/steps.h"
#include "model/features/word_list.h"

namespace chaintag {

// Of a token. It bounds what an enormous one costs.
inline constexpr size_t kMostCharactersInNgrams = 64;

// An attribute's values, by place. For n-grams and vectors, they are as many as there are.
struct AttributeValues {
  Buffer<TextHash> hashes = {};
  std::vector<std::string_view> texts = {};  // Not kept where only hashes are needed.
  std::vector<float> numbers = {};
  std::vector<uint32_t> places = {};  // If a place has many.
};

struct Attribute {
  static constexpr size_t kNone = SIZE_MAX;

  Derivation derivation = Derivation::kCell;
  size_t column = 0;
  size_t parent = kNone;
  Step step = {};
  bool wapiti_padding = false;
  bool is_long = true;  // Whether its text grows with the cell.
  TextFunction function = {};
  std::shared_ptr<const WordList> list = {};
  WordVectors vectors = {};
  int count = 0;            // The size of its n-grams or its vectors, or its absolute position.
  size_t openings = kNone;  // The attribute that has its list's.

  // The values of some places before a sequence, then of as many after it.
  std::vector<std::string> padding = {};
  std::vector<TextHash> padding_hashes = {};

  // Every value that a share, a list or a vector can give.
  std::vector<std::string> choices = {};
  std::vector<TextHash> choice_hashes = {};

  bool HasManyValues() const {
    return derivation == Derivation::kNgrams || derivation == Derivation::kVector;
  }
  bool NeedsContext() const { return derivation >= Derivation::kShare; }
  // In `padding`, for a distance before the start (below 0) or after the end.
  size_t PaddingAt(ptrdiff_t distance) const {
    return padding.size() / 2 + distance - (distance > 0 ? 1 : 0);
  }
};

// Scratch space for one thread.
struct AttributeScratch {
  std::vector<AttributeValues> values;
  Arena texts;
  std::string step_output;
  std::vector<size_t> boundaries;
  WordList::Matches matches;
};

// Sets the choices of a share or a list.
void ListChoices(Attribute& attribute);

// The attributes that a template reads, parents first. Threads may share a const one.
class Attributes {
 public:
  // The id of the attribute that `macro` reads, which is added if it is new.
  absl::StatusOr<size_t> Add(const Macro& macro, const FeatureSpec& spec, Tokenizer tokenizer);
  // Call before the first Add, with the attributes that the same macros gave.
  void BorrowLists(const Attributes& other);
  // Call once, after the last Add.
  void MakePadding(size_t margin);

  size_t size() const { return attributes_.size(); }
  const Attribute& operator[](size_t id) const { return attributes_[id]; }

  // The text of one cell, for an attribute that needs nothing else.
  std::string Evaluate(size_t id, std::string_view cell) const;

  // Makes room for its values at so many places.
  void Prepare(size_t id, size_t places, bool with_texts, AttributeScratch& scratch) const;
  // Sets its values in the margins of a sequence.
  void Pad(size_t id, Extent extent, bool with_texts, AttributeScratch& scratch) const;
  // Sets its values from `first` on, if it needs no context. Its parent has been filled with texts.
  absl::Status Fill(size_t id, std::span<const std::string_view> cells, size_t first,
                    bool with_texts, AttributeScratch& scratch) const;
  // Prepares, pads and fills the attributes that need context.
  void FillFromContext(const BatchLayout& layout, bool with_texts, AttributeScratch& scratch) const;

 private:
  absl::StatusOr<size_t> AddStep(size_t parent, const Step& step, const FeatureSpec& spec,
                                 Tokenizer tokenizer);
  // For a step that no template can spell.
  size_t AddDerived(size_t parent, Derivation derivation, const Step& step);
  std::string PaddingOf(size_t id, int distance) const;
  void FillAbsolute(size_t id, Extent extent, bool with_texts, AttributeScratch& scratch) const;

  std::vector<Attribute> attributes_;
  std::map<std::pair<size_t, std::string>, std::shared_ptr<const WordList>> lists_;  // By parent.
  size_t margin_ = 0;
  size_t farthest_absolute_ = 0;
  std::vector<size_t> contextual_;  // Those that share a list are adjacent.
};

}  // namespace chaintag
