#include "model/core/sequence.h"

#include <algorithm>
#include <cmath>

#include "model/core/limits.h"

namespace chaintag {
namespace {

bool Unusable(float value) { return !(std::abs(value) <= kMaxValue); }

absl::Status CheckValues(const Sequence& sequence) {
  for (const NamedFeature& feature : sequence.features.items) {
    if (Unusable(feature.value)) {
      return Invalid("the feature {} is {}; values must be finite and within ±{:g}",
                     Quoted(feature.name), feature.value, kMaxValue);
    }
  }
  const std::vector<float>& numbers = sequence.vectors;
  // Counting has no early exit, so it vectorises.
  if (std::count_if(numbers.begin(), numbers.end(), Unusable) != 0) {
    const size_t index = std::find_if(numbers.begin(), numbers.end(), Unusable) - numbers.begin();
    return Invalid("the vector at position {} holds {}; values must be finite and within ±{:g}",
                   index / sequence.dimension, numbers[index], kMaxValue);
  }
  return absl::OkStatus();
}

}  // namespace

void Sequence::Clear() {
  text.reset();
  for (Column& column : columns) column.clear();
  features.Clear();
  vectors.clear();
  dimension = 0;
  labels.Clear();
  allowed.Clear();
  weight = 1;
  storage.Clear();
  spans.reset();
  scores.clear();
  score_width = 0;
}

Sequence Sequence::View() const {
  return {text,    columns, features, vectors, dimension, labels,
          allowed, weight,  {},       spans,   scores,    score_width};
}

Sequence Sequence::Clone() const {
  Sequence copy = View();
  const auto own = [&](std::string_view& view) { view = copy.storage.Keep(view); };
  if (copy.text) own(*copy.text);
  for (Column& column : copy.columns) std::for_each(column.begin(), column.end(), own);
  for (NamedFeature& feature : copy.features.items) own(feature.name);
  std::for_each(copy.labels.items.begin(), copy.labels.items.end(), own);
  std::for_each(copy.allowed.items.begin(), copy.allowed.items.end(), own);
  if (copy.spans) {
    for (WrittenSpan& span : *copy.spans) {
      own(span.type);
      own(span.quote);
    }
  }
  return copy;
}

size_t Sequence::Width() const {
  const bool given = std::any_of(columns.begin(), columns.end(),
                                 [](const Column& column) { return !column.empty(); });
  return given ? columns.size() : 0;
}

absl::StatusOr<size_t> Sequence::CheckedLength(size_t tokens) const {
  if (!vectors.empty() && (dimension == 0 || vectors.size() % dimension != 0)) {
    return Invalid("{} do not make whole vectors of dimension {}",
                   Counted(vectors.size(), "number"), dimension);
  }
  const size_t width = Width();
  if (text && width != 0) return Invalid("it has both text and tokens; give one of them");

  const size_t vector_count = vectors.empty() ? 0 : vectors.size() / dimension;
  const size_t length = text                ? tokens
                        : width != 0        ? columns[0].size()
                        : !features.empty() ? features.size()
                                            : vector_count;
  const auto mismatch = [&](std::string_view part, size_t size) {
    return Invalid("{} for {}, but the sequence has {}", part, Counted(size, "position"), length);
  };
  for (size_t column = 1; column < width; ++column) {
    if (columns[column].size() != length) {
      return mismatch(fmt::format("column {} has cells", column), columns[column].size());
    }
  }
  for (const auto& [part, size] :
       {std::pair{"features are given", features.size()},
        std::pair{"vectors are given", vector_count}, std::pair{"labels are given", labels.size()},
        std::pair{"allowed labels are given", allowed.size()}}) {
    if (size != 0 && size != length) return mismatch(part, size);
  }
  CHAINTAG_TRY(CheckValues(*this));
  return length;
}

}  // namespace chaintag
