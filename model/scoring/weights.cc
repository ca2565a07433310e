#include "model/scoring/weights.h"

#include <algorithm>
#include <cmath>

#include "model/core/limits.h"

namespace chaintag {
namespace {

bool AllWithin(std::span<const float> numbers, float limit) {
  return std::count_if(numbers.begin(), numbers.end(),
                       [limit](float number) { return !(std::abs(number) <= limit); }) == 0;
}

absl::Status ValidateTable(const FeatureTable& table, size_t outcomes) {
  if (!table.prefixes.IsWellFormed() || !table.bodies.IsWellFormed())
    return Invalid("names overlap or overrun");
  if (!table.outcomes.empty() && table.outcomes.size() != table.weights.size()) {
    return Invalid("outcomes and weights differ in number");
  }
  size_t begin = 0;
  for (const FeatureTable::Entry& entry : table.entries) {
    const size_t end = entry.weights_end;
    if (entry.prefix >= table.prefixes.size() || entry.body >= table.bodies.size()) {
      return Invalid("a feature has no name");
    }
    if (end <= begin || end > table.weights.size() || end - begin > outcomes) {
      return Invalid("a feature's weights overlap or overrun");
    }
    if (!table.outcomes.empty()) {
      const auto own = table.outcomes.subspan(begin, end - begin);
      if (own.back() >= outcomes ||
          std::adjacent_find(own.begin(), own.end(), std::greater_equal<>()) != own.end()) {
        return Invalid("a feature's labels are out of range or out of order");
      }
    }
    begin = end;
  }
  if (begin != table.weights.size()) return Invalid("some weights belong to no feature");
  return absl::OkStatus();
}

}  // namespace

StringArray StringArray::Of(std::span<const std::string> strings) {
  std::vector<char> bytes;
  std::vector<uint32_t> ends;
  for (const std::string& text : strings) {
    bytes.insert(bytes.end(), text.begin(), text.end());
    ends.push_back(bytes.size());
  }
  return {Array<char>(std::move(bytes)), Array<uint32_t>(std::move(ends))};
}

bool StringArray::IsWellFormed() const {
  return std::is_sorted(ends.begin(), ends.end()) &&
         (ends.empty() ? 0 : ends.back()) == bytes.size();
}

std::string FeatureTable::Name(size_t feature) const {
  return std::string(prefixes[entries[feature].prefix]).append(bodies[entries[feature].body]);
}

uint64_t FeatureTable::NameId(size_t feature) const {
  return chaintag::NameId(HashText(prefixes[entries[feature].prefix]),
                          HashText(bodies[entries[feature].body]));
}

float FeatureTable::WeightFor(size_t feature, uint32_t outcome) const {
  const size_t begin = Begin(feature);
  const size_t end = End(feature);
  const size_t weight =
      outcomes.empty() ? begin + outcome
                       : std::lower_bound(outcomes.data() + begin, outcomes.data() + end, outcome) -
                             outcomes.data();
  return weight < end && Outcome(feature, weight) == outcome ? weights[weight] : 0;
}

FeatureTable FeatureTable::WithoutZeros() const {
  FeatureTableBuilder builder;
  builder.Reserve(size(), weights.size(), bodies.bytes.size());
  for (size_t feature = 0; feature < size(); ++feature) {
    for (size_t weight = Begin(feature); weight < End(feature); ++weight) {
      if (weights[weight] != 0) builder.AddWeight(Outcome(feature, weight), weights[weight]);
    }
    builder.EndFeature(prefixes[entries[feature].prefix], bodies[entries[feature].body]);
  }
  return std::move(builder).Build();
}

void FeatureTableBuilder::Reserve(size_t features, size_t weights, size_t body_bytes) {
  body_bytes_.reserve(body_bytes);
  body_ends_.reserve(features);
  entries_.reserve(features);
  outcomes_.reserve(weights);
  weights_.reserve(weights);
}

void FeatureTableBuilder::EndFeature(std::string_view prefix, std::string_view body) {
  if (weights_.size() == feature_begin_) return;
  feature_begin_ = weights_.size();
  const auto [prefix_id, is_new] =
      prefix_ids_.try_emplace(absl::string_view(prefix.data(), prefix.size()), prefixes_.size());
  if (is_new) prefixes_.emplace_back(prefix);
  if (body_ends_.empty() || body != std::string_view(body_bytes_.data() + body_begin_,
                                                     body_bytes_.size() - body_begin_)) {
    body_begin_ = body_bytes_.size();
    body_bytes_.insert(body_bytes_.end(), body.begin(), body.end());
    body_ends_.push_back(body_bytes_.size());
  }
  entries_.push_back({prefix_id->second, static_cast<uint32_t>(body_ends_.size() - 1),
                      static_cast<uint32_t>(weights_.size())});
}

FeatureTable FeatureTableBuilder::Build() && {
  return {.prefixes = StringArray::Of(prefixes_),
          .bodies = {Array<char>(std::move(body_bytes_)), Array<uint32_t>(std::move(body_ends_))},
          .entries = Array<FeatureTable::Entry>(std::move(entries_)),
          .outcomes = counts_up_ ? Array<uint32_t>() : Array<uint32_t>(std::move(outcomes_)),
          .weights = Array<float>(std::move(weights_))};
}

size_t Weights::TrainedCount() const {
  size_t count = 0;
  for (const Array<float>* part : Trained()) count += part->size();
  return count;
}

Buffer<float> Weights::Flatten() const {
  Buffer<float> flat;
  flat.reserve(TrainedCount());
  for (const Array<float>* part : Trained()) flat.insert(flat.end(), part->begin(), part->end());
  return flat;
}

Weights Weights::WithValues(std::span<const float> flat) const {
  Weights result = *this;
  for (Array<float>* part : {&result.states.weights, &result.edges.weights, &result.start,
                             &result.stop, &result.vector_matrix}) {
    const std::span<const float> values = flat.first(part->size());
    *part = Array<float>(Buffer<float>(values.begin(), values.end()));
    flat = flat.subspan(values.size());
  }
  return result;
}

absl::Status Weights::Validate(const ModelInfo& info) const {
  const size_t labels = info.labels.size();
  const size_t dimension = info.input.dimension;
  if (labels == 0 || labels > kMaxLabels)
    return Invalid("it has {} labels; a model has 1 to {}", labels, kMaxLabels);
  if (dimension > kMaxDimension || info.input.columns > kMaxColumns)
    return Invalid("its input is too wide");
  CHAINTAG_TRY(At("state features", ValidateTable(states, labels)));
  CHAINTAG_TRY(At("edge features", ValidateTable(edges, labels * labels)));
  for (const Array<float>* row : {&start, &stop, &bias}) {
    if (!row->empty() && row->size() != labels)
      return Invalid("start, stop and bias need one weight a label");
  }
  if (vector_mean.size() != dimension || vector_scale.size() != dimension ||
      vector_matrix.size() != dimension * labels) {
    return Invalid("the vector weights do not fit dimension {}", dimension);
  }
  const auto trained = Trained();
  if (!AllWithin(bias, kMaxWeight) || !AllWithin(vector_mean, kMaxValue) ||
      !AllWithin(vector_scale, kMaxValue) ||
      !std::all_of(trained.begin(), trained.end(),
                   [](const Array<float>* part) { return AllWithin(*part, kMaxWeight); })) {
    return Invalid("a weight is not a number within ±{:g}", kMaxWeight);
  }
  return absl::OkStatus();
}

}  // namespace chaintag
