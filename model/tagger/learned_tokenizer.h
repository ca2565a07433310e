#pragma once

#include "model/tagger/tagger.h"
#include "model/text/passages.h"

namespace chaintag {

// Splits text by chunk rules and a CRF. Scratch space for one thread; the rules must outlive it.
class LearnedTokenizer {
 public:
  LearnedTokenizer(const ChunkRules& rules, const std::shared_ptr<const CompiledModel>& crf);

  // As TextSplitter::SplitWords, but `out` is clear.
  absl::Status Split(std::string_view text, size_t limit, bool in_code_points, Column& words,
                     Tokenization& out, const std::stop_token& stop);

 private:
  enum class Role : uint8_t { kPlain, kTied, kExpanded };
  struct Marked {
    uint32_t position;
    Role role;
  };

  void AddWords(const Passage& passage, Column& words);
  void ApplyRoles(Column& words, Tokenization& out);

  const ChunkRules& rules_;
  const LabelSet& labels_;
  std::vector<Role> roles_;  // Of each label.
  Tagger tagger_;
  PassageFinder finder_;
  Column chunks_;
  Result result_;
  std::vector<Marked> marked_;  // The words that are not plain.
  Column unexpanded_;
  std::vector<TextRange> unexpanded_ranges_;
};

}  // namespace chaintag
