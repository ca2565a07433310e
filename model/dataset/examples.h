// Labelled sequences with their features extracted and their text let go.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <vector>

#include "model/core/label_set.h"
#include "model/corpus/record.h"
#include "model/dataset/example_keys.h"

namespace chaintag {

struct Example {
  size_t first = 0;  // Its first position among all the examples'.
  size_t length = 0;
  float weight = 1;
  uint32_t file = 0;
  uint64_t input_hash = 0;  // Equal for equal inputs.
  // For each column of words, the word at each position and at the places of its margins.
  std::vector<uint32_t> words = {};
  std::vector<Occurrence> occurrences = {};  // Of the other keys, those of state features first.
  size_t state_count = 0;
  std::vector<float> vectors = {};
};

// The words of a column. Two with the same keys are one.
struct Vocabulary {
  int first_offset;  // As in WordColumn.
  size_t width;
  Ragged<Occurrence> words = {};
};

// The examples of a job, for training and held out alike. Labels are numbered as they appear.
class Examples {
 public:
  // A distinct key, and the body of the features that it stands for.
  struct Entry {
    uint64_t key;
    uint32_t group;
    uint32_t body_end;
  };

  // Gives labels their numbers ahead of any example.
  absl::StatusOr<Label> AddLabel(std::string_view name);
  // Adds an example with no features yet. `length` is at least 1.
  absl::Status Add(const Record& record, const std::string& file, size_t length);
  // Gives some examples the features that `keys` has just extracted for them.
  absl::Status SetFeatures(std::span<const size_t> indexes, ExampleKeys& keys);
  // Frees what only adding needs.
  void Seal();
  // Frees what only building a Problem needs.
  void ReleaseFeatures();

  Examples WithoutFeatures() const;

  size_t size() const { return examples_.size(); }
  const Example& operator[](size_t index) const { return examples_[index]; }
  std::span<float> MutableVectors(size_t index) { return examples_[index].vectors; }

  const std::vector<std::string>& label_names() const { return label_names_; }
  // One label if it is known, several if it is one of them, and none if it is unknown. Known
  // labels of adjacent positions are adjacent in memory.
  std::span<const Label> LabelsAt(const Example& example, size_t position) const;
  // Equal for equal inputs with equal labels.
  uint64_t HashWithLabels(const Example& example) const;
  // "file:line".
  std::string LineOf(const Example& example, size_t position) const;

  const std::vector<Vocabulary>& vocabularies() const { return vocabularies_; }
  // Those of one column, from the first place of the example's margin.
  std::span<const uint32_t> WordsOf(const Example& example, size_t column) const {
    const size_t places = example.words.size() / vocabularies_.size();
    return std::span(example.words).subspan(column * places, places);
  }
  const Buffer<Entry>& entries() const { return entries_; }
  // The least that counting the features takes.
  size_t BytesToCount() const;
  size_t body_bytes() const { return bodies_.size(); }
  std::string_view BodyOf(size_t entry) const {
    return {bodies_.data() + (entry == 0 ? 0 : entries_[entry - 1].body_end),
            bodies_.data() + entries_[entry].body_end};
  }

 private:
  static constexpr Label kInSet = Label{1} << 31;  // The other bits index `label_sets_`.

  // Each makes an occurrence's entry one of `entries_`, in place of an index of a key.
  absl::Status Intern(const Extractor& extractor, const Extraction& keys,
                      std::span<Occurrence> occurrences);
  absl::Status Adopt(const Extractor& extractor, const ExampleKeys::NewWords& made, size_t column,
                     std::vector<uint32_t>& ids);

  std::vector<Example> examples_;
  std::vector<std::string> files_;
  std::vector<std::string> label_names_;
  absl::flat_hash_map<std::string, Label> label_ids_;
  std::vector<Label> labels_;  // A position each, as is the next.
  std::vector<uint32_t> lines_;
  Ragged<Label> label_sets_;

  size_t occurrences_ = 0;
  Buffer<Entry> entries_;
  Buffer<char> bodies_;
  absl::flat_hash_map<uint64_t, uint32_t> entry_ids_;
  std::vector<Vocabulary> vocabularies_;
  absl::flat_hash_map<std::pair<size_t, uint64_t>, uint32_t> word_ids_;  // By column and digest.
  std::string body_;                                                     // Scratch.
};

}  // namespace chaintag
