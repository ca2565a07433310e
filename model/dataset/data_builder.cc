#include "model/dataset/data_builder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/core/limits.h"
#include "model/dataset/feature_choice.h"
#include "model/dataset/learned_lists.h"
#include "model/dataset/list_files.h"
#include "model/dataset/outside_knowledge.h"
#include "model/dataset/scheme_choice.h"
#include "model/scoring/scorer.h"
#include "model/tagger/phrase_marks.h"

namespace chaintag {
namespace {

// Self-test samples are pieced together from a few positions each of several sequences, so that a
// model gives away no more of its data than its features do.
void AddToSamples(const FeatureInput& input, size_t length, size_t index,
                  std::vector<Sequence>& samples) {
  constexpr size_t kSamples = 4;
  constexpr size_t kPiecesEach = 5;
  constexpr size_t kPieceLength = 2;
  if (index >= kSamples * kPiecesEach) return;
  if (index < kSamples) samples.emplace_back().columns.resize(input.columns.size());
  Sequence& sample = samples[index % kSamples];
  for (size_t position = length / 2; position < std::min(length, length / 2 + kPieceLength);
       ++position) {
    for (size_t column = 0; column < input.columns.size(); ++column) {
      sample.columns[column].push_back(sample.storage.Keep(input.columns[column][position]));
    }
    if (input.features->empty()) continue;
    for (const auto& [name, value] : (*input.features)[position])
      sample.features.items.push_back({sample.storage.Keep(name), value});
    sample.features.EndList();
  }
}

// Their vectors are made up, around the mean.
void AddSampleVectors(const Weights& weights, std::vector<Sequence>& samples) {
  const size_t dimension = weights.vector_mean.size();
  constexpr size_t kMadeUpLength = 3;
  size_t drawn = 0;
  for (Sequence& sample : samples) {
    const size_t given = *sample.CheckedLength();
    const size_t length = given != 0 ? given : kMadeUpLength;
    sample.dimension = dimension;
    for (size_t i = 0; i < length * dimension; ++i) {
      const float scale = weights.vector_scale[i % dimension];
      const auto deviations = static_cast<float>(SeedFor(drawn++) % 5) - 2;
      sample.vectors.push_back(weights.vector_mean[i % dimension] +
                               (scale == 0 ? 0 : deviations / scale));
    }
  }
}

void FitStandardization(const Examples& examples, size_t dimension, Weights& weights) {
  std::vector<double> mean(dimension);
  std::vector<double> squares(dimension);
  double count = 0;
  for (size_t index = 0; index < examples.size(); ++index) {
    const std::vector<float>& vectors = examples[index].vectors;
    for (size_t first = 0; first < vectors.size(); first += dimension) {
      const double share = 1 / ++count;
      for (size_t i = 0; i < dimension; ++i) {
        const double distance = vectors[first + i] - mean[i];
        mean[i] += distance * share;
        squares[i] += distance * (vectors[first + i] - mean[i]);
      }
    }
  }
  // Many dimensions, each as strong as a feature that is always there, would overfit.
  constexpr double kFewDimensions = 64;
  const double deviation = std::min(1.0, kFewDimensions / static_cast<double>(dimension));
  std::vector<float> scale(dimension);
  for (size_t i = 0; i < dimension; ++i) {
    scale[i] = squares[i] > 0 ? static_cast<float>(std::min<double>(
                                    kMaxValue, deviation * std::sqrt(count / squares[i])))
                              : 0;
  }
  weights.vector_mean = Array<float>(std::vector<float>(mean.begin(), mean.end()));
  weights.vector_scale = Array<float>(std::move(scale));
}

}  // namespace

absl::Status DataBuilder::Begin() {
  CHAINTAG_ASSIGN(template_columns_, ReadTemplate(options_, data_.model.features));
  if (init_ != nullptr) data_.model.features.vectors = init_->features.vectors;
  const DataOptions& reading = options_.reading;
  const InputSpec earlier = init_ != nullptr ? init_->info.input : InputSpec();
  info_.input.label_column =
      reading.label_column.empty() ? earlier.label_column : reading.label_column;
  info_.input.label_names = reading.label_names.empty() ? earlier.label_names : reading.label_names;
  if (init_ == nullptr) return absl::OkStatus();
  for (const std::string& label : init_->info.labels.names())
    CHAINTAG_TRY(examples_.AddLabel(label).status());
  return absl::OkStatus();
}

absl::Status DataBuilder::Add(const Record& record, const std::string& file) {
  const Sequence& sequence = record.sequence;
  CHAINTAG_ASSIGN(const size_t length, sequence.CheckedLength());
  if (!sequence.scores.empty()) return Invalid("scores are for tagging; training cannot use them");
  if (length == 0) return absl::OkStatus();
  CHAINTAG_TRY(CheckParts(sequence));
  const size_t index = examples_.size();
  CHAINTAG_TRY(examples_.Add(record, file, length));
  const FeatureInput input{std::span(sequence.columns).first(sequence.Width()), &sequence.features};
  if (data_.training_count == 0) AddToSamples(input, length, index, data_.samples);
  if (filler_) return filler_->Fill(index, input);
  Sequence view;
  view.columns.assign(input.columns.begin(), input.columns.end());
  view.features = sequence.features;
  view.labels = sequence.labels;
  view.weight = sequence.weight;
  held_.push_back(view.Clone());
  // For its fold, its words and its other keys.
  constexpr size_t kBytesToCome = 40;
  return guard_.CheckEvery(length, (examples_[index].first + length) * kBytesToCome);
}

absl::Status DataBuilder::SettleIfSampled() {
  const bool has_sample = !held_.empty() && examples_[held_.size() - 1].first >= kSamplePositions;
  return has_sample && !awaits_labels_ ? Settle(false) : absl::OkStatus();
}

absl::Status DataBuilder::Describe() {
  if (std::exchange(described_, true)) return absl::OkStatus();
  return DescribeInput(held_, options_, init_, info_.input);
}

absl::Status DataBuilder::EndTraining(std::optional<Scheme> scheme,
                                      const CompiledSplitting* splitting) {
  const std::string source =
      options_.data.empty() ? "sequences" : fmt::to_string(fmt::join(options_.data, ", "));
  if (examples_.size() == 0) return Invalid("{}: no tokens", source);
  if (examples_.label_names().empty()) return Invalid("{}: every label is unknown", source);
  data_.training_count = examples_.size();
  data_.training_positions =
      examples_[examples_.size() - 1].first + examples_[examples_.size() - 1].length;
  CHAINTAG_TRY(ChooseScheme(examples_, scheme, init_ != nullptr ? &init_->info : nullptr,
                            options_.log, info_));
  if (init_ != nullptr) data_.model.phrases = init_->phrases;
  if (!options_.phrases.empty()) CHAINTAG_TRY(StorePhrases(options_.phrases, data_.model));
  data_.folds = Folds::Assign(examples_, held_);
  if (!filler_) CHAINTAG_TRY(Settle(true, splitting));

  Weights& weights = data_.model.weights;
  if (init_ != nullptr) {
    weights.vector_mean = init_->weights.vector_mean;
    weights.vector_scale = init_->weights.vector_scale;
  } else {
    FitStandardization(examples_, info_.input.dimension, weights);
  }
  AddSampleVectors(weights, data_.samples);
  return absl::OkStatus();
}

TrainingData DataBuilder::Finish() && {
  for (size_t index = 0; index < examples_.size(); ++index)
    Standardize(data_.model.weights, examples_[index].vectors,
                examples_.MutableVectors(index).data());
  filler_.reset();
  examples_.Seal();
  return std::move(data_);
}

absl::Status DataBuilder::CheckParts(const Sequence& sequence) {
  InputSpec& input = info_.input;
  const InputSpec given = InputSpec::Of(sequence);
  if (examples_.size() != 0) {
    if (input.SameParts(given)) return absl::OkStatus();
    return Invalid("this sequence has {}, but earlier ones have {}", given.Describe(),
                   input.Describe());
  }
  if (given.dimension > kMaxDimension)
    return TooLarge("vectors of dimension {}, past the limit of {}", given.dimension,
                    kMaxDimension);
  if (given.columns > kMaxColumns)
    return TooLarge("{} columns, past the limit of {}", given.columns, kMaxColumns);
  if (init_ != nullptr) CHAINTAG_TRY(At("--init", init_->info.input.Check(sequence)));
  input.columns = given.columns;
  input.named_features = given.named_features;
  input.dimension = given.dimension;
  return absl::OkStatus();
}

// Chooses the features and extracts what is held, unless they must wait for the last labels.
absl::Status DataBuilder::Settle(bool has_all_labels, const CompiledSplitting* splitting) {
  FeatureSpec& spec = data_.model.features;
  CHAINTAG_TRY(Describe());
  if (!awaits_labels_) {
    data_.preset = ChoosePreset(held_, info_.input, options_, init_);
    CHAINTAG_TRY(ChooseFeatures(options_, init_, data_));
  }
  if (options_.HasOutsideKnowledge()) {
    awaits_labels_ = !has_all_labels;
    if (awaits_labels_) return absl::OkStatus();
    CHAINTAG_TRY(AddOutsideKnowledge(options_, held_, splitting, data_));
  }
  Template& lines = data_.lines;
  const Scheme scheme = has_all_labels ? info_.labels.scheme()
                        : options_.scheme == Scheme::kRuns
                            ? Scheme::kRuns
                            : LabelSet::SchemeFitting(examples_.label_names());
  const bool uses_lexicon =
      scheme != Scheme::kNone && info_.input.columns != 0 &&
      std::any_of(lines.lines.begin(), lines.lines.end(), std::mem_fn(&TemplateLine::UsesLexicon));
  const bool learns_lists =
      uses_lexicon || (info_.input.columns != 0 && !lines.CountedMacros().empty());
  awaits_labels_ =
      (learns_lists || options_.keeps_sequences || options_.cross_validates) && !has_all_labels;
  data_.has_learned_lists = learns_lists;
  if (awaits_labels_) return absl::OkStatus();
  if (!uses_lexicon) DropLexicon(lines, spec);
  // It has exactly the lists that are named, and those that it has yet to learn are empty.
  auto given = std::exchange(spec.lists, {});
  for (const std::string& name : lines.ListNames()) spec.lists[name] = std::move(given[name]);
  CHAINTAG_ASSIGN(data_.extractor, Extractor::Create(lines, spec, info_.input));
  if (!options_.template_path.empty())
    CHAINTAG_TRY(WarnOfUnmatchedLists(lines, spec, info_.input.tokenizer, held_, options_.log));
  std::vector<size_t> all(held_.size());
  std::iota(all.begin(), all.end(), 0);
  if (learns_lists) CHAINTAG_TRY(ExtractWithLearnedLists(held_, all, options_, init_, data_));
  filler_.emplace(data_.extractor, guard_, examples_, mutex_);
  if (!learns_lists) CHAINTAG_TRY(filler_->Fill(all, held_));
  if (options_.keeps_sequences || (learns_lists && options_.cross_validates))
    data_.sequences = std::move(held_);
  held_ = std::vector<Sequence>();
  return absl::OkStatus();
}

}  // namespace chaintag
