#pragma once

#include <map>
#include <optional>

#include "model/dataset/label_tally.h"
#include "model/dataset/lexicon.h"
#include "model/dataset/training_data.h"

namespace chaintag {

// The lists that a template takes from the training data: the lexicon, and counts of labels.
class LearnedLists {
 public:
  // The template of `data` must compile. `sequences` hold the columns of the examples,
  // and `taught` the rising indexes of those that the lists may learn from.
  static absl::StatusOr<LearnedLists> Create(const TrainingData& data, const Model* init,
                                             std::span<const Sequence> sequences,
                                             std::span<const size_t> taught);

  // Puts them in `spec`, without what one fold holds or with all.
  void Write(std::optional<size_t> hidden_fold, size_t min_count, FeatureSpec& spec) const;

  // Whether one fold has so much of the data that no labels are counted.
  bool skips_labels() const { return skips_labels_; }

 private:
  bool skips_labels_ = false;
  std::optional<Lexicon> lexicon_;
  std::map<std::string, LabelTally> tallies_;
};

// Learns the model's lists from the `taught` ones among `sequences`, and extracts the features of
// all: for a taught one with the lists of the other folds, and for the rest with the whole lists.
// The data's extractor must have the template's other lists.
absl::Status ExtractWithLearnedLists(std::span<const Sequence> sequences,
                                     std::span<const size_t> taught, const DatasetOptions& options,
                                     const Model* init, TrainingData& data);

// A copy of `data`, which has kept its sequences, with lists that know only the taught ones.
absl::StatusOr<TrainingData> WithListsFrom(std::span<const size_t> taught, const TrainingData& data,
                                           DatasetOptions options, const Model* init);

}  // namespace chaintag
