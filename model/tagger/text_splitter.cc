#include "model/tagger/text_splitter.h"

#include "model/features/tokenizer.h"
#include "model/tagger/learned_tokenizer.h"
#include "model/tagger/sentences.h"

namespace chaintag {
namespace {

absl::StatusOr<std::shared_ptr<const CompiledModel>> CompilePart(
    const std::shared_ptr<const Model>& model, bool is_needed, size_t columns) {
  if (!model && !is_needed) return nullptr;
  if (!model) return Invalid("the input needs it, but it is missing");
  if (!is_needed) return Invalid("the input has no use for it");
  const InputSpec& input = model->info.input;
  if (!input.SameParts({.columns = columns}) || input.splits_sentences)
    return Invalid("it must take {} and nothing else", Counted(columns, "column"));
  return CompiledModel::Compile(*model);
}

}  // namespace

absl::StatusOr<CompiledSplitting> CompiledSplitting::Compile(const InputSpec& input,
                                                             const Splitting& learned) {
  CompiledSplitting splitting;
  splitting.tokenizer = input.tokenizer;
  if (input.tokenizer == Tokenizer::kRegex) {
    CHAINTAG_ASSIGN(splitting.regex, TokenRegex::Compile(input.token_regex));
  }
  CHAINTAG_ASSIGN(splitting.rules, ChunkRules::Parse(learned.chunk_rules));
  const auto words =
      CompilePart(learned.words, input.tokenizer == Tokenizer::kLearned, Passage::kColumnCount);
  CHAINTAG_TRY(At("the tokeniser's model", words.status()));
  const auto sentences = CompilePart(learned.sentences, input.splits_sentences, kSentenceColumns);
  CHAINTAG_TRY(At("the model of sentences", sentences.status()));
  splitting.words = *words;
  splitting.sentences = *sentences;
  return splitting;
}

TextSplitter::TextSplitter(const CompiledSplitting& splitting, MemoryMeter* meter)
    : splitting_(splitting), claim_(meter) {}
TextSplitter::~TextSplitter() = default;

size_t TextSplitter::ScratchBytes(Tokenizer tokenizer, size_t text_bytes, size_t limit) {
  // Views and ranges, in vectors that double.
  constexpr size_t kPerWord = 2 * (sizeof(std::string_view) + sizeof(TextRange));
  // Words are not yet counted, and nearly always have two bytes with the space.
  const size_t words = std::min(text_bytes / 2, limit);
  if (tokenizer != Tokenizer::kLearned) return words * kPerWord;
  return 2 * words * kPerWord + PassageFinder::ScratchBytes(text_bytes);
}

absl::Status TextSplitter::SplitWords(std::string_view text, Column& words, Tokenization& out,
                                      size_t limit, bool in_code_points,
                                      const std::stop_token& stop) {
  out.Clear();
  claim_.Raise(ScratchBytes(splitting_.tokenizer, text.size(), limit));
  if (splitting_.tokenizer == Tokenizer::kLearned) {
    if (!learned_)
      learned_ =
          std::make_unique<LearnedTokenizer>(splitting_.rules, splitting_.words, claim_.meter());
    return learned_->Split(text, limit, in_code_points, words, out, stop);
  }
  if (splitting_.tokenizer == Tokenizer::kRegex) {
    splitting_.regex.Tokenize(text, words, limit);
  } else {
    Tokenize(splitting_.tokenizer, text, words, limit);
  }
  if (words.size() > limit) return TooManyPositions(limit);
  LocateTokens(text, words, in_code_points, out.tokens);
  return absl::OkStatus();
}

absl::Status TextSplitter::SplitSentences(std::string_view text, std::vector<TextRange>& sentences,
                                          size_t limit, bool in_code_points,
                                          const std::stop_token& stop) {
  if (!sentences_)
    sentences_ = std::make_unique<SentenceSplitter>(splitting_.sentences, limit, claim_.meter());
  Column words;
  Tokenization located;
  CHAINTAG_TRY(SplitWords(text, words, located, limit, in_code_points, stop));
  return sentences_->Split(text, located, sentences, stop);
}

}  // namespace chaintag
