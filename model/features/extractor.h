#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "model/core/buffer.h"
#include "model/features/groups.h"
#include "model/features/keys.h"

namespace chaintag {

// A sequence's keys, and the scratch space that made them. For one thread.
struct Extraction {
  // Group by group, those of edges last. From ExtractWith, the regular groups come first.
  Buffer<Key> keys;
  size_t size = 0;                 // Those past it are only room.
  std::vector<size_t> group_ends;  // Into `keys`, if every key was asked for.
  size_t regular_end = 0;
  size_t state_end = 0;
  size_t length = 0;
  AttributeScratch attributes;
  std::array<KeyLines, kKeySpaces> tables;  // Optional.

  std::span<Key> Append(size_t count) {
    size += count;
    if (keys.size() < size) keys.resize(size);
    return {&keys[size - count], count};
  }
  std::span<const Key> AllKeys() const { return {keys.data(), size}; }
  std::span<const Key> StateKeys() const { return {keys.data(), state_end}; }
  std::span<const Key> EdgeKeys() const { return AllKeys().subspan(state_end); }
  std::span<const Key> KeysOf(size_t group) const {
    return {keys.data() + (group == 0 ? 0 : group_ends[group - 1]),
            keys.data() + group_ends[group]};
  }
};

// What the extractor reads: `sequence`, with `columns` in place of its own.
struct FeatureInput {
  std::span<const Column> columns;
  const Ragged<NamedFeature>* features;
  size_t length;  // At least 1.
};

// Lets a caller do once for each distinct word what depends on that word alone.
class WordMemory {
 public:
  // Accounts for the own keys of a sequence's `words`, and writes their shared hashes: a run for
  // each shared attribute. Both come from Extractor::ExtractWord.
  virtual void Recall(size_t column, std::span<const std::string_view> words,
                      std::span<TextHash* const> shared) = 0;

 protected:
  ~WordMemory() = default;
};

// Turns sequences into keys, in training and in tagging alike. Immutable, so threads may share it.
class Extractor {
 public:
  static absl::StatusOr<Extractor> Create(const FeatureSpec& spec, const InputSpec& input);

  const std::vector<Group>& groups() const { return groups_; }
  // Rows reach at most this many positions outside a sequence.
  size_t margin() const { return margin_; }
  bool has_edge_keys() const { return has_edge_keys_; }

  // Gives every key, and keeps what Body needs.
  absl::Status Extract(const FeatureInput& input, Extraction& out) const;
  // The text of the `index`th key of a group, which follows a member's prefix in a feature's name.
  void Body(const FeatureInput& input, const Extraction& extraction, size_t group, size_t index,
            std::string& body) const;

  // The fast way for tagging: it leaves the keys of single words to `memory`, and the fixed ones
  // out.
  absl::Status ExtractWith(WordMemory& memory, const FeatureInput& input, Extraction& out) const;

  // The scratch space that Extract or ExtractWith takes at most, for each position, each byte of
  // the cells and each place where n-grams start. That of Extract also covers ExtractWord.
  struct Appetite {
    size_t per_position = 0;
    size_t per_byte = 0;
    size_t per_ngram = 0;

    size_t ForText(size_t bytes, size_t positions) const {
      return bytes * per_byte + std::min(bytes, positions * kMostCharactersInNgrams) * per_ngram;
    }
  };
  Appetite AppetiteFor(bool every_key) const;

  // For ExtractWith: the groups whose keys come first. Each has a key of value 1 at every position
  // from 1 - slots on.
  const std::vector<size_t>& regular_groups() const { return regular_groups_; }

  // How the features of one column's words fall, if steps make them worth remembering.
  struct WordPlan {
    std::vector<size_t> attributes;  // That need no context.
    bool has_steps = false;
    bool remembered = false;
    std::vector<size_t> shared;  // Attributes that something other than the word's own keys reads.
    int first_position = 0;      // Its own keys' rows cover these positions, relative to its own.
    int end_position = 1;
  };
  const std::vector<WordPlan>& word_plans() const { return word_plans_; }
  // The state keys that read nothing but this word, as if it stood at position 0.
  void ExtractWord(size_t column, std::string_view word, Extraction& out, TextHash* shared) const;

  // The keys that are the same for every sequence: those of lines with no macro, at position 0; or
  // those of single words that read the padding, with position 0 at the sequence's start or just
  // past its end.
  enum class Fixed { kEverywhere, kBeforeStart, kAfterEnd };
  void ExtractFixed(Fixed which, Extraction& out) const;

 private:
  static constexpr size_t kNoColumn = SIZE_MAX;

  void PlanWords(size_t columns);
  absl::Status Run(const FeatureInput& input, WordMemory* memory, Extraction& out) const;
  absl::Status FillColumn(size_t column, std::span<const std::string_view> cells, bool with_texts,
                          AttributeScratch& scratch) const;
  void RecallColumn(size_t column, const Column& cells, WordMemory& memory,
                    AttributeScratch& scratch) const;
  // Adds the group's keys for positions [begin, end).
  void AddKeys(const Group& group, int begin, int end, Extraction& out) const;
  // For a plain group of that many parts, or with 0 for any group.
  template <size_t kParts>
  void MakeKeysOf(const Group& group, int begin, std::span<Key> keys, const Extraction& out) const;
  // Those for every position that the group can reach.
  void AddTemplateKeys(const Group& group, Extraction& out) const;
  void AddNgramKeys(const Group& group, Extraction& out) const;
  void AddAllKeys(const Group& group, const FeatureInput& input, Extraction& out) const;
  bool HasNgrams(const Group& group) const;
  size_t IndexOf(const GroupPart& part, int position, size_t length) const;

  Attributes attributes_;
  std::vector<Group> groups_;
  std::vector<WordPlan> word_plans_;
  std::vector<size_t> word_columns_;  // For each group: the remembered column that is all it reads.
  std::vector<size_t> regular_groups_;
  std::vector<size_t> other_groups_;  // That ExtractWith has keys for.

  size_t margin_ = 0;
  bool has_edge_keys_ = false;
};

}  // namespace chaintag
