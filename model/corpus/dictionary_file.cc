#include "model/corpus/dictionary_file.h"

#include <absl/strings/ascii.h>

#include <filesystem>

#include "model/core/text.h"
#include "model/corpus/column_roles.h"
#include "model/corpus/csv_rows.h"
#include "model/corpus/format_choice.h"
#include "model/corpus/text_reader.h"

namespace chaintag {
namespace {

constexpr std::string_view kAdvice =
    "Save it as UTF-8, or in training name its encoding with --dictionary-encoding, such as euc-jp";

bool IsNumber(std::string_view text) {
  return ParseNumber<double>(text).has_value() && !absl::ascii_isalpha(text.back());
}

template <class Test>
bool NearlyEveryLine(std::string_view text, const Test& test) {
  constexpr size_t kEnoughLines = 10'000;
  size_t lines = 0;
  size_t passed = 0;
  while (!text.empty() && lines < kEnoughLines) {
    const std::string_view line = Trim(TakeUntil(text, '\n'));
    lines += line.empty() ? 0 : 1;
    passed += !line.empty() && test(line) ? 1 : 0;
  }
  return passed != 0 && 10 * passed >= 9 * lines;
}

// Two ids and a cost follow its entry. A user's may leave them empty.
bool IsMecabRow(std::string_view line) {
  TakeUntil(line, ',');
  for (int field = 0; field < 3; ++field) {
    if (const std::string_view cell = TakeUntil(line, ','); !cell.empty() && !IsNumber(cell))
      return false;
  }
  return !line.empty();
}

bool StartsInIdeographs(std::string_view text) {
  size_t index = 0;
  return u_hasBinaryProperty(NextCodePoint(text, index), UCHAR_IDEOGRAPHIC) != 0;
}

absl::Status AddCsv(std::string_view text, bool is_mecab, const std::string& name,
                    std::vector<DictionaryEntry>& entries) {
  const char separator =
      !is_mecab && NearlyEveryLine(text, [](std::string_view line) { return line.contains(';'); })
          ? ';'
          : ',';
  const size_t tag = is_mecab ? 4 : 1;
  CsvRows rows({separator});
  bool has_weights = !is_mecab;
  const absl::Status status = rows.Feed(text, true, [&](std::span<const std::string> cells) {
    const bool is_header = !is_mecab && rows.line() == 1 && cells.size() > 1 &&
                           (UsualColumn(ColumnRole::kLabel, cells) || FindColumn("type", cells));
    if (is_header) has_weights = FindColumn("weight", cells) == 2;
    if (cells.empty() || is_header) return absl::OkStatus();
    DictionaryEntry& entry = entries.emplace_back(Phrase{cells[0]});
    if (tag < cells.size() && !IsNumber(Trim(cells[tag]))) entry.type = Trim(cells[tag]);
    if (has_weights && cells.size() == 3 && !IsNumber(Trim(cells[tag])) && IsNumber(Trim(cells[2])))
      entry.weight = ParseNumber<float>(Trim(cells[2]));
    return absl::OkStatus();
  });
  return At(name, rows.line(), status);
}

bool HasCountAndTag(std::string_view line) {
  TakeUntil(line, ' ');
  return IsNumber(TakeUntil(line, ' ')) && !line.empty() &&
         std::ranges::all_of(line, absl::ascii_islower);
}

absl::Status AddFile(const std::string& path, const std::string& encoding, DictionaryUse use,
                     std::vector<DictionaryEntry>& entries) {
  CHAINTAG_ASSIGN(TextReader reader, TextReader::Open(path, encoding, kAdvice));
  reader.ReplaceFaults();
  CHAINTAG_ASSIGN(const std::string text, reader.ReadAll());
  const bool is_mecab = NearlyEveryLine(text, IsMecabRow);
  if (is_mecab || FormatOfPath(path) == Format::kCsv)
    return AddCsv(text, is_mecab, reader.name(), entries);
  // Among phrases in plain letters, a number is that of Apollo 11.
  const bool is_counted = IsCounted(text) && (use == DictionaryUse::kFeatures || !IsAscii(text));
  bool is_chinese = false;
  for (std::string_view rest = text; !rest.empty() && !is_chinese; TakeUntil(rest, '\n'))
    is_chinese = StartsInIdeographs(rest);
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = Trim(TakeUntil(rest, '\n'));
    if (!line.empty() && !line.starts_with("# "))
      entries.push_back(ParseEntry(line, is_counted || (is_chinese && HasCountAndTag(line))));
  }
  return absl::OkStatus();
}

}  // namespace

bool IsCounted(std::string_view lines) {
  // One line is no sign: it may be Apollo 13.
  return std::ranges::count(lines, '\n') > 1 && NearlyEveryLine(lines, [](std::string_view line) {
           const char separator = line.contains('\t') ? '\t' : ' ';
           TakeUntil(line, separator);
           // After a tab, a number alone may be the entry's value.
           return IsNumber(TakeUntil(line, separator)) && !line.contains(separator) &&
                  (separator == ' ' || !line.empty());
         });
}

DictionaryEntry ParseEntry(std::string_view line, bool is_counted) {
  const char separator = line.contains('\t') ? '\t' : ' ';
  std::string_view rest = line;
  const std::string_view first = TakeUntil(rest, separator);
  const bool has_fields = separator == '\t' || is_counted ||
                          (!first.empty() && StartsInIdeographs(first) && IsAscii(rest));
  DictionaryEntry entry{{std::string(has_fields ? first : line)}};
  while (has_fields && !rest.empty()) {
    const std::string_view field = Trim(TakeUntil(rest, separator));
    if (!IsNumber(field)) {
      if (entry.type.empty()) entry.type = field;
    } else if (separator == '\t' && (!entry.type.empty() || line.contains("\t\t"))) {
      entry.weight = ParseNumber<float>(field);
    } else {
      entry.count = *ParseNumber<double>(field);
    }
  }
  return entry;
}

absl::StatusOr<std::vector<DictionaryEntry>> ReadDictionary(const std::string& path,
                                                            const std::string& encoding,
                                                            DictionaryUse use) {
  std::vector<std::string> files;
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(path, no_folder)) {
    if (entry.path().extension() == ".csv") files.push_back(entry.path());
  }
  if (no_folder) files = {path};
  std::ranges::sort(files);
  std::vector<DictionaryEntry> entries;
  for (const std::string& file : files) CHAINTAG_TRY(AddFile(file, encoding, use, entries));

  const size_t beyond_ascii =
      std::ranges::count_if(entries, [](const Phrase& entry) { return !IsAscii(entry.text); });
  const size_t faulty =
      std::erase_if(entries, [](const Phrase& entry) { return entry.text.contains("\uFFFD"); });
  if (100 * faulty > beyond_ascii)
    return Invalid("{}: this is not valid {}. {}", path, encoding, kAdvice);
  std::erase_if(entries, [](const Phrase& entry) { return TrimSpace(entry.text).empty(); });
  if (entries.empty()) return Invalid("{}: no entries", path);
  return entries;
}

absl::StatusOr<Phrases> ReadPhrases(const std::string& path) {
  CHAINTAG_ASSIGN(const std::vector<DictionaryEntry> entries,
                  ReadDictionary(path, "UTF-8", DictionaryUse::kPhrases));
  absl::StatusOr<Phrases> phrases = Phrases::Create({entries.begin(), entries.end()});
  CHAINTAG_TRY(At(path, phrases.status()));
  return phrases;
}

}  // namespace chaintag
