// The tokeniser for raw text with spans: one whose tokens end where the spans do.
#include "model/text/span_labels.h"
#include "model/trainer/splitting/span_words.h"
#include "model/trainer/splitting/splitter_training.h"
#include "model/trainer/splitting/tokenizer_choice.h"

namespace chaintag {
namespace {

struct SpanFit {
  size_t tokens = 0;
  size_t misfits = 0;
};

absl::StatusOr<SpanFit> SpanFitOf(const TokenizerChoice& choice,
                                  std::span<const AnnotatedText> texts) {
  CHAINTAG_ASSIGN(const CompiledSplitting splitting, choice.Compile());
  TextSplitter splitter(splitting);
  SpanFit fit;
  Column words;
  Tokenization found;
  for (const AnnotatedText& annotated : texts) {
    CHAINTAG_TRY(splitter.SplitWords(annotated.text, words, found));
    fit.tokens += words.size();
    fit.misfits += FindMisfits(found, annotated.labels.spans).size();
  }
  return fit;
}

}  // namespace

absl::StatusOr<TokenizerChoice> ChooseTokenizerForSpans(std::span<const AnnotatedText> texts,
                                                        const DatasetOptions& options,
                                                        const Model* init) {
  size_t spans = 0;
  for (const AnnotatedText& annotated : texts) spans += annotated.labels.spans.size();
  const auto logged = [&](TokenizerChoice choice, const SpanFit& fit) {
    options.log.Info("tokeniser: {}, which makes {} and fits {} of {}", NameOf(choice.name.kind),
                     Counted(fit.tokens, "token"), spans - fit.misfits, Counted(spans, "span"));
    return choice;
  };
  const auto chosen = [&](TokenizerChoice choice) -> absl::StatusOr<TokenizerChoice> {
    if (choice.name.kind == Tokenizer::kNone) return choice;
    CHAINTAG_ASSIGN(const SpanFit fit, SpanFitOf(choice, texts));
    return logged(std::move(choice), fit);
  };
  const std::optional<TokenizerChoice> given = GivenTokenizer(options, init);
  if (given && !MayReplace(*given, options)) return chosen(*given);
  if (!given && !options.tokenizer && options.preset == Preset::kChar)
    return chosen({{Tokenizer::kCharacters}});

  if (!given && !options.tokenizer && AreLabelledWords(texts))
    return chosen({{Tokenizer::kWhitespace}});

  const SpanWords span_words(texts);
  if (!options.tokenizer) {
    const SpanWords::InnerEnds& inner = span_words.inner_ends();
    const size_t most_misfits = (span_words.has_affixes() ? 0 : inner.spaced) + spans / 1'000;
    CHAINTAG_ASSIGN(const SpanFit whitespace, SpanFitOf({{Tokenizer::kWhitespace}}, texts));
    CHAINTAG_ASSIGN(const SpanFit words, SpanFitOf({{Tokenizer::kWords}}, texts));
    // Where they make the same tokens, nothing shows that spaces are enough.
    if (!given && whitespace.misfits <= most_misfits && whitespace.tokens < words.tokens)
      return logged({{Tokenizer::kWhitespace}}, whitespace);
    if (words.misfits <= most_misfits) return logged({{Tokenizer::kWords}}, words);
    // An earlier model's features are those of words.
    if (!given && inner.syllabic > inner.spaced + inner.unspaced + spans / 20)
      return chosen({{Tokenizer::kCharacters}});
  }
  std::vector<WordedText> worded;
  size_t count = 0;
  for (size_t index = 0; index < texts.size() && count < kEnoughWordsToLearn; ++index)
    count += worded.emplace_back(span_words.Of(texts[index])).size();
  TokenizerChoice choice{{Tokenizer::kLearned}};
  CHAINTAG_ASSIGN(choice.learned, LearnTokenizer(worded, options));
  return chosen(choice);
}

}  // namespace chaintag
