// Finds the sentences of a text, and joins their results into one.
#pragma once

#include "model/tagger/tagger.h"

namespace chaintag {

// The CRF that finds sentences labels words. Its second column says if a space comes before each.
inline constexpr size_t kSentenceColumns = 2;
inline constexpr std::string_view kStartsSentence = "start";
inline constexpr std::string_view kContinuesSentence = "rest";

// Overwrites the columns with views of `text` and `words`.
void DescribeForSentences(std::string_view text, const Tokenization& words, Sequence& sequence);

// Scratch space for one thread.
class SentenceSplitter {
 public:
  SentenceSplitter(const std::shared_ptr<const CompiledModel>& crf, size_t most_words,
                   MemoryMeter* meter);

  // An empty line always ends a sentence, and none ends inside a multiword token.
  absl::Status Split(std::string_view text, const Tokenization& words,
                     std::vector<TextRange>& sentences, const std::stop_token& stop);

 private:
  const std::optional<Label> start_;
  Tagger tagger_;
  Sequence sequence_;
  Result result_;
};

// Adds the result of the sentence that lies at `place` to that of its text.
void AppendSentence(const TextRange& place, Result& sentence, Result& whole);

}  // namespace chaintag
