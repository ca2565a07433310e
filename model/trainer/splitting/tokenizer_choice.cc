#include "model/trainer/splitting/tokenizer_choice.h"

#include <unicode/uchar.h>

#include <absl/strings/ascii.h>
#include "model/core/text.h"
#include "model/eval/evaluation.h"
#include "model/text/alignment.h"
#include "model/text/typing.h"
#include "model/trainer/splitting/splitter_training.h"

namespace chaintag {
namespace {

// A fixed tokeniser that gets fewer of the words than this is not good enough.
constexpr double kFits = 0.999;

// The F1 of its words, on texts from all over the data.
absl::StatusOr<double> FitOf(const TokenizerChoice& choice, std::span<const WordedText> texts) {
  constexpr size_t kEnoughTexts = 4'000;
  CHAINTAG_ASSIGN(const CompiledSplitting splitting, choice.Compile());
  TextSplitter splitter(splitting);
  Agreement agreement;
  Column words;
  Tokenization found;
  for (size_t index = 0; index < texts.size(); index += texts.size() / kEnoughTexts + 1) {
    const WordedText& text = texts[index];
    CHAINTAG_TRY(splitter.SplitWords(text.text, words, found));
    agreement += {text.size(), words.size(), AlignWords(text.text, text.words, found).size()};
  }
  return agreement.F1();
}

// A token that shows that the data's tokens carry marks of their own, if they do: `科0` for the
// first character of a word, `科/n`, or the `##ing` and `▁the` of a subword vocabulary.
std::optional<std::string_view> FindMarkedToken(std::span<const WordedText> texts) {
  struct Sign {
    double least_share;
    size_t count = 0;
    std::string_view example = {};
  };
  Sign tagged_character{0.5};
  Sign continuing_piece{0.03};
  Sign starting_piece{0.3};
  size_t tokens = 0;
  for (const WordedText& text : texts.first(std::min<size_t>(texts.size(), 1'000))) {
    for (size_t position = 0; position < text.size(); ++position, ++tokens) {
      const std::string_view token = text.WordAt(position);
      if (token.empty()) continue;
      const auto note = [token](Sign& sign, bool is_shown) {
        if (is_shown && sign.count++ == 0) sign.example = token;
      };
      std::string_view rest = token;
      note(tagged_character,
           IsUnspaced(TakeCharacter(rest).script) && absl::ascii_isalnum(token.back()));
      note(continuing_piece, token.size() > 2 && token.starts_with("##") && token[2] != '#');
      note(starting_piece, token.starts_with("▁") || token.starts_with("Ġ"));
    }
  }
  for (const Sign& sign : {tagged_character, continuing_piece, starting_piece}) {
    if (static_cast<double>(sign.count) > sign.least_share * static_cast<double>(tokens))
      return sign.example;
  }
  return std::nullopt;
}

bool HasTouchingWords(const WordedText& text) {
  return std::ranges::adjacent_find(text.words.tokens, [](const TextRange& a, const TextRange& b) {
           return a.byte_end == b.byte_start;
         }) != text.words.tokens.end();
}

// Returns where the texts then come from, for the log.
std::string_view TypeTexts(std::span<WordedText> texts, bool are_characters) {
  const Typist typist(texts.first(std::min<size_t>(texts.size(), 10'000)), are_characters);
  // Some corpora give their tokens, with spaces between them, as the text. Users may send either.
  const size_t originals = std::ranges::count_if(texts, &WordedText::is_original);
  const size_t touching = std::ranges::count_if(texts, HasTouchingWords);
  const bool are_spaced_out = 100 * touching < originals;
  for (size_t index = 0; index < texts.size(); ++index) {
    if (!texts[index].is_original || (are_spaced_out && index % 4 >= 2)) typist.Type(texts[index]);
  }
  return 2 * originals > texts.size() ? "its own text" : "its tokens as people would type them";
}

std::string Percent(double share) { return fmt::format("{:.2f}%", 100 * share); }

void LogChoice(Tokenizer tokenizer, double fit, std::string_view source, const Log& log) {
  constexpr double kPoor = 0.95;
  const std::string choice = fmt::format("tokeniser: {}, which finds {} of the data's words in {}",
                                         NameOf(tokenizer), Percent(fit), source);
  if (fit >= kPoor) return log.Info("{}", choice);
  log.Warn("{}. Raw text will be tagged less well than tokens", choice);
}

bool EndsSentence(std::string_view token) {
  for (size_t index = 0, characters = 0; index < token.size(); ++characters) {
    const bool is_stop = u_hasBinaryProperty(NextCodePoint(token, index), UCHAR_S_TERM) != 0;
    if (is_stop && (characters == 0 || index == token.size())) return true;
  }
  return false;
}

// Not addresses, which have no stops at their ends, nor documents, which have more inside them.
bool AreSentences(std::span<const WordedText> texts) {
  constexpr size_t kFewest = 5;
  size_t ending = 0;
  size_t inner = 0;
  size_t unspaced = 0;
  for (const WordedText& text : texts) {
    for (size_t position = 0; position < text.size(); ++position)
      (position + 2 >= text.size() ? ending : inner) += EndsSentence(text.WordAt(position)) ? 1 : 0;
    // Thai ends a sentence with a space alone.
    if (std::string_view first = text.WordAt(0); !first.empty())
      unspaced += IsUnspaced(TakeRun(first).script) ? 1 : 0;
  }
  return texts.size() >= kFewest && inner < texts.size() &&
         3 * std::max(ending, unspaced) > texts.size();
}

}  // namespace

void TokenizerChoice::SetIn(InputSpec& input) const {
  input.tokenizer = name.kind;
  input.token_regex = name.regex;
  input.splits_sentences = learned.sentences != nullptr;
}

absl::StatusOr<CompiledSplitting> TokenizerChoice::Compile() const {
  InputSpec input;
  SetIn(input);
  return CompiledSplitting::Compile(input, learned);
}

std::optional<TokenizerChoice> GivenTokenizer(const DatasetOptions& options, const Model* init) {
  if (options.tokenizer) {
    if (options.tokenizer->kind == Tokenizer::kLearned) return std::nullopt;
    return TokenizerChoice{*options.tokenizer};
  }
  if (init == nullptr) return std::nullopt;
  TokenizerChoice earlier{{init->info.input.tokenizer, init->info.input.token_regex},
                          init->splitting};
  earlier.learned.sentences = nullptr;
  return earlier;
}

bool MayLearnSplitting(const DatasetOptions& options) {
  return !options.tokenizer || options.tokenizer->kind == Tokenizer::kLearned ||
         options.sentences == true;
}

absl::StatusOr<TokenizerChoice> ChooseTokenizer(std::span<WordedText> texts, Tokenizer presumed,
                                                const DatasetOptions& options, const Model* init) {
  std::optional<TokenizerChoice> given = GivenTokenizer(options, init);
  if (presumed == Tokenizer::kNone) return TokenizerChoice();
  if (const auto marked = given || options.tokenizer ? std::nullopt : FindMarkedToken(texts)) {
    options.log.Info(
        "tokeniser: none, so the model takes tokens only, since those such as {} cannot come from "
        "text",
        Quoted(*marked));
    return TokenizerChoice();
  }
  const std::string_view source = TypeTexts(texts, presumed == Tokenizer::kCharacters);
  if (!given && presumed == Tokenizer::kCharacters)
    given = TokenizerChoice{{Tokenizer::kCharacters}};
  if (given) {
    CHAINTAG_ASSIGN(const double fit, FitOf(*given, texts));
    if (!MayReplace(*given, options) || fit >= kFits) {
      LogChoice(given->name.kind, fit, source, options.log);
      return *given;
    }
  }

  CHAINTAG_ASSIGN(const double by_whitespace, FitOf({{Tokenizer::kWhitespace}}, texts));
  CHAINTAG_ASSIGN(const double by_words, FitOf({{Tokenizer::kWords}}, texts));
  if (const double fit = std::max(by_whitespace, by_words); fit >= kFits && !options.tokenizer) {
    // Where the data has no punctuation, what users type may well have some.
    const Tokenizer fixed = by_whitespace > by_words ? Tokenizer::kWhitespace : Tokenizer::kWords;
    LogChoice(fixed, fit, source, options.log);
    return TokenizerChoice{{fixed}};
  }
  TokenizerChoice choice{{Tokenizer::kLearned}};
  CHAINTAG_ASSIGN(choice.learned, LearnTokenizer(texts, options));
  CHAINTAG_ASSIGN(const double fit, FitOf(choice, texts));
  LogChoice(Tokenizer::kLearned, fit,
            fmt::format("{}, where whitespace finds {} and words {}", source,
                        Percent(by_whitespace), Percent(by_words)),
            options.log);
  return choice;
}

absl::StatusOr<TokenizerChoice> ChooseTokenizerForLabels(Tokenizer presumed,
                                                         const DatasetOptions& options,
                                                         const Model* init) {
  if (std::optional<TokenizerChoice> given = GivenTokenizer(options, init)) {
    if (given->name.kind == Tokenizer::kNone)
      return Invalid("it has raw text, but the model will take tokens only");
    return *given;
  }
  if (options.tokenizer)
    return Invalid(
        "a tokeniser cannot be learned from text with a list of labels. Give its tokens too, or "
        "spans");
  return TokenizerChoice{{presumed == Tokenizer::kCharacters || options.preset == Preset::kChar
                              ? Tokenizer::kCharacters
                              : Tokenizer::kWords}};
}

absl::Status ChooseSentenceSplitter(std::span<const WordedText> texts,
                                    const DatasetOptions& options, const Model* init,
                                    TokenizerChoice& choice) {
  if (choice.name.kind == Tokenizer::kNone || options.sentences == false) return absl::OkStatus();
  if (init != nullptr && init->splitting.sentences && !options.sentences) {
    choice.learned.sentences = init->splitting.sentences;
  } else if (options.sentences || (MayLearnSplitting(options) && AreSentences(texts))) {
    CHAINTAG_ASSIGN(const CompiledSplitting splitting, choice.Compile());
    TextSplitter splitter(splitting);
    CHAINTAG_ASSIGN(choice.learned.sentences, LearnSentences(texts, splitter, options));
    options.log.Info("sentences: learned from where the data's sequences end");
  }
  return absl::OkStatus();
}

}  // namespace chaintag
