#include "model/features/template.h"

#include <algorithm>
#include <set>

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/features/steps.h"

namespace chaintag {
namespace {

bool ReadsLexicon(const Step& step) { return ReadsList(step) && step.argument.empty(); }

// Reads one macro, from just after its percent sign.
class MacroParser {
 public:
  explicit MacroParser(std::string_view& rest) : rest_(rest) {}

  absl::StatusOr<Macro> Parse() {
    Macro macro;
    if (rest_.size() < 2 || !std::string_view("xnw").contains(rest_[0]) || rest_[1] != '[') {
      return Invalid(
          "{} is not a macro; they look like %x[-1,0]. For a Wapiti pattern file, add "
          "--template-dialect wapiti",
          Quoted("%" + std::string(rest_.substr(0, 2))));
    }
    if (!rest_.contains(']')) return Unclosed();
    macro.reading = static_cast<Macro::Reading>(rest_[0]);
    rest_.remove_prefix(2);
    macro.absolute = Skip('@');
    const std::optional<int> offset = ParseNumber<int>(TakeWord());
    const std::optional<size_t> column = Skip(',') ? ParseNumber<size_t>(TakeWord()) : std::nullopt;
    if (!offset || !column)
      return Invalid("a macro starts with a row and a column, as in %x[-1,0]");
    if (*offset < -kMaxOffset || *offset > kMaxOffset) {
      return TooLarge("the row {} is more than the limit of {} positions away", *offset,
                      kMaxOffset);
    }
    if (*column >= kMaxColumns) {
      return TooLarge("the column {} is past the limit of {} columns", *column, kMaxColumns);
    }
    macro.offset = *offset;
    macro.column = *column;
    while (Skip('|')) {
      if (macro.steps.size() == kMaxStepsInMacro) {
        return TooLarge("a macro has more than the limit of {} steps", kMaxStepsInMacro);
      }
      CHAINTAG_ASSIGN(Step step, ParseStep());
      if (step.name == kLabelsStep) CHAINTAG_TRY(NameCounts(macro, step));
      macro.steps.push_back(std::move(step));
    }
    if (!Skip(']')) return Unclosed();
    return macro;
  }

 private:
  static absl::Status Unclosed() {
    return Invalid("a macro is not closed; it needs a ], as in %x[-1,0]");
  }

  static absl::Status NameCounts(const Macro& macro, Step& step) {
    if (!step.argument.empty()) return Invalid("{} takes no argument", step.name);
    for (const Step& earlier : macro.steps) {
      if (earlier.name == kLabelsStep || ReadsLexicon(earlier))
        return Invalid("{} cannot follow {}, which also comes from the training data", step.name,
                       earlier.name);
    }
    step.argument = MacroText({.column = macro.column, .steps = macro.steps, .following = {}});
    return absl::OkStatus();
  }

  bool Skip(char expected) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view TakeWord() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" ,|]\""));
    rest_.remove_prefix(word.size());
    return word;
  }

  absl::StatusOr<Step> ParseStep() {
    Step step{.name = std::string(TakeWord()), .argument = {}};
    if (!Skip('"')) {
      step.argument = TakeWord();
      return step;
    }
    // A doubled quote stands for one, so that backslashes are left for regular expressions.
    while (rest_.contains('"')) {
      step.argument += TakeUntil(rest_, '"');
      if (!rest_.starts_with('"')) return step;
      step.argument += '"';
      rest_.remove_prefix(1);
    }
    return Invalid("the quotes after {} are not closed", Quoted(step.name));
  }

  std::string_view& rest_;
};

absl::StatusOr<TemplateLine> ParseLine(std::string_view rest, size_t number) {
  TemplateLine line{.number = number,
                    .kind = rest[0] == 'U' ? FeatureKind::kState : FeatureKind::kEdge,
                    .prefix = {},
                    .macros = {}};
  while (true) {
    const bool has_macro = rest.contains('%');
    (line.macros.empty() ? line.prefix : line.macros.back().following) = TakeUntil(rest, '%');
    if (!has_macro) return line;
    if (line.macros.size() == kMaxMacrosInLine) {
      return TooLarge("the line has more than the limit of {} macros", kMaxMacrosInLine);
    }
    CHAINTAG_ASSIGN(line.macros.emplace_back(), MacroParser(rest).Parse());
  }
}

