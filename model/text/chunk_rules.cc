#include "model/text/chunk_rules.h"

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
  return rules;
}

absl::Status ChunkRules::AddRule(std::string_view kind, std::string_view key,
                                 std::string_view value) {
  constexpr size_t kMostExpansionBytes = 4 * kMostBytesFolded;
  if (kind == "cuts" && value.size() + 1 == key.size()) {
    cuts_[KeyOf(key)] = value;
  } else if (kind == "doubt" || kind == "divide" || kind == "ending") {
    flags_[KeyOf(key)] |= kind == "doubt" ? kDoubted : kind == "divide" ? kDivided : kEnding;
    has_endings_ = has_endings_ || kind == "ending";
  } else if (kind == "script") {
    const auto script =
        static_cast<UScriptCode>(u_getPropertyValueEnum(UCHAR_SCRIPT, std::string(key).c_str()));
    if (script == USCRIPT_INVALID_CODE) return Invalid("no script is called {}", Quoted(key));
    if (!DividesScript(script)) scripts_.push_back(script);
  } else if (kind == "space" && key.size() == 2 && IsAscii(key)) {
    joins_chunks_ = true;
    spaces_.set(key[0] * kShapes + key[1]);
  } else if (kind == "expand" && value.size() <= kMostExpansionBytes) {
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
  size_t start = run.size();
  for (size_t taken = 0; taken < length && start > 0;) taken += U8_IS_TRAIL(run[--start]) ? 0 : 1;
  return start == 0 ? "" : run.substr(start);
}

bool ChunkRules::Has(Flags flag, const Run& run, std::string& scratch) const {
  if (!run.IsAlphanumeric()) return false;
  if (DividesScript(run.script)) return true;
  if (run.text.size() > kMostBytesFolded) return false;
  scratch.clear();
  AppendFolded(run.text, scratch);
  return (FlagsOf(scratch) & flag) != 0 ||
         (has_endings_ &&
          std::any_of(kEndingLengths.begin(), kEndingLengths.end(), [&](size_t length) {
            return (FlagsOf(EndingOf(scratch, length)) & kEnding) != 0;
          }));
}

bool ChunkRules::Divides(const Run& run, std::string& scratch) const {
  return Has(kDivided, run, scratch);
}

Verdict ChunkRules::Judge(std::string_view chunk, std::string& scratch) const {
  Verdict verdict;
  std::array<char, kMostRunsInShape> shapes{};
  std::array<size_t, kMostRunsInShape> starts{};
  size_t count = 0;
  // The last shape is only for joining chunks.
  for (std::string_view rest = chunk; !rest.empty() && (joins_chunks_ || !verdict.is_open);
       ++count) {
    const Run run = TakeRun(rest);
    verdict.last_shape = run.shape;
    verdict.is_open = verdict.is_open || count == kMostRunsInShape || Has(kDoubted, run, scratch);
    if (count >= kMostRunsInShape) continue;
    shapes[count] = run.shape;
    starts[count] = run.text.data() - chunk.data();
  }
  verdict.first_shape = shapes[0];
  if (verdict.is_open || count == 1) return verdict;

  const auto rule = cuts_.find(absl::string_view(shapes.data(), count));
  scratch.clear();
  AppendFolded(chunk, scratch);
  verdict.is_open = rule == cuts_.end() || (FlagsOf(scratch) & kDoubted) != 0;
  for (size_t run = 1; !verdict.is_open && run < count; ++run) {
    if (rule->second[run - 1] != '1') continue;
    verdict.is_open = starts[run] >= Verdict::kMostBytesCut;
    verdict.cuts |= uint32_t{1} << starts[run] % Verdict::kMostBytesCut;
  }
  return verdict;
}

bool ChunkRules::IsOneSpace(std::string_view gap) {
  size_t index = 0;
  return !IsControlSpace(NextCodePoint(gap, index)) && index == gap.size();
}

bool ChunkRules::MayJoin(char last_shape, std::string_view gap, char first_shape) const {
  return spaces_[last_shape * kShapes + first_shape] && IsOneSpace(gap);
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
