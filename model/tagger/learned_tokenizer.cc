#include "model/tagger/learned_tokenizer.h"

#include "model/features/tokenizer.h"

namespace chaintag {

LearnedTokenizer::LearnedTokenizer(const ChunkRules& rules,
                                   const std::shared_ptr<const CompiledModel>& crf,
                                   MemoryMeter* meter)
    : rules_(rules), labels_(crf->info().labels), tagger_(crf, {}, meter), finder_(rules, true) {
  for (Label label = 0; label < labels_.size(); ++label) {
    const std::string_view type = labels_.TypeOf(label);
    starts_.push_back(type == kTiedType       ? WordStart::kTied
                      : type == kExpandedType ? WordStart::kExpanded
                                              : WordStart::kPlain);
  }
}

absl::Status LearnedTokenizer::Split(std::string_view text, size_t limit, bool in_code_points,
                                     Column& words, Tokenization& out,
                                     const std::stop_token& stop) {
  static const Options kOnlyLabels{.spans = false};
  result_.status = absl::OkStatus();
  finder_.Split(text, limit, words, [&](Passage& passage) {
    if (words.size() > limit) return false;
    tagger_.Tag(passage.sequence, kOnlyLabels, result_, stop);
    if (stop.stop_requested()) result_.status = StoppedError();
    const std::vector<Label>& labels = result_.labels;
    passage.starts.resize(labels.size());
    for (size_t atom = 0; atom < labels.size(); ++atom) {
      const bool continues = atom > 0 && labels_.Continues(labels[atom - 1], labels[atom]);
      passage.starts[atom] = continues ? WordStart::kNone : starts_[labels[atom]];
    }
    return result_.status.ok();
  });
  CHAINTAG_TRY(result_.status);
  if (words.size() > limit) return TooManyPositions(limit);
  LocateTokens(text, words, in_code_points, out.tokens);
  if (!finder_.marks().empty()) ApplyMarks(words, out);
  // Expanding tokens adds words.
  return words.size() > limit ? TooManyPositions(limit) : absl::OkStatus();
}

void LearnedTokenizer::ApplyMarks(Column& words, Tokenization& out) {
  words.swap(unexpanded_);
  out.tokens.swap(unexpanded_ranges_);
  words.clear();
  out.tokens.clear();
  size_t copied = 0;
  const auto copy_up_to = [&](size_t end) {
    words.insert(words.end(), unexpanded_.data() + copied, unexpanded_.data() + end);
    out.tokens.insert(out.tokens.end(), unexpanded_ranges_.data() + copied,
                      unexpanded_ranges_.data() + end);
    copied = end;
  };
  std::vector<Span>& multiwords = out.multiword_tokens;
  for (const auto [index, start] : finder_.marks()) {
    copy_up_to(index + 1);
    const auto first = static_cast<uint32_t>(words.size() - 1);
    if (start == WordStart::kTied) {
      if (multiwords.empty() || multiwords.back().end != first) multiwords.push_back({first - 1});
      multiwords.back().end = first + 1;
      continue;
    }
    std::vector<std::string> forms = rules_.Expand(words.back());
    if (forms.size() < 2) continue;
    words.resize(first + forms.size());
    out.tokens.resize(words.size(), unexpanded_ranges_[index]);
    multiwords.push_back({first, static_cast<uint32_t>(words.size())});
    for (uint32_t position = first; std::string& form : forms)
      out.expanded_words.push_back({position++, std::move(form)});
  }
  copy_up_to(unexpanded_.size());
  for (const ExpandedWord& word : out.expanded_words) words[word.position] = word.form;
}

}  // namespace chaintag