absl::Status ParseDefaults(std::string_view flags, Template& parsed) {
  for (flags = Trim(flags); !flags.empty(); flags = Trim(flags)) {
    const std::string_view flag = TakeUntil(flags, ' ');
    const std::optional<double> value = ParseNumber<double>(TakeUntil(flags = Trim(flags), ' '));
    if ((flag != "--l1" && flag != "--l2") || !value || !(*value >= 0 && *value <= kMaxWeight)) {
      return Invalid("defaults are --l1 and --l2, each with a number of 0 or more");
    }
    (flag == "--l1" ? parsed.l1 : parsed.l2) = value;
  }
  return absl::OkStatus();
}

}  // namespace

bool TemplateLine::UsesLexicon() const {
  return std::any_of(macros.begin(), macros.end(), [](const Macro& macro) {
    return std::any_of(macro.steps.begin(), macro.steps.end(), ReadsLexicon);
  });
}

size_t Template::Width() const {
  size_t width = 0;
  for (const TemplateLine& line : lines) {
    for (const Macro& macro : line.macros) width = std::max(width, macro.column + 1);
  }
  return width;
}

bool Template::HasStep(std::string_view name) const {
  return std::ranges::any_of(lines, [name](const TemplateLine& line) {
    return std::ranges::any_of(line.macros, [name](const Macro& macro) {
      return std::ranges::contains(macro.steps, name, &Step::name);
    });
  });
}

bool Template::HasEdges() const {
  return std::any_of(lines.begin(), lines.end(),
                     [](const TemplateLine& line) { return line.kind == FeatureKind::kEdge; });
}

std::vector<std::string> Template::ListNames() const {
  std::set<std::string> names;
  for (const TemplateLine& line : lines) {
    for (const Macro& macro : line.macros) {
      for (const Step& step : macro.steps) {
        if (ReadsList(step) || step.name == kLabelsStep) names.insert(step.argument);
      }
    }
  }
  return {names.begin(), names.end()};
}

std::map<std::string, Macro> Template::CountedMacros() const {
  std::map<std::string, Macro> counted;
  for (const TemplateLine& line : lines) {
    for (const Macro& macro : line.macros) {
      for (auto step = macro.steps.begin(); step != macro.steps.end(); ++step) {
        if (step->name == kLabelsStep)
          counted[step->argument] = {
              .column = macro.column, .steps = {macro.steps.begin(), step}, .following = {}};
      }
    }
  }
  return counted;
}

absl::StatusOr<Template> ParseTemplate(std::string_view text, std::string_view name) {
  Template parsed;
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = TakeUntil(text, '\n');
    if (constexpr std::string_view kDefaults = "# defaults: --"; line.starts_with(kDefaults)) {
      CHAINTAG_TRY(At(name, number, ParseDefaults(line.substr(kDefaults.size() - 2), parsed)));
    }
    if (constexpr std::string_view kTolerance = "# default: --tolerance ";
        line.starts_with(kTolerance)) {
      parsed.tolerance = ParseNumber<double>(Trim(line.substr(kTolerance.size())));
      if (!(parsed.tolerance >= 0 && parsed.tolerance <= 1))
        return At(name, number, Invalid("the tolerance must be a number from 0 to 1"));
    }
    if (Trim(line).empty() || Trim(line).starts_with('#')) continue;
    if (parsed.lines.size() + parsed.warnings.size() == kMaxTemplateLines) {
      return At(name, number, TooLarge("more than the limit of {} lines", kMaxTemplateLines));
    }
    if (line[0] != 'U' && line[0] != 'B') {
      parsed.warnings.push_back(fmt::format(
          "{}:{}: ignored, as CRF++ would, since it starts with neither U nor B", name, number));
      continue;
    }
    absl::StatusOr<TemplateLine> result = ParseLine(line, number);
    CHAINTAG_TRY(At(name, number, result.status()));
    parsed.lines.push_back(*std::move(result));
  }
  return parsed;
}

std::string MacroText(const Macro& macro) {
  std::string text = fmt::format("%{}[{}{},{}", static_cast<char>(macro.reading),
                                 macro.absolute ? "@" : "", macro.offset, macro.column);
  for (const Step& step : macro.steps) {
    text += '|' + step.name;
    if (step.argument.empty()) continue;
    text += " \"";
    for (const char byte : step.argument) text.append(byte == '"' ? 2 : 1, byte);
    text += '"';
  }
  return text + ']' + macro.following;
}

}  // namespace chaintag
