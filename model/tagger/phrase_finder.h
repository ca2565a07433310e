#pragma once

#include "model/core/model_info.h"
#include "model/core/phrases.h"

namespace chaintag {

struct PhraseMatch {
  uint32_t start;  // In positions.
  uint32_t end;
  const Phrase* phrase;
};

// Whether the phrase is one token of raw text, and not a span of several.
bool IsOneToken(const Phrase& phrase, const ModelInfo& model);

// Finds phrases from left to right, the longest at each place, and none that overlap. Scratch space
// for one thread.
class PhraseFinder {
 public:
  // Where they tie, the first of `lists` counts. All must outlive it.
  PhraseFinder(const ModelInfo& model, std::array<const Phrases*, 2> lists)
      : model_(model), lists_(lists) {}

  std::vector<PhraseMatch> FindInTokens(const Column& tokens);
  // A phrase may end inside a token, if not inside a word that spaces set off. So it may cut and
  // join `words`, and then says that it has.
  std::vector<PhraseMatch> FindInText(std::string_view text, bool in_code_points,
                                      Tokenization& words, bool& has_changed);

  // Joins the sentences that a phrase runs across.
  void KeepWhole(std::string_view text, std::vector<TextRange>& sentences);

 private:
  // Its matches are in bytes.
  std::vector<PhraseMatch> Find(std::string_view text, std::span<const TextRange> tokens,
                                bool is_raw);
  PhraseMatch LongestAt(std::string_view text, uint32_t start, std::span<const Phrase> phrases,
                        bool is_raw) const;

  const ModelInfo& model_;
  const std::array<const Phrases*, 2> lists_;
  std::vector<bool> is_boundary_;  // For each byte.
};

}  // namespace chaintag
