#include "model/features/steps.h"

#include <re2/re2.h>
#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include <memory>
#include <mutex>

#include "model/core/charset.h"
#include "model/core/text.h"
#include "model/features/wapiti_regex.h"

namespace chaintag {
namespace {

std::string_view AsciiLower(std::string_view text, std::string& out) {
  out = text;
  for (char& byte : out)
    byte = byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte + 'a' - 'A') : byte;
  return out;
}

std::string_view Lower(std::string_view text, std::string& out) {
  if (IsAscii(text)) return AsciiLower(text, out);
  icu::StringByteSink<std::string> sink(&out);
  UErrorCode error = U_ZERO_ERROR;
  icu::CaseMap::utf8ToLower("", 0, text, sink, nullptr, error);
  return out;
}

template <const icu::Normalizer2* (*kForm)(UErrorCode&)>
std::string_view Normalize(std::string_view text, std::string& out) {
  if (IsAscii(text)) return text;
  icu::StringByteSink<std::string> sink(&out);
  UErrorCode error = U_ZERO_ERROR;
  // Ordering a run of marks takes quadratic time, so a long text goes in pieces. Each ends where
  // nothing can combine across, unless it is nothing but marks, as no language's text is.
  constexpr size_t kPiece = 256;
  const icu::Normalizer2& form = *kForm(error);
  for (size_t start = 0, end = 0; start < text.size(); start = end) {
    for (size_t next = end = start; end < text.size(); end = next) {
      const UChar32 code_point = NextCodePoint(text, next);
      if (end - start >= 2 * kPiece ||
          (end - start >= kPiece && form.hasBoundaryBefore(code_point) != 0))
        break;
    }
    form.normalizeUTF8(0, text.substr(start, end - start), sink, nullptr, error);
  }
  return out;
}

// The mark of a long vowel belongs to both kana, but nearly always follows katakana.
UScriptCode ScriptOf(UChar32 letter) {
  UErrorCode error = U_ZERO_ERROR;
  return uscript_hasScript(letter, USCRIPT_KATAKANA) != 0 ? USCRIPT_KATAKANA
                                                          : uscript_getScript(letter, &error);
}

// X upper case, x lower case, d digit, H Han, K katakana, h hiragana, L any other letter. Marks
// are dropped, other symbols are S, and punctuation stays.
std::string_view Shape(std::string_view text, std::string& out) {
  for (size_t index = 0; index < text.size();) {
    const size_t start = index;
    const UChar32 code_point = NextCodePoint(text, index);
    const uint32_t category = U_GET_GC_MASK(code_point);
    if ((category & (U_GC_LU_MASK | U_GC_LT_MASK)) != 0) {
      out += 'X';
    } else if ((category & U_GC_LL_MASK) != 0) {
      out += 'x';
    } else if ((category & U_GC_N_MASK) != 0) {
      out += 'd';
    } else if ((category & U_GC_L_MASK) != 0) {
      const UScriptCode script = ScriptOf(code_point);
      out += script == USCRIPT_HAN        ? 'H'
             : script == USCRIPT_KATAKANA ? 'K'
             : script == USCRIPT_HIRAGANA ? 'h'
                                          : 'L';
    } else if ((category & U_GC_SO_MASK) != 0) {
      out += 'S';
    } else if ((category & U_GC_M_MASK) == 0) {
      out += text.substr(start, index - start);
    }
  }
  return out;
}

std::string_view Squeeze(std::string_view text, std::string& out) {
  std::string_view last;
  for (size_t index = 0; index < text.size();) {
    const size_t start = index;
    NextCodePoint(text, index);
    const std::string_view character = text.substr(start, index - start);
    if (character != last) out += character;
    last = character;
  }
  return out;
}

std::string_view ClassOf(UChar32 code_point) {
  const uint32_t category = U_GET_GC_MASK(code_point);
  if ((category & U_GC_N_MASK) != 0) return "digit";
  if (u_getNumericValue(code_point) != U_NO_NUMERIC_VALUE) return "numeral";
  if ((category & U_GC_P_MASK) != 0) return "punctuation";
  if ((category & U_GC_L_MASK) == 0) return "symbol";
  return uscript_getShortName(ScriptOf(code_point));
}

std::string_view Class(std::string_view text, std::string& /*out*/) {
  std::string_view shared;
  for (size_t index = 0; index < text.size();) {
    const UChar32 code_point = NextCodePoint(text, index);
    if ((U_GET_GC_MASK(code_point) & U_GC_M_MASK) != 0) continue;
    const std::string_view own = ClassOf(code_point);
    if (!shared.empty() && own != shared) return "mixed";
    shared = own;
  }
  return shared;
}

std::string_view Truth(bool value) { return value ? "true" : "false"; }

absl::StatusOr<TextFunction> CompileCountStep(const Step& step) {
  const std::optional<size_t> parsed = ParseNumber<size_t>(step.argument);
  if (!parsed || *parsed == 0) return Invalid("{0} needs a count above 0, as in |{0} 3", step.name);
  const size_t count = *parsed;
  if (step.name == "length") {
    return [count](std::string_view text, std::string& out) -> std::string_view {
      return out = std::to_string(std::min(count, CountCodePoints(text)));
    };
  }
  if (step.name == "prefix") {
    return [count](std::string_view text, std::string& /*out*/) {
      size_t end = 0;
      for (size_t taken = 0; taken < count && end < text.size(); ++taken) NextCodePoint(text, end);
      return text.substr(0, end);
    };
  }
  return
      [count](std::string_view text, std::string& /*out*/) { return LastCodePoints(text, count); };
}

absl::StatusOr<TextFunction> CompileRegexStep(const Step& step) {
  const auto regex = std::make_shared<const RE2>(step.argument, RE2::Quiet);
  if (!regex->ok()) {
    return Invalid("{} is not a regular expression: {}", Quoted(step.argument),
                   EscapeBytes(regex->error()));
  }
  if (step.name == "test") {
    return [regex](std::string_view text, std::string& /*out*/) {
      return Truth(RE2::PartialMatch({text.data(), text.size()}, *regex));
    };
  }
  return [regex](std::string_view text, std::string& /*out*/) -> std::string_view {
    std::array<re2::StringPiece, 2> parts;
    const int part = regex->NumberOfCapturingGroups() > 0 ? 1 : 0;
    if (!regex->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, parts.data(),
                      part + 1)) {
      return {};
    }
    return {parts[part].data(), parts[part].size()};
  };
}

