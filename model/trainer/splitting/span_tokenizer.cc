// The tokeniser for raw text with spans: the one with the fewest tokens whose ends are the spans'
// too.
#include <spdlog/spdlog.h>

#include <set>

#include "model/features/tokenizer.h"
#include "model/text/span_labels.h"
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

// The place between two runs of a chunk.
struct Joint {
  uint32_t byte;
  bool is_outer;                 // All of the chunk on one side of it is punctuation.
  std::pair<char, char> shapes;  // With one for all letters.
};

std::vector<Joint> JointsOf(std::string_view text, std::string_view chunk) {
  std::vector<Joint> joints;
  size_t first_inner = SIZE_MAX;
  size_t last_inner = 0;
  char before = 0;
  for (std::string_view rest = chunk; !rest.empty();) {
    const CharacterRun run = TakeRun(rest);
    const char shape = run.IsAlphanumeric() && run.shape != 'd' ? 'w' : run.shape;
    if (before != 0)
      joints.push_back(
          {static_cast<uint32_t>(run.text.data() - text.data()), false, {before, shape}});
    if (run.IsAlphanumeric()) {
      first_inner = std::min(first_inner, joints.size());
      last_inner = joints.size();
    }
    before = shape;
  }
  for (size_t index = 0; index < joints.size(); ++index)
    joints[index].is_outer = index < first_inner || index >= last_inner;
  return joints;
}

// Words that end where the spans do, and alike everywhere else: if one span ends before `'s`, every
// `'s` is a word. Punctuation comes off the ends of a chunk anyway, but for the marks of a handle
// or a hashtag and the repeats of one mark.
class SpanWords {
 public:
  explicit SpanWords(std::span<const AnnotatedText> texts) {
    for (const AnnotatedText& annotated : texts) {
      const std::vector<CharacterSpan>& spans = annotated.labels.spans;
      Tokenize(Tokenizer::kWhitespace, annotated.text, chunks_);
      for (const std::string_view chunk : chunks_) {
        for (const Joint& joint : JointsOf(annotated.text, chunk)) {
          if (std::ranges::binary_search(spans, joint.byte, {}, &CharacterSpan::byte_start) ||
              std::ranges::binary_search(spans, joint.byte, {}, &CharacterSpan::byte_end))
            needed_.emplace(joint.is_outer, joint.shapes);
        }
      }
    }
  }

  WordedText Of(const AnnotatedText& annotated) {
    WordedText worded{.text = annotated.text, .words = {}, .is_original = true};
    std::vector<TextRange>& words = worded.words.tokens;
    Tokenize(Tokenizer::kWhitespace, annotated.text, chunks_);
    for (const std::string_view chunk : chunks_) {
      const auto start = static_cast<uint32_t>(chunk.data() - annotated.text.data());
      const auto end = static_cast<uint32_t>(start + chunk.size());
      words.push_back({.byte_start = start, .byte_end = end});
      for (const Joint& joint : JointsOf(annotated.text, chunk)) {
        const auto [left, right] = joint.shapes;
        const bool holds = left == right || ((left == '@' || left == '#') && right == 'w');
        if ((!joint.is_outer || holds) && !needed_.contains({joint.is_outer, joint.shapes}))
          continue;
        words.back().byte_end = joint.byte;
        words.push_back({.byte_start = joint.byte, .byte_end = end});
      }
    }
    return worded;
  }

 private:
  std::set<std::pair<bool, std::pair<char, char>>> needed_;
  Column chunks_;
};

}  // namespace

absl::StatusOr<TokenizerChoice> ChooseTokenizerForSpans(std::span<const AnnotatedText> texts,
                                                        const TrainOptions& options,
                                                        const Model* init) {
  size_t spans = 0;
  for (const AnnotatedText& annotated : texts) spans += annotated.labels.spans.size();
  const auto chosen = [&](TokenizerChoice choice) -> absl::StatusOr<TokenizerChoice> {
    if (choice.name.kind == Tokenizer::kNone) return choice;
    CHAINTAG_ASSIGN(const SpanFit fit, SpanFitOf(choice, texts));
    spdlog::info("tokeniser: {}, which makes {} and fits {} of {}", NameOf(choice.name.kind),
                 Counted(fit.tokens, "token"), spans - fit.misfits, Counted(spans, "span"));
    return choice;
  };
  if (std::optional<TokenizerChoice> given = GivenTokenizer(options, init)) return chosen(*given);
  if (!options.tokenizer && options.preset == Preset::kChar)
    return chosen({{Tokenizer::kCharacters}});

  SpanWords span_words(texts);
  std::vector<WordedText> worded;
  size_t inside_runs = 0;
  for (const AnnotatedText& annotated : texts)
    inside_runs +=
        FindMisfits(worded.emplace_back(span_words.Of(annotated)).words, annotated.labels.spans)
            .size();
  // A few spans that end between two letters are slips. Many are how the language is written.
  const bool needs_characters = inside_runs > 1 + spans / 20;
  if (!options.tokenizer) {
    const size_t most_misfits = (needs_characters ? 0 : inside_runs) + spans / 1'000;
    CHAINTAG_ASSIGN(const SpanFit whitespace, SpanFitOf({{Tokenizer::kWhitespace}}, texts));
    CHAINTAG_ASSIGN(const SpanFit words, SpanFitOf({{Tokenizer::kWords}}, texts));
    // Where they make the same tokens, nothing shows that spaces are enough.
    if (whitespace.misfits <= most_misfits && whitespace.tokens < words.tokens)
      return chosen({{Tokenizer::kWhitespace}});
    if (words.misfits <= most_misfits) return chosen({{Tokenizer::kWords}});
  }
  if (needs_characters) return chosen({{Tokenizer::kCharacters}});
  TokenizerChoice choice{{Tokenizer::kLearned}};
  CHAINTAG_ASSIGN(choice.learned, LearnTokenizer(worded, options));
  return chosen(choice);
}

}  // namespace chaintag
