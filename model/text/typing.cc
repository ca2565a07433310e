#include "model/text/typing.h"

#include "model/core/text.h"
#include "model/text/runs.h"

namespace chaintag {
namespace {

constexpr std::string_view kConnectors = "-/";

// The shapes of a token's runs.
std::string ShapesOf(std::string_view token) {
  std::string shapes;
  while (!token.empty()) {
    const CharacterRun run = TakeRun(token);
    shapes += !run.IsAlphanumeric() || run.shape == 'd' ? run.shape : 'w';
  }
  return shapes;
}

bool IsWordShape(char shape) { return shape == 'w' || shape == 'd'; }
bool StartsWord(std::string_view token) {
  return !token.empty() && TakeRun(token).IsAlphanumeric();
}
bool StartsUnspaced(std::string_view token) {
  return !token.empty() && IsUnspaced(TakeRun(token).script);
}

bool Closes(UChar32 code_point) {
  return u_hasBinaryProperty(code_point, UCHAR_TERMINAL_PUNCTUATION) != 0 || code_point == '%' ||
         code_point == U'…' || code_point == U'”' || code_point == U'»' ||
         u_charType(code_point) == U_END_PUNCTUATION;
}

bool Opens(UChar32 code_point) {
  return u_charType(code_point) == U_START_PUNCTUATION || code_point == U'“' ||
         code_point == U'‘' || code_point == U'«' || code_point == U'¿' || code_point == U'¡' ||
         code_point == '`';
}

bool IsAllClosing(std::string_view token) {
  for (size_t index = 0; index < token.size();) {
    if (!Closes(NextCodePoint(token, index))) return false;
  }
  // Two or more marks that end in a bracket make a face.
  return !token.empty() && (token.size() == 1 || token.back() != ')');
}

}  // namespace

Typist::Typist(std::span<const WordedText> sample, bool are_characters)
    : are_characters_(are_characters) {
  // A full stop is weaker evidence, since abbreviations keep theirs in any data.
  constexpr double kWeightOfStop = 0.25;
  double loose_over_glued = 0;
  std::array<ptrdiff_t, kConnectors.size()> loose_over_inner{};
  size_t unspaced = 0;
  size_t tokens = 0;
  for (const WordedText& text : sample) {
    for (size_t position = 0; position < text.size(); ++position, ++tokens) {
      const std::string_view token = text.WordAt(position);
      const std::string shapes = ShapesOf(token);
      unspaced += StartsUnspaced(token) ? 1 : 0;
      if (IsAllClosing(token)) {
        ++loose_over_glued;
      } else if (StartsWord(token) && std::string_view(".,;:!?)").contains(shapes.back())) {
        loose_over_glued -= shapes.back() == '.' ? kWeightOfStop : 1;
      }
      for (size_t index = 0; const char connector : kConnectors) {
        const bool is_inner = shapes.contains(std::string{'w', connector, 'w'});
        loose_over_inner[index++] += token.size() == 1 && token[0] == connector ? 1
                                     : is_inner                                 ? -1
                                                                                : 0;
      }
    }
  }
  is_unspaced_ = 3 * unspaced > tokens;
  has_loose_punctuation_ = loose_over_glued > 0;
  for (size_t index = 0; index < kConnectors.size(); ++index) {
    if (loose_over_inner[index] > 0) loose_connectors_ += kConnectors[index];
  }
}

Typist::Sides Typist::TightSides(std::string_view before, std::string_view token,
                                 std::string_view after, OpenQuotes& quotes) const {
  if (are_characters_) return {true, true};
  if (token.empty()) return {};
  const std::string shapes = ShapesOf(token);
  if (is_unspaced_) {
    const bool is_tight = StartsUnspaced(token) || !StartsWord(token);
    return {is_tight, is_tight};
  }
  const bool is_clitic = (shapes == "'w" && CountCodePoints(token) <= 3) || Folded(token) == "n't";
  if (is_clitic) return {.left = StartsWord(before)};
  if (!has_loose_punctuation_) return {};

  if (IsAllClosing(token) || token == "''") return {.left = true};
  size_t index = 0;
  if (Opens(NextCodePoint(token, index)) && std::none_of(shapes.begin(), shapes.end(), IsWordShape))
    return {.right = true};
  if (shapes == "'" && !quotes.is_single && before.ends_with('s')) return {.left = true};
  if (shapes == "'" || shapes == "\"") {
    bool& is_open = shapes == "'" ? quotes.is_single : quotes.is_double;
    is_open = !is_open && !after.empty();
    return {!is_open, is_open};
  }
  if (shapes == "$") return {.right = ShapesOf(after).starts_with('d')};
  if (shapes == "w'")
    return {.right = StartsWord(after) && !token.ends_with("in'") && !token.ends_with("s'")};
  if (shapes == "-w" || shapes == "-w-w") return {.left = StartsWord(before)};
  const bool connects = token.size() == 1 && loose_connectors_.contains(token[0]) &&
                        StartsWord(before) && StartsWord(after);
  return {connects, connects};
}

void Typist::Type(WordedText& text) const {
  std::string typed;
  OpenQuotes quotes;
  bool was_tight = true;
  std::string_view before;
  TextRange last{};
  std::vector<TextRange>& ranges = text.words.tokens;
  for (size_t position = 0; position < ranges.size(); ++position) {
    const TextRange range = ranges[position];
    if (position > 0 && range.byte_start < last.byte_end) {
      ranges[position] = ranges[position - 1];
      continue;
    }
    const std::string_view token = Slice(text.text, range);
    const std::string_view after =
        position + 1 < ranges.size() ? Slice(text.text, ranges[position + 1]) : "";
    const Sides tight = TightSides(before, token, after, quotes);
    if (!was_tight && !tight.left && range.byte_start != last.byte_end) typed += ' ';
    const auto start = static_cast<uint32_t>(typed.size());
    typed += token;
    ranges[position] = {.byte_start = start, .byte_end = static_cast<uint32_t>(typed.size())};
    was_tight = tight.right;
    before = token;
    last = range;
  }
  text.text = std::move(typed);
}

}  // namespace chaintag
