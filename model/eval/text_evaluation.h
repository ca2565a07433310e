#pragma once

#include "model/eval/evaluation.h"
#include "model/tagger/tagger.h"
#include "model/text/typing.h"

namespace chaintag {

// Raw text with its right words and labels.
struct KnownText {
  KnownText(WordedText worded, const Ragged<std::string_view>& known, std::string_view file,
            size_t line);

  WordedText text;
  std::vector<std::string> labels;  // Empty where one is not known.
  std::string place;
};

// Scores a model on raw text, as it is served: a word or a span is right only if its characters
// are. For one thread.
class TextEvaluation {
 public:
  TextEvaluation(const std::shared_ptr<const CompiledModel>& model, Options options);

  // Text that the data lacks is typed as its first sequences suggest, so these wait for Finish.
  absl::Status Add(KnownText known);
  absl::Status Finish();

  size_t sequences() const { return sequences_; }
  size_t typed_sequences() const { return typed_sequences_; }
  const Agreement& words() const { return words_; }
  // The words that also have the right label. Its F1 is the accuracy if every word is right.
  const Agreement& labelled_words() const { return labelled_words_; }
  const Agreement& spans() const { return spans_; }
  double SequenceAccuracy() const {
    return Agreement{.known = sequences_, .correct = correct_sequences_}.Recall();
  }

 private:
  absl::Status Score(KnownText& known);
  void ScoreSpans(const Tokenization& known_words);

  Tagger tagger_;
  Options options_;
  const bool takes_characters_;
  Evaluation label_ids_;
  std::optional<Typist> typist_;
  std::vector<KnownText> waiting_;
  Result result_;
  std::vector<Label> known_;

  size_t sequences_ = 0;
  size_t typed_sequences_ = 0;
  size_t correct_sequences_ = 0;
  Agreement words_;
  Agreement labelled_words_;
  Agreement spans_;
};

}  // namespace chaintag