absl::StatusOr<TextFunction> CompileWapitiStep(const Step& step) {
  CHAINTAG_ASSIGN(const std::shared_ptr<const WapitiRegex> regex,
                  WapitiRegex::Compile(step.argument));
  const bool test = step.name == "wapiti-test";
  return [regex, test](std::string_view text, std::string& /*out*/) {
    const std::optional<std::string_view> match = regex->Find(text);
    return test ? Truth(match.has_value()) : match.value_or("");
  };
}

// For a model that was trained on bytes in another encoding.
absl::StatusOr<TextFunction> CompileEncodeStep(const Step& step) {
  CHAINTAG_ASSIGN(const std::shared_ptr<Transcoder> encoder,
                  Transcoder::Create("UTF-8", step.argument));
  return
      [encoder, mutex = std::make_shared<std::mutex>()](std::string_view text, std::string& out) {
        const std::lock_guard lock(*mutex);
        return encoder->Convert(text, true, out) ? std::string_view(out) : text;
      };
}

template <auto kFunction>
absl::StatusOr<TextFunction> CompilePlainStep(const Step& step) {
  if (!step.argument.empty()) return Invalid("{} takes no argument", step.name);
  return kFunction;
}

using enum StepKind::Reads;
constexpr auto kStepKinds = std::to_array<StepKind>({
    {"lower", CompilePlainStep<Lower>},
    {"nfc", CompilePlainStep<Normalize<icu::Normalizer2::getNFCInstance>>},
    {"nfkc", CompilePlainStep<Normalize<icu::Normalizer2::getNFKCInstance>>},
    {"prefix", CompileCountStep, true},
    {"suffix", CompileCountStep, true},
    {"length", CompileCountStep, true},
    {"shape", CompilePlainStep<Shape>},
    {"squeeze", CompilePlainStep<Squeeze>},
    {"class", CompilePlainStep<Class>, true},
    {"test", CompileRegexStep, true},
    {"match", CompileRegexStep},
    {"ngrams", nullptr, true, Derivation::kNgrams},
    {kVectorStep, nullptr, true, Derivation::kVector},
    {"share", nullptr, true, Derivation::kShare},
    {kLabelsStep, nullptr, true, Derivation::kText, kLabelCounts},
    {"map", nullptr, true, Derivation::kText, kWordList},
    {"list", nullptr, true, Derivation::kList, kWordList},
    {"starts", nullptr, true, Derivation::kStarts, kWordList},
    {"inside", nullptr, true, Derivation::kInside, kWordList},
    {"ends", nullptr, true, Derivation::kEnds, kWordList},
    // For imported models.
    {"ascii-lower", CompilePlainStep<AsciiLower>},
    {"wapiti-test", CompileWapitiStep, true},
    {"wapiti-match", CompileWapitiStep},
    {"encode", CompileEncodeStep},
});

}  // namespace

absl::StatusOr<StepKind> KindOf(const Step& step) {
  std::string names;
  for (const StepKind& kind : kStepKinds) {
    if (kind.name == step.name) return kind;
  }
  for (const StepKind& kind : kStepKinds) names.append(names.empty() ? "" : ", ").append(kind.name);
  return Invalid("no step is called {}; there are {}", Quoted(step.name), names);
}

absl::StatusOr<TextFunction> CompileTextStep(const Step& step) {
  CHAINTAG_ASSIGN(const StepKind kind, KindOf(step));
  return kind.compile(step);
}

}  // namespace chaintag
