#include "model/features/wapiti_patterns.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "model/core/text.h"
#include "model/features/template.h"
#include "model/features/wapiti_regex.h"

namespace chaintag {
namespace {

// Takes one macro, and the text up to the next, off the front of `rest`.
absl::StatusOr<Macro> TakeMacro(re2::StringPiece& rest, std::string_view encoding) {
  static const RE2 kMacro(
      R"re(%([xtmXTM])\[(@?)\s*([-+]?(?:0[xX])?[[:xdigit:]]+),\s*\+?(\d+)(,"((?:[^"\\]|\\.)*)")?\]([^%]*))re",
      RE2::Latin1);
  std::string letter;
  std::string absolute;
  std::string quoted;
  std::string expression;
  Macro macro;
  macro.reading = Macro::Reading::kWapiti;
  if (!RE2::Consume(&rest, kMacro, &letter, &absolute, RE2::CRadix(&macro.offset), &macro.column,
                    &quoted, &expression, &macro.following) ||
      quoted.empty() != (letter == "x" || letter == "X")) {
    return Invalid(R"({} is not a macro; they look like %x[-1,0], %t[0,0,"\d"] and %m[0,0,"..$"])",
                   Quoted({rest.data(), rest.size()}));
  }
  macro.absolute = !absolute.empty();
  if (!encoding.empty()) macro.steps.push_back({"encode", std::string(encoding)});
  if (!quoted.empty()) {
    CHAINTAG_TRY(WapitiRegex::Compile(expression).status());
    macro.steps.push_back(
        {letter == "t" || letter == "T" ? "wapiti-test" : "wapiti-match", expression});
  }
  if (letter == "X" || letter == "M") macro.steps.push_back({"ascii-lower", ""});
  return macro;
}

}  // namespace

absl::StatusOr<std::string> TranslateWapitiPattern(std::string_view pattern,
                                                   std::string_view encoding) {
  const char kind = pattern.empty() ? ' ' : pattern[0];
  if ((kind != 'u' && kind != 'b' && kind != '*') || pattern.contains('\n')) {
    return Invalid("a pattern is one line that starts with u, b or *");
  }
  std::string line(pattern.substr(0, pattern.find('%')));
  for (re2::StringPiece rest(pattern.data() + line.size(), pattern.size() - line.size());
       !rest.empty();) {
    CHAINTAG_ASSIGN(const Macro macro, TakeMacro(rest, encoding));
    line += MacroText(macro);
  }
  line += '\n';
  return (kind == 'b' ? "" : 'U' + line) + (kind == 'u' ? "" : 'B' + line);
}

absl::StatusOr<std::string> TranslateWapitiFile(std::string_view text, std::string_view name,
                                                size_t columns) {
  std::string translated;
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = TakeUntil(text, '\n');
    std::string pattern(Trim(TakeUntil(line, '#')));
    if (pattern.empty()) continue;
    pattern[0] = absl::ascii_tolower(pattern[0]);
    const absl::StatusOr<std::string> lines = TranslateWapitiPattern(pattern);
    CHAINTAG_TRY(At(name, number, lines.status()));
    // Line numbers are lost in translation, so what can be wrong with a line is found here.
    const absl::StatusOr<Template> parsed = ParseTemplate(*lines, "as a template");
    CHAINTAG_TRY(At(name, number, parsed.status()));
    if (parsed->Width() > columns) {
      return At(name, number,
                Invalid("it reads column {}, but the data has {}, counted from 0",
                        parsed->Width() - 1, Counted(columns, "input column")));
    }
    translated += *lines;
  }
  return translated;
}

}  // namespace chaintag
