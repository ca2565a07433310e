#include "model/dataset/list_files.h"

#include <filesystem>

#include "model/core/text.h"
#include "model/corpus/dictionary_file.h"
#include "model/corpus/text_reader.h"
#include "model/features/attributes.h"

namespace chaintag {
namespace {

std::string WithoutCounts(std::string_view content) {
  std::string list;
  while (!content.empty()) {
    const DictionaryEntry entry = ParseEntry(Trim(TakeUntil(content, '\n')), true);
    list.append(entry.text).append(entry.type.empty() ? "" : "\t").append(entry.type) += '\n';
  }
  return list;
}

// Calls visit(macro, index) for each step that reads a list from a file.
template <class Visit>
void EachListStep(const Template& lines, const Visit& visit) {
  for (const TemplateLine& line : lines.lines) {
    for (const Macro& macro : line.macros) {
      for (size_t index = 0; index < macro.steps.size(); ++index) {
        if (ReadsList(macro.steps[index]) && !macro.steps[index].argument.empty())
          visit(macro, index);
      }
    }
  }
}

// Its numbers would be the classes of words.
bool IsMap(const Template& lines, const std::string& name) {
  bool is_map = false;
  EachListStep(lines, [&](const Macro& macro, size_t index) {
    is_map |= macro.steps[index] == Step{"map", name};
  });
  return is_map;
}

}  // namespace

absl::StatusOr<size_t> CountMatches(const std::string& name, const Macro& before,
                                    const FeatureSpec& spec, Tokenizer tokenizer,
                                    std::span<const Sequence> sample) {
  Attributes attributes;
  CHAINTAG_ASSIGN(const size_t id, attributes.Add(before, spec, tokenizer));
  const auto describe = [&](std::string_view token) {
    return HashText(attributes.Evaluate(id, token));
  };
  CHAINTAG_ASSIGN(const WordList list,
                  WordList::Parse(spec.lists.at(name), name, tokenizer, describe));
  WordList::Matches matches;
  size_t count = 0;
  for (const Sequence& sequence : sample) {
    std::vector<TextHash> tokens;
    std::vector<TextHash> openings;
    for (const std::string_view cell : sequence.columns[before.column])
      openings.push_back(list.OpeningOf(tokens.emplace_back(describe(cell))));
    BatchLayout layout;
    layout.Add(tokens.size());
    list.FindAll(layout, tokens.data(), openings.data(), matches);
    for (size_t position = 0; position < tokens.size(); ++position)
      count += WordList::KindOf(matches.longest[position].starts) != 0 ? 1 : 0;
  }
  return count;
}

absl::Status ReadListFiles(const Template& lines, const Log& log, FeatureSpec& spec) {
  const std::map<std::string, Macro> counted = lines.CountedMacros();
  for (const std::string& name : lines.ListNames()) {
    if (name.empty() || counted.contains(name)) continue;
    if (std::filesystem::path(name).is_absolute()) {
      return Invalid(
          "{}: the list {} must be named relative to the template, which is stored in the model",
          spec.name, Quoted(name));
    }
    absl::StatusOr<std::string> content =
        ReadTextFile(std::filesystem::path(spec.name).parent_path() / name);
    CHAINTAG_TRY(At(spec.name, content.status()));
    const auto count = [&](char byte) {
      return std::count(content->begin(), content->end(), byte);
    };
    if (count('\t') == 0 &&
        std::max({count(','), count(';'), count('"') / 2}) >= std::max<ptrdiff_t>(1, count('\n')))
      log.Warn(
          "the list {} looks like CSV, but commas, semicolons and quotes are read as part of its "
          "entries. Put a tab before a value",
          Quoted(name));
    if (IsCounted(*content) && !IsMap(lines, name)) {
      log.Info("the list {} has counts, which are left out", Quoted(name));
      *content = WithoutCounts(*content);
    }
    spec.lists[name] = *std::move(content);
  }
  return absl::OkStatus();
}

absl::Status WarnOfUnmatchedLists(const Template& lines, const FeatureSpec& spec,
                                  Tokenizer tokenizer, std::span<const Sequence> sample,
                                  const Log& log) {
  std::map<std::string, Macro> readers;
  EachListStep(lines, [&](Macro macro, size_t index) {
    const std::string name = macro.steps[index].argument;
    macro.steps.resize(index);
    if (std::ranges::all_of(macro.steps, [](const Step& step) {
          return KindOf(step).value_or(StepKind()).compile != nullptr;
        }))
      readers.try_emplace(
          name, Macro{.column = macro.column, .steps = std::move(macro.steps), .following = {}});
  });
  for (const auto& [name, before] : readers) {
    CHAINTAG_ASSIGN(const size_t matches, CountMatches(name, before, spec, tokenizer, sample));
    if (matches == 0) {
      log.Warn(
          "the list {} matches nothing in the first {}. A line of it is an entry, then perhaps a "
          "tab and its value",
          Quoted(name), Counted(sample.size(), "sequence"));
    }
  }
  return absl::OkStatus();
}

}  // namespace chaintag
