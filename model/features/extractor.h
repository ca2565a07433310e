#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "model/core/buffer.h"
#include "model/features/groups.h"

namespace chaintag {

// Keys, and the scratch space that made them. For one thread.
struct Extraction {
  bool with_texts = false;  // Set by the owner, if it wants bodies.
  Buffer<Key> keys;         // Group by group.
  std::vector<size_t> group_ends;
  bool is_of_words = false;
  std::vector<std::string_view> names;  // Of the named features, with texts.
  AttributeScratch attributes;

  // Those of the groups in [first, end).
  std::span<const Key> KeysOf(size_t first, size_t end) const {
    const auto begin_of = [this](size_t group) { return group == 0 ? 0 : group_ends[group - 1]; };
    return {keys.data() + begin_of(first), keys.data() + begin_of(end)};
  }
  std::span<const Key> KeysOf(size_t group) const { return KeysOf(group, group + 1); }
};

// A column whose cells are kept as words: what depends on one of them alone is worked out once.
struct WordColumn {
  size_t column;
  std::vector<size_t> shared = {};  // The attributes of a word that its context's keys read.
  // A word's own keys lead to scores for `width` places, from this far from its own.
  int first_offset = 0;
  size_t width = 1;
};

// Turns batches into keys. Immutable, so threads may share it.
class Extractor {
 public:
  static absl::StatusOr<Extractor> Create(const FeatureSpec& spec, const InputSpec& input);
  // For a template that has been parsed. `like` is an extractor of the same, which lends its lists
  // other than the lexicon.
  static absl::StatusOr<Extractor> Create(const Template& lines, const FeatureSpec& spec,
                                          const InputSpec& input, const Extractor* like = nullptr);

  const std::vector<Group>& groups() const { return groups_; }
  // The groups of a scope are those from its first to the next scope's.
  size_t FirstGroup(Scope scope) const { return first_groups_[static_cast<size_t>(scope)]; }
  std::span<const Key> KeysIn(Scope scope, const Extraction& extraction) const {
    return extraction.KeysOf(FirstGroup(scope), first_groups_[static_cast<size_t>(scope) + 1]);
  }
  const std::vector<WordColumn>& word_columns() const { return word_columns_; }
  // The farthest that a line reads from its own position, which batches must be padded by.
  size_t margin() const { return margin_; }
  bool has_edge_keys() const { return has_edge_keys_; }

  // Gives every key of the batch.
  absl::Status Extract(const InputBatch& batch, Extraction& out) const;

  // The same keys in two parts, so that the first need be made only once for each word. Word i's
  // keys fall in the `width` places from i · width, and its attributes' values are at place i.
  void ExtractWords(const WordColumn& column, std::span<const std::string_view> words,
                    Extraction& out) const;
  // The words are the places of a margin before a sequence, and then of one after it.
  void ExtractPadding(const WordColumn& column, Extraction& out) const;
  // Between these two, the caller sets the shared attributes of the words at every place.
  void PrepareContext(const InputBatch& batch, Extraction& out) const;
  absl::Status ExtractContext(const InputBatch& batch, Extraction& out) const;

  // The text of the `index`th key of a group, which follows a member's prefix in a feature's name.
  void Body(const Extraction& extraction, size_t group, size_t index, std::string& body) const;

  // The most scratch space that extraction takes, for each place, each byte of the cells and each
  // place where n-grams start.
  struct Appetite {
    size_t per_place = 0;
    size_t per_byte = 0;
    size_t per_ngram = 0;

    size_t ForText(size_t bytes, size_t positions) const {
      return bytes * per_byte + std::min(bytes, positions * kMostCharactersInNgrams) * per_ngram;
    }
  };
  // That of ExtractContext alone, or with the words' too.
  Appetite AppetiteFor(bool with_words) const;

 private:
  void FindWordColumns();
  void Begin(Extraction& out) const;
  absl::Status Run(const InputBatch& batch, bool with_words, Extraction& out) const;
  void AddWordKeys(const WordColumn& column, size_t count, Extraction& out) const;

  Attributes attributes_;
  std::vector<Group> groups_;
  std::array<size_t, kScopes + 1> first_groups_{};
  std::vector<std::vector<size_t>> plain_attributes_;  // Of each column: they need no context.
  std::vector<bool> has_words_;                        // For each column.
  std::vector<WordColumn> word_columns_;
  size_t margin_ = 0;
  bool has_edge_keys_ = false;
};

}  // namespace chaintag
