#include "model/corpus/format_choice.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <filesystem>

#include "model/corpus/column_roles.h"
#include "model/corpus/conllu_fields.h"
#include "model/corpus/csv_layout.h"

namespace chaintag {
namespace {

constexpr size_t kEnoughToShowFormat = size_t{32} << 10;

bool Finds(std::string_view text, const RE2& pattern) {
  return RE2::PartialMatch({text.data(), text.size()}, pattern);
}

bool IsJson(std::string_view start) {
  static const RE2 kStart(R"(^\s*(\[\s*)?(\{\s*"[^"\n]*"\s*:|\[\s*"[^\n]*",\s*\{))");
  return Finds(start, kStart);
}

// Tokens may be tags too, but then no line goes on from one tag to another.
bool IsXml(std::string_view start) {
  static const RE2 kStart(
      R"(^\s*(<\?xml |<\w[\w:.-]*(\s[^<>]*)?>(\s*\n\s*)?<\w[^<>]*>(\s*<\w[^<>]*>)?[^\t\n]*</\w))");
  return Finds(start, kStart);
}

// The cells between tabs of the first line that is not a comment.
std::vector<std::string> FirstRow(std::string_view text) {
  while (!text.empty()) {
    const std::string line(TrimEnd(TakeUntil(text, '\n')));
    if (!line.empty() && !line.starts_with('#'))
      return absl::StrSplit(line, '\t', absl::SkipEmpty());
  }
  return {};
}

// Of columns, CoNLL-U and iob2, whose extensions are used loosely.
Format ChooseAmongRows(const DataSource& source, Format named) {
  if (!GlobalColumns(source.start).empty()) return Format::kConllu;
  const std::vector<std::string> row = FirstRow(source.start);
  if (row.empty()) return named;
  const bool is_numbered = absl::ascii_isdigit(row[0][0]) &&
                           row[0].find_first_not_of("0123456789-.") == std::string::npos;
  constexpr size_t kIob2Fields = 5;
  // With more, it is a treebank with a fault, whose other fields must not become features.
  if (named == Format::kConllu) {
    const size_t words = std::ranges::count(row[0], ' ') + row.size();
    return words < kIob2Fields ? Format::kColumns : named;
  }
  if (named == Format::kIob2)
    return is_numbered && (row.size() > 2 || !source.purpose.needs_labels) ? named
                                                                           : Format::kColumns;

  const InputSpec* known = source.purpose.KnownInput();
  const bool is_as_written =
      source.purpose.template_columns > 1 || !source.options.token_column.empty() ||
      ParseColumnNumber(source.options.label_column) ||
      (known != nullptr && (row.size() - known->columns <= 1 || !known->token_column.empty() ||
                            known->ignores_extra_columns));
  if (is_as_written || !is_numbered || !row[0].starts_with('1')) return named;
  if (row.size() == kConlluFieldCount && std::ranges::contains(row, "_")) return Format::kConllu;
  const bool is_universal_ner = row.size() == kIob2Fields &&
                                (row[2] == "O" || row[2].find('-') == 1) &&
                                source.options.label_column.empty();
  return is_universal_ner ? Format::kIob2 : named;
}

}  // namespace

std::optional<Format> FormatOfPath(std::string_view path) {
  std::filesystem::path name = absl::AsciiStrToLower(std::string(path));
  if (name.extension() == ".gz" || name.extension() == ".zst") name = name.stem();
  const std::string extension = name.extension();
  if (extension == ".ndjson" || extension == ".json") return Format::kJsonl;
  if (extension == ".conllup") return Format::kConllu;
  if (extension == ".ann") return Format::kBrat;
  // Column files have long had this name.
  if (extension == ".tagged") return std::nullopt;
  return FromName<Format>(extension.empty() ? "" : extension.substr(1));
}

bool ShowsFormat(std::string_view start, std::string_view path, const DataOptions& options) {
  const std::string_view content =
      start.substr(std::min(start.find_first_not_of(" \t\n"), start.size()));
  if (start.size() >= kEnoughToShowFormat) return true;
  const Format format = options.format.value_or(FormatOfPath(path).value_or(Format::kColumns));
  if (format == Format::kJsonl || IsJson(content)) return content.contains("}\n");
  if (format == Format::kCsv) return options.format.has_value();
  static const RE2 kBlankLine("\n[ \t]*\n");
  return format > Format::kIob2 || Finds(content, kBlankLine);
}

Format ChooseFormat(const DataSource& source) {
  const DataOptions& options = source.options;
  if (options.format) return *options.format;
  const Format named = FormatOfPath(source.path).value_or(Format::kColumns);
  if (named > Format::kIob2 && named != Format::kCsv) return named;
  if (IsJson(source.start)) return Format::kJsonl;
  if (IsXml(source.start)) return Format::kXml;
  if (!options.text_column.empty() || !options.sequence_column.empty()) return Format::kCsv;
  const std::vector<std::string> row = FirstRow(source.start);
  if (named == Format::kCsv && row.size() == 1 && row[0].find_first_of(",;|") != std::string::npos)
    return named;
  if (HasCsvHeader(source)) return Format::kCsv;
  return ChooseAmongRows(source, named == Format::kCsv ? Format::kColumns : named);
}

absl::Status CheckFlagsSuit(Format format, const DataOptions& options) {
  using enum Format;
  const auto check = [format](std::string_view flag, const std::string& value,
                              std::initializer_list<Format> formats) {
    if (value.empty() || std::ranges::contains(formats, format)) return absl::OkStatus();
    std::string names;
    for (const Format each : formats) names.append(names.empty() ? "" : ", ").append(NameOf(each));
    return Invalid("{} is for {}, but this is read as {}", flag, names, NameOf(format));
  };
  CHAINTAG_TRY(check("--label-column", options.label_column, {kColumns, kConllu, kCsv, kJsonl}));
  CHAINTAG_TRY(check("--token-column", options.token_column, {kColumns, kConllu, kCsv, kJsonl}));
  CHAINTAG_TRY(check("--sequence-column", options.sequence_column, {kCsv}));
  CHAINTAG_TRY(check("--text-column", options.text_column, {kCsv, kJsonl}));
  return check("--word-separator", options.word_separator, {kSegmented, kTagged, kText});
}

std::string BratPath(const std::string& either, std::string_view extension) {
  return either == "-" ? either
                       : std::filesystem::path(either).replace_extension(extension).string();
}

}  // namespace chaintag
