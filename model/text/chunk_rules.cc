#include "model/text/chunk_rules.h"

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>
#include <unicode/bytestream.h>
#include <unicode/casemap.h>

#include "model/core/text.h"

namespace chaintag {
namespace {

absl::string_view KeyOf(std::string_view text) { return {text.data(), text.size()}; }

// `count` is in bytes.
std::string Capitalized(std::string_view word, size_t count) {
  std::string out;
  icu::StringByteSink<std::string> sink(&out);
  UErrorCode error = U_ZERO_ERROR;
  icu::CaseMap::utf8ToUpper("", 0, word.substr(0, count), sink, nullptr, error);
  return out.append(word.substr(count));
}

}  // namespace

std::string ChunkRuleLists::Text() const {
  std::string text;
  for (const auto& [shapes, marks] : cuts) text += fmt::format("cuts\t{}\t{}\n", shapes, marks);
  for (const auto& [kind, keys] : {std::pair{"doubt", &doubted},
                                   {"ambiguous", &ambiguous},
                                   {"always", &always},
                                   {"divide", &divided},
                                   {"ending", &endings},
                                   {"script", &scripts},
                                   {"space", &spaces}}) {
    for (const std::string& key : *keys) text += fmt::format("{}\t{}\n", kind, key);
  }
  for (const auto& [token, words] : expansions)
    text += fmt::format("expand\t{}\t{}\n", token, fmt::join(words, "\t"));
  return text;
}

absl::StatusOr<ChunkRules> ChunkRules::Parse(std::string_view text) {
  if (!IsUtf8(text)) return Invalid("the chunk rules are not UTF-8");
  ChunkRules rules;
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = TakeUntil(text, '\n');
    const std::string_view kind = TakeUntil(line, '\t');
    const std::string_view key = TakeUntil(line, '\t');
    CHAINTAG_TRY(At("chunk rules", number, rules.AddRule(kind, key, line)));
  }
  rules.MarkSuspects();
  return rules;
}

void ChunkRules::MarkSuspects() {
  const auto may_join = [this](char last_shape) { return MayJoinAfter(last_shape); };
  const bool is_any_suspect =
      DividesScript(USCRIPT_LATIN) || std::ranges::any_of(std::string_view("axAUX"), may_join);
  for (const auto& [shapes, cuts] : cuts_) {
    if (cuts != "1" || (shapes[0] != 'x' && shapes[0] != 'X') || !absl::ascii_ispunct(shapes[1]))
      continue;
    cut_after_word_[shapes[1]][shapes[0] == 'X' ? 1 : 0] = !may_join(shapes[1]);
  }
  suspects_.assign(kLetterCodes * kLetterCodes * kLetterCodes, is_any_suspect ? UINT8_MAX : 0);
  for (const auto& [text, flags] : flags_) {
    std::string_view word = text;
    if (word.size() > 1 && absl::ascii_ispunct(word.back())) word.remove_suffix(1);
    if ((flags & kDoubted) != 0) suspects_[EndOf(word)] |= BitOf(word);
    if ((flags & kEnding) == 0) continue;
    // An ending of two letters may have any before it.
    const size_t count = text.size() < 3 ? kLetterCodes : 1;
    std::fill_n(&suspects_[EndOf(text) / count * count], count, UINT8_MAX);
  }
}

absl::Status ChunkRules::AddRule(std::string_view kind, std::string_view key,
                                 std::string_view value) {
  static constexpr std::array<std::string_view, 5> kFlagNames{"doubt", "divide", "ending",
                                                              "ambiguous", "always"};
  const size_t flag = std::ranges::find(kFlagNames, kind) - kFlagNames.begin();
  if (kind == "cuts" && value.size() + 1 == key.size()) {
    cuts_[KeyOf(key)] = value;
  } else if (flag < kFlagNames.size() && !key.empty()) {
    flags_[KeyOf(key)] |= 1 << flag;
    has_endings_ = has_endings_ || kind == "ending";
  } else if (kind == "script") {
    const auto script =
        static_cast<UScriptCode>(u_getPropertyValueEnum(UCHAR_SCRIPT, std::string(key).c_str()));
    if (script == USCRIPT_INVALID_CODE) return Invalid("no script is called {}", Quoted(key));
    if (!DividesScript(script)) scripts_.push_back(script);
  } else if (kind == "space" && key.size() == 2 && IsAscii(key)) {
    joins_chunks_ = true;
    spaces_[key[0]].set(key[1]);
  } else if (kind == "expand" && value.size() < kMostBytesFolded + kMostWordsInToken &&
             static_cast<size_t>(std::ranges::count(value, '\t')) < kMostWordsInToken) {
    expansions_[KeyOf(key)] = value;
  } else {
    return Invalid("not a rule");
  }
  return absl::OkStatus();
}

