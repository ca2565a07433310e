#pragma once

#include "engine/results.h"
#include "engine/sequences.h"
#include "model/tagger/tagger.h"

namespace chaintag::engine {

// A model in Python's own process. The GIL guards it, and it keeps no thread between calls, so a
// fork is safe.
class LocalModel {
 public:
  explicit LocalModel(std::shared_ptr<const CompiledModel> model)
      : model_(std::move(model)), maker_(model_->info()) {}

  LocalModel(const LocalModel&) = delete;

  const CompiledModel& model() const { return *model_; }
  const std::shared_ptr<const CompiledModel>& shared() const { return model_; }

  // Takes a chaintag.Input for each sequence, or a Result for one that has failed already, and
  // gives Results. With `only_labels`, one that has not failed is just its labels. With 0 threads,
  // it uses all cores.
  nb::list Tag(const nb::list& batch, nb::handle options, size_t threads, bool only_labels);

  // Those that are not 0: by feature and label, and by the labels on either side.
  nb::dict StateWeights() const;
  nb::dict TransitionWeights() const;

 private:
  // What one call works with. It is kept for the next, with the words that it has learned.
  struct Desk {
    SequenceReader reader;
    std::vector<Sequence> sequences;
    std::vector<Result> results;
    std::vector<Tagger> taggers;
  };

  void TagAll(std::span<const Sequence* const> sequences, const Options& options, size_t threads,
              Desk& desk) const;

  std::shared_ptr<const CompiledModel> model_;
  ResultMaker maker_;
  std::vector<std::unique_ptr<Desk>> free_desks_;
};

}  // namespace chaintag::engine
