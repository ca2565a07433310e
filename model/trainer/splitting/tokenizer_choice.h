// Decides how a new model splits raw text, and logs what it chose and how well that fits.
#pragma once

#include <span>

#include "model/dataset/dataset_options.h"
#include "model/dataset/span_tally.h"

namespace chaintag {

inline constexpr size_t kEnoughWordsToLearn = 1'000'000;

struct TokenizerChoice {
  NamedTokenizer name;
  Splitting learned = {};

  void SetIn(InputSpec& input) const;
  absl::StatusOr<CompiledSplitting> Compile() const;
};

// The one that the user names or, failing that, the earlier model's if it is to be kept.
std::optional<TokenizerChoice> GivenTokenizer(const DatasetOptions& options, const Model* init);

// An earlier model may have `words` for no better reason than that it was the default.
inline bool MayReplace(const TokenizerChoice& given, const DatasetOptions& options) {
  return !options.tokenizer && given.name.kind == Tokenizer::kWords;
}

// For data of tokens, which `presumed` says are characters or not. Types the texts that the data
// did not give.
absl::StatusOr<TokenizerChoice> ChooseTokenizer(std::span<WordedText> texts, Tokenizer presumed,
                                                const DatasetOptions& options, const Model* init);

// For raw text with spans.
absl::StatusOr<TokenizerChoice> ChooseTokenizerForSpans(std::span<const AnnotatedText> texts,
                                                        const DatasetOptions& options,
                                                        const Model* init);

// For raw text with a label for each token, which leaves nothing to choose.
absl::StatusOr<TokenizerChoice> ChooseTokenizerForLabels(Tokenizer presumed,
                                                         const DatasetOptions& options,
                                                         const Model* init);

// Adds the model of sentences, if there is to be one.
absl::Status ChooseSentenceSplitter(std::span<const WordedText> texts,
                                    const DatasetOptions& options, const Model* init,
                                    TokenizerChoice& choice);

// Whether these may need more than a small sample of the data.
bool MayLearnSplitting(const DatasetOptions& options);

}  // namespace chaintag
