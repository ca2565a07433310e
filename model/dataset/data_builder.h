#pragma once

#include "model/dataset/example_filler.h"
#include "model/dataset/training_data.h"

namespace chaintag {

struct CompiledSplitting;

// Turns labelled sequences, with no raw text, into a job's examples. They are held as text only
// until the features are settled: for a sample, or to the end if the features may take lists from
// the data. What it is given must outlive it.
class DataBuilder {
 public:
  // Features are chosen from so many, or more.
  static constexpr size_t kSamplePositions = 20'000;

  DataBuilder(const DatasetOptions& options, const Model* init) : options_(options), init_(init) {}

  // Call in this order: Begin, Add for each training sequence, EndTraining, Add for each held-out
  // one, and Finish.
  absl::Status Begin();
  absl::Status Add(const Record& record, const std::string& file);
  // `splitting` is the model's, or null if it takes no raw text.
  absl::Status EndTraining(std::optional<Scheme> scheme,
                           const CompiledSplitting* splitting = nullptr);
  TrainingData Finish() &&;

  // Lets the held sequences go as soon as it can, if it is called after each Add.
  absl::Status SettleIfSampled();

  const Examples& examples() const { return examples_; }
  // Once training has ended.
  const Marking& marking() const { return info_.labels.marking(); }
  // Those that the user's template reads, if there is one.
  std::optional<size_t> template_columns() const { return template_columns_; }
  // The features depend on whether its tokeniser is `characters`, and on nothing else of that. One
  // that is set before the first Add is kept.
  InputSpec& input() { return info_.input; }
  // Completes the input from the sequences so far, unless that has been done.
  absl::Status Describe();

 private:
  absl::Status CheckParts(const Sequence& sequence);
  absl::Status Settle(bool has_all_labels, const CompiledSplitting* splitting = nullptr);

  const DatasetOptions& options_;
  const Model* init_;
  MemoryGuard guard_{options_};
  TrainingData data_;
  Examples& examples_ = data_.examples;
  ModelInfo& info_ = data_.model.info;
  std::vector<Sequence> held_;
  std::optional<size_t> template_columns_;
  bool described_ = false;
  bool awaits_labels_ = false;
  std::mutex mutex_;
  std::optional<ExampleFiller> filler_;  // Once the features are settled.
};

}  // namespace chaintag
