#pragma once

#include <memory>
#include <stop_token>

#include "model/core/memory_meter.h"
#include "model/features/token_regex.h"
#include "model/store/model.h"
#include "model/text/chunk_rules.h"

namespace chaintag {

class CompiledModel;
class LearnedTokenizer;
class SentenceSplitter;

// All that a model splits raw text with. Threads may share it.
struct CompiledSplitting {
  static absl::StatusOr<CompiledSplitting> Compile(const InputSpec& input,
                                                   const Splitting& learned);

  Tokenizer tokenizer = Tokenizer::kNone;
  TokenRegex regex;
  ChunkRules rules;
  std::shared_ptr<const CompiledModel> words;
  std::shared_ptr<const CompiledModel> sentences;
};

// Scratch space for one thread. What it is given must outlive it.
class TextSplitter {
 public:
  explicit TextSplitter(const CompiledSplitting& splitting, MemoryMeter* meter = nullptr);
  ~TextSplitter();

  // Overwrites `out` with where the words lie, as LocateTokens does, and `words` with views of the
  // text and of `out`. It is an error to have more than `limit`.
  absl::Status SplitWords(std::string_view text, Column& words, Tokenization& out,
                          size_t limit = SIZE_MAX, bool in_code_points = false,
                          const std::stop_token& stop = {});

  // Overwrites `sentences` with where each lies. The model must split them.
  absl::Status SplitSentences(std::string_view text, std::vector<TextRange>& sentences,
                              size_t limit, bool in_code_points, const std::stop_token& stop);

  size_t scratch_bytes() const { return claim_.bytes(); }

  // The most that splitting takes, apart from its CRFs, which make their own claims.
  static size_t ScratchBytes(Tokenizer tokenizer, size_t text_bytes, size_t limit);

 private:
  const CompiledSplitting& splitting_;
  MemoryClaim claim_;
  std::unique_ptr<LearnedTokenizer> learned_;
  std::unique_ptr<SentenceSplitter> sentences_;
};

}  // namespace chaintag
