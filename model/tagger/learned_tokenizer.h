#pragma once

#include "model/tagger/tagger.h"
#include "model/text/passages.h"

namespace chaintag {

// Splits text by chunk rules and a CRF. Scratch space for one thread; the rules must outlive it.
class LearnedTokenizer {
 public:
  LearnedTokenizer(const ChunkRules& rules, const std::shared_ptr<const CompiledModel>& crf,
                   MemoryMeter* meter);

  // As TextSplitter::SplitWords, but `out` is clear.
  absl::Status Split(std::string_view text, size_t limit, bool in_code_points, Column& words,
                     Tokenization& out, const std::stop_token& stop);

 private:
  void ApplyMarks(Column& words, Tokenization& out);

  const ChunkRules& rules_;
  const LabelSet& labels_;
  std::vector<WordStart> starts_;  // What each label starts, if it continues nothing.
  Tagger tagger_;
  PassageFinder finder_;
  Result result_;
  Column unexpanded_;
  std::vector<TextRange> unexpanded_ranges_;
};

}  // namespace chaintag
