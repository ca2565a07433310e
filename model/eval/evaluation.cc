#include "model/eval/evaluation.h"

#include <algorithm>
#include <cmath>

#include "model/core/limits.h"

namespace chaintag {
namespace {

constexpr double kMillion = 1e6;

double Share(size_t part, size_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

double Agreement::Precision() const { return Share(correct, predicted); }
double Agreement::Recall() const { return Share(correct, known); }
double Agreement::F1() const { return Share(2 * correct, known + predicted); }

double Evaluation::Bin::Accuracy() const { return Share(correct, positions); }
double Evaluation::Bin::Confidence() const { return Share(millionths, positions) / kMillion; }

Evaluation::Evaluation(const LabelSet& model_labels)
    : labels_(model_labels.Lenient()),
      has_scheme_(model_labels.scheme() != Scheme::kNone),
      fits_scheme_(labels_.scheme() != Scheme::kNone) {}

absl::StatusOr<Label> Evaluation::IdOf(std::string_view name) {
  if (const std::optional<Label> label = labels_.Find(name)) return *label;
  if (labels_.size() >= kMaxLabels + 100)
    return TooLarge(
        "{} is one of thousands of labels that the model lacks. Are the labels in another column?",
        Quoted(name));
  labels_ = labels_.With(name);
  return labels_.size() - 1;
}

Evaluation::Outcome Evaluation::Add(std::span<const Label> known, std::span<const Label> predicted,
                                    std::span<const float> confidence,
                                    std::span<const Span> spans) {
  if (known.empty()) return {};
  size_t judged = 0;
  size_t correct = 0;
  for (size_t position = 0; position < known.size(); ++position) {
    if (known[position] == kUnknown) continue;
    const size_t right = known[position] == predicted[position] ? 1 : 0;
    ++judged;
    correct += right;
    ++pairs_[{known[position], predicted[position]}];
    if (confidence.empty()) continue;
    Bin& bin = calibration_[std::min(calibration_.size() - 1,
                                     static_cast<size_t>(confidence[position] * 10))];
    if (!has_scheme_) NoteAnswer(confidence[position], right != 0);
    ++bin.positions;
    bin.correct += right;
    bin.millionths += std::lround(confidence[position] * kMillion);
  }
  ++sequences_;
  correct_sequences_ += correct == judged ? 1 : 0;
  positions_ += judged;
  correct_positions_ += correct;
  return {{judged, judged, correct},
          fits_scheme_ && judged == known.size() ? AddSpans(known, predicted, spans) : Agreement()};
}

void Evaluation::NoteAnswer(float confidence, bool is_right) {
  answers_[std::min(answers_.size() - 1, static_cast<size_t>(confidence * 100))] +=
      {.predicted = 1, .correct = is_right ? 1U : 0U};
}

std::vector<Evaluation::Threshold> Evaluation::Thresholds() const {
  Agreement kept;
  for (const Agreement& bin : answers_) kept += bin;
  const size_t all = kept.predicted;
  std::vector<Threshold> thresholds;
  for (size_t bin = 0; bin < answers_.size() && kept.predicted != 0; ++bin) {
    thresholds.push_back(
        {Share(bin, answers_.size()), kept.Precision(), Share(kept.predicted, all)});
    kept.predicted -= answers_[bin].predicted;
    kept.correct -= answers_[bin].correct;
  }
  return thresholds;
}

Agreement& Evaluation::TypeOf(Label label) {
  const auto found = span_types_.find(labels_.TypeOf(label));
  return found != span_types_.end() ? found->second
                                    : span_types_[std::string(labels_.TypeOf(label))];
}

Agreement Evaluation::AddSpans(std::span<const Label> known, std::span<const Label> predicted,
                               std::span<const Span> with_confidence) {
  labels_.FindSpans(known, known_spans_);
  labels_.FindSpans(predicted, predicted_spans_);
  for (const Span& span : known_spans_) {
    ++TypeOf(known[span.start]).known;
    has_long_span_ |= span.end > span.start + 1;
  }
  Agreement own{known_spans_.size(), predicted_spans_.size(), 0};
  auto match = known_spans_.begin();
  for (size_t index = 0; const Span& span : predicted_spans_) {
    while (match != known_spans_.end() && match->start < span.start) ++match;
    const bool is_right =
        match != known_spans_.end() && match->start == span.start && match->end == span.end &&
        labels_.TypeOf(known[span.start]) == labels_.TypeOf(predicted[span.start]);
    TypeOf(predicted[span.start]) += {.predicted = 1, .correct = is_right ? 1U : 0U};
    own.correct += is_right ? 1 : 0;
    if (index < with_confidence.size()) NoteAnswer(with_confidence[index++].confidence, is_right);
  }
  return own;
}

double Evaluation::Accuracy() const { return Share(correct_positions_, positions_); }
double Evaluation::SequenceAccuracy() const { return Share(correct_sequences_, sequences_); }

std::map<std::string, Agreement> Evaluation::ByLabel() const {
  std::map<std::string, Agreement> labels;
  for (const auto& [pair, count] : pairs_) {
    labels[labels_[pair.first]].known += count;
    labels[labels_[pair.second]].predicted += count;
    if (pair.first == pair.second) labels[labels_[pair.first]].correct += count;
  }
  return labels;
}

Agreement Evaluation::Spans() const {
  Agreement total;
  for (const auto& [name, type] : span_types_) total += type;
  return total;
}

std::vector<Evaluation::Confusion> Evaluation::Confusions() const {
  std::vector<Confusion> confusions;
  for (const auto& [pair, count] : pairs_) {
    if (pair.first != pair.second)
      confusions.push_back({labels_[pair.first], labels_[pair.second], count});
  }
  std::sort(confusions.begin(), confusions.end(), [](const Confusion& a, const Confusion& b) {
    return std::tie(b.count, a.known, a.predicted) < std::tie(a.count, b.known, b.predicted);
  });
  return confusions;
}

double Evaluation::CalibrationError() const {
  double error = 0;
  for (const Bin& bin : calibration_)
    error += Share(bin.positions, positions_) * std::abs(bin.Accuracy() - bin.Confidence());
  return error;
}

}  // namespace chaintag
