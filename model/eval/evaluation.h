#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "model/core/label_set.h"

namespace chaintag {

struct Agreement {
  size_t known = 0;
  size_t predicted = 0;
  size_t correct = 0;

  void operator+=(const Agreement& more) {
    *this = {known + more.known, predicted + more.predicted, correct + more.correct};
  }
  // Each is 0 where it would be 0 / 0.
  double Precision() const;
  double Recall() const;
  double F1() const;
};

// Compares predicted labels with known ones. The order of the sequences makes no difference.
class Evaluation {
 public:
  // For a position whose label is not known. Its sequence is left out of the figures for spans.
  static constexpr Label kUnknown = ~Label{0};

  explicit Evaluation(const LabelSet& model_labels);

  // The model's number for a label, or a new one if it has no such label.
  absl::StatusOr<Label> IdOf(std::string_view name);
  const LabelSet& labels() const { return labels_; }
  // How one sequence fared.
  struct Outcome {
    Agreement positions;
    Agreement spans;
  };
  // `confidence` may be empty, and so may `spans`, which are the predicted ones with theirs.
  Outcome Add(std::span<const Label> known, std::span<const Label> predicted,
              std::span<const float> confidence, std::span<const Span> spans = {});

  size_t sequences() const { return sequences_; }
  size_t positions() const { return positions_; }
  double Accuracy() const;
  double SequenceAccuracy() const;
  std::map<std::string, Agreement> ByLabel() const;

  // Spans are read by conlleval's rules, even for a model that was given no scheme.
  bool HasSpans() const { return has_scheme_ || (fits_scheme_ && has_long_span_); }
  Agreement Spans() const;
  const std::map<std::string, Agreement, std::less<>>& BySpanType() const { return span_types_; }
  // F1 of spans where there are any, and otherwise accuracy.
  double Headline() const { return HasSpans() ? Spans().F1() : Accuracy(); }
  std::string_view HeadlineName() const { return HasSpans() ? "F1" : "accuracy"; }

  struct Confusion {
    std::string known;
    std::string predicted;
    size_t count;
  };
  // The commonest first.
  std::vector<Confusion> Confusions() const;

  // Positions by tenths of confidence.
  struct Bin {
    size_t positions = 0;
    size_t correct = 0;
    uint64_t millionths = 0;  // The sum of their confidence, which as integers has no order.

    double Accuracy() const;
    double Confidence() const;
  };
  const std::array<Bin, 10>& calibration() const { return calibration_; }
  // The mean distance between confidence and accuracy.
  double CalibrationError() const;

  // What is kept of the model's spans or, if it has none, of its labels, when those below a
  // confidence are dropped.
  struct Threshold {
    double confidence;
    double precision;
    double coverage;
  };
  // By hundredths, as long as any are kept.
  std::vector<Threshold> Thresholds() const;
  bool has_scheme() const { return has_scheme_; }

 private:
  Agreement AddSpans(std::span<const Label> known, std::span<const Label> predicted,
                     std::span<const Span> with_confidence);
  void NoteAnswer(float confidence, bool is_right);
  Agreement& TypeOf(Label label);

  LabelSet labels_;
  bool has_scheme_;
  bool fits_scheme_;
  bool has_long_span_ = false;
  size_t sequences_ = 0;
  size_t correct_sequences_ = 0;
  size_t positions_ = 0;
  size_t correct_positions_ = 0;
  absl::flat_hash_map<std::pair<Label, Label>, size_t> pairs_;  // Known, then predicted.
  std::map<std::string, Agreement, std::less<>> span_types_;
  std::array<Bin, 10> calibration_;
  std::array<Agreement, 100> answers_;
  std::vector<Span> known_spans_;
  std::vector<Span> predicted_spans_;
};

}  // namespace chaintag
