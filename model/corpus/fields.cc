#include "model/corpus/fields.h"

#include "model/corpus/syntax.h"

namespace chaintag {

Fields::Fields(const ModelInfo& model)
    : labels_(model.labels), model_has_scheme_(model.labels.scheme() != Scheme::kNone) {
  if (!model_has_scheme_) labels_ = labels_.Lenient();
  if (labels_.scheme() == Scheme::kNone)
    labels_ = *LabelSet::Create(labels_.names(), Scheme::kRuns);
  for (Label label = 0; label < labels_.size(); ++label) {
    const std::string_view name = labels_.TypeOf(label).empty() ? "words" : labels_.TypeOf(label);
    field_of_label_.push_back(std::ranges::find(names_, name) - names_.begin());
    if (!labels_.IsOutside(label) && field_of_label_.back() == names_.size())
      names_.emplace_back(name);
  }
}

void Fields::Fill(std::string_view text, const Result& result, std::vector<Value>& values) const {
  values.resize(names_.size());
  for (Value& value : values) {
    value.text.clear();
    value.confidence.clear();
  }
  std::vector<Span> runs;
  if (!model_has_scheme_) labels_.FindSpans(result.labels, runs);
  const std::span<const float> confidence = result.confidence;
  for (const Span& span : model_has_scheme_ ? result.spans : runs) {
    const Label label = result.labels[span.start];
    Value& value = values[field_of_label_[label]];
    const std::string_view between = value.text.empty()              ? ""
                                     : labels_.TypeOf(label).empty() ? " "
                                                                     : "; ";
    value.text.append(between).append(Slice(text, RangeOf(span, result)));
    if (confidence.empty()) continue;
    const float own = model_has_scheme_
                          ? span.confidence
                          : std::ranges::min(confidence.subspan(span.start, span.end - span.start));
    value.confidence.append(between).append(ConfidenceText(own).data(), kConfidenceSize);
  }
}

}  // namespace chaintag
