#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "model/features/extractor.h"
#include "model/store/model.h"
#include "model/tagger/compiled_model.h"

namespace chaintag {

// Finds a model's features by their names. Threads may share it.
class FeatureNames {
 public:
  explicit FeatureNames(const Weights& weights);

  std::optional<uint32_t> Find(FeatureKind kind, std::string_view prefix,
                               const TextHash& body) const;

 private:
  std::array<absl::flat_hash_map<uint64_t, uint32_t>, 2> features_;
};

// For a model from CRFsuite, a test of whether it has a feature of some name; otherwise empty. It
// keeps the model alive.
std::function<bool(std::string_view)> CrfsuiteFeatureTest(
    std::shared_ptr<const CompiledModel> model);

// Looks at a sequence's features one by one and by name, which is the slow way that tagging avoids.
// The sequence has been scored. Scratch space for one thread.
class Explainer {
 public:
  static constexpr size_t kReasonsPerPosition = 5;

  explicit Explainer(const CompiledModel& model) : model_(model) { extraction_.with_texts = true; }

  // The share of the sequence's features that the model has weights for.
  double Coverage(const FeatureInput& input, size_t length);

  // Gives the reasons for a result's labels, beside the runners-up that it has. `bias` is what each
  // label scored before features.
  void Explain(const FeatureInput& input, std::span<const float> bias, Result& result);

 private:
  struct Occurrence {
    FeatureKind kind;
    std::optional<uint32_t> feature;  // None if the model lacks it.
    size_t position;
    float value;
    bool depends_on_input;
  };
  void EachOccurrence(const FeatureInput& input, size_t length,
                      absl::FunctionRef<void(const Occurrence&)> visit);

  const CompiledModel& model_;
  Extraction extraction_;
};

}  // namespace chaintag