uint8_t ChunkRules::FlagsOf(std::string_view folded) const {
  const auto found = flags_.find(KeyOf(folded));
  return found == flags_.end() ? 0 : found->second;
}

std::string_view ChunkRules::EndingOf(std::string_view run, size_t length) {
  const std::string_view ending = LastCodePoints(run, length);
  return ending.size() == run.size() ? "" : ending;
}

uint8_t ChunkRules::FlagsOf(const CharacterRun& run, std::string& scratch) const {
  if (!run.IsAlphanumeric()) return 0;
  if (DividesScript(run.script)) return kDoubted | kDivided;
  if (run.text.size() > kMostBytesFolded) return 0;
  scratch.clear();
  AppendFolded(run.text, scratch);
  const bool has_ending = has_endings_ && std::ranges::any_of(kEndingLengths, [&](size_t length) {
                            return (FlagsOf(EndingOf(scratch, length)) & kEnding) != 0;
                          });
  return FlagsOf(scratch) | (has_ending ? kDoubted | kDivided : 0);
}

void ChunkRules::EndWithMark(const CharacterRun& run, std::string_view rest, std::string& key) {
  key.clear();
  if (!run.IsAlphanumeric() || rest.empty()) return;
  const CharacterRun mark = TakeCharacter(rest);
  const std::string_view last = EndingOf(run.text, 1);
  if (mark.IsAlphanumeric() || last.empty() || run.text.size() > kMostBytesFolded) return;
  AppendFolded(last, key);
  key += mark.shape;
}

bool ChunkRules::Divides(const CharacterRun& run, std::string_view rest,
                         std::string& scratch) const {
  if ((FlagsOf(run, scratch) & kDivided) != 0) return true;
  EndWithMark(run, rest, scratch);
  return !scratch.empty() && (FlagsOf(scratch) & kDivided) != 0;
}

Verdict ChunkRules::Judge(std::string_view chunk, std::string& scratch) const {
  Verdict verdict;
  std::array<char, kMostRunsInShape> shapes{};
  std::array<size_t, kMostRunsInShape> starts{};
  size_t count = 0;
  uint8_t flags = 0;
  // Of a chunk with more runs, only the last shape matters, and only for joining chunks.
  for (std::string_view rest = chunk; !rest.empty() && (joins_chunks_ || count <= kMostRunsInShape);
       ++count) {
    const CharacterRun run = TakeRun(rest);
    verdict.last_shape = run.shape;
    if (count >= kMostRunsInShape) continue;
    if (run.script != USCRIPT_LATIN || !IsAscii(run.text) || !IsSurelyOneWord(run.text))
      flags |= FlagsOf(run, scratch);
    shapes[count] = run.shape;
    starts[count] = run.text.data() - chunk.data();
  }
  verdict.first_shape = shapes[0];
  const auto rule = count == 1 || count > kMostRunsInShape
                        ? cuts_.end()
                        : cuts_.find(absl::string_view(shapes.data(), count));
  if (rule != cuts_.end()) {
    scratch.clear();
    AppendFolded(chunk, scratch);
    flags |= FlagsOf(scratch);
  }
  bool is_open = (flags & kDoubted) != 0 || (count > 1 && rule == cuts_.end());
  for (size_t run = 1; !is_open && run < count; ++run) {
    if (rule->second[run - 1] != '1') continue;
    is_open = starts[run] >= Verdict::kMostBytesCut;
    verdict.cuts |= uint32_t{1} << starts[run] % Verdict::kMostBytesCut;
  }
  if (is_open) verdict.status = (flags & kAmbiguous) != 0 ? Verdict::kAmbiguous : Verdict::kOpen;
  return verdict;
}

bool ChunkRules::IsOneSpace(std::string_view gap) {
  size_t index = 0;
  return !IsControlSpace(NextCodePoint(gap, index)) && index == gap.size();
}

bool ChunkRules::MayJoin(char last_shape, std::string_view gap, char first_shape) const {
  return spaces_[last_shape][first_shape] && IsOneSpace(gap);
}

bool ChunkRules::AlwaysExpands(std::string_view word, std::string& scratch) const {
  if (expansions_.empty()) return false;
  scratch.clear();
  AppendFolded(word, scratch);
  return (FlagsOf(scratch) & kAlways) != 0;
}

std::vector<std::string> ChunkRules::Expand(std::string_view token) const {
  std::vector<std::string> words;
  const auto rule = expansions_.find(Folded(token));
  if (rule == expansions_.end()) return words;
  const char shape = TakeRun(token).shape;
  for (std::string_view rest = rule->second; !rest.empty();) {
    const std::string_view word = TakeUntil(rest, '\t');
    if (word.empty()) continue;
    size_t capitals = shape == 'U' ? word.size() : 0;
    if (words.empty() && (shape == 'X' || shape == 'A')) NextCodePoint(word, capitals);
    words.push_back(Capitalized(word, capitals));
  }
  return words;
}

}  // namespace chaintag
