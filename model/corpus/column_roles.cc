#include "model/corpus/column_roles.h"

#include <absl/strings/ascii.h>

#include <array>

#include "model/core/text.h"

namespace chaintag {
namespace {

// By role, the likeliest first, in lower case and with nothing between their words.
constexpr std::array<std::string_view, 5> kUsualNames{
    "tokens token words word form orth chars char text",
    "labels label nertags nertag tags tag ner ne netags bio iob biotags biotag iobtags iobtag upos "
    "postags postag pos",
    "sentenceid sentence# sentenceidx sentenceindex sentencenumber sentenceno sentencenum sentid "
    "sequenceid seqid sentence sent sequence docid documentid",
    "docid documentid doc document articleid",
    "text content sentence raw address name title citation reference"};

std::string Plainly(std::string_view name) {
  std::string plain = absl::AsciiStrToLower(std::string(name));
  std::erase_if(plain, [](char letter) { return std::string_view(" _-.").contains(letter); });
  return plain;
}

}  // namespace

std::optional<int> ParseColumnNumber(std::string_view text) {
  if (text == "last") return -1;
  return text == "first" ? 0 : ParseNumber<int>(text);
}

std::optional<size_t> FindColumn(std::string_view name, std::span<const std::string> header) {
  if (name.empty()) return std::nullopt;
  const auto lower = [](std::string_view text) {
    return absl::AsciiStrToLower(std::string(Trim(text)));
  };
  auto found = std::ranges::find(header, name);
  if (found == header.end()) found = std::ranges::find(header, lower(name), lower);
  if (found != header.end()) return found - header.begin();
  const std::optional<int> number = ParseColumnNumber(name);
  const auto width = std::ssize(header);
  if (!number || *number < -width || *number >= width) return std::nullopt;
  return (*number + width) % width;
}

absl::StatusOr<std::vector<size_t>> FindColumns(std::string_view flag, std::string_view names,
                                                std::span<const std::string> header) {
  if (const std::optional<size_t> column = FindColumn(names, header)) return std::vector{*column};
  std::vector<size_t> columns;
  for (std::string_view rest = names; !rest.empty();) {
    const std::optional<size_t> column = FindColumn(Trim(TakeUntil(rest, ',')), header);
    if (!column)
      return Invalid("{} is {}, but the columns are {}", flag, Quoted(names), ListColumns(header));
    if (std::ranges::contains(columns, *column)) return Invalid("{} names a column twice", flag);
    columns.push_back(*column);
  }
  return columns;
}

std::optional<size_t> UsualColumn(ColumnRole role, std::span<const std::string> header) {
  std::vector<std::string> plain;
  for (const std::string& name : header) plain.push_back(Plainly(name));
  for (std::string_view names = kUsualNames[static_cast<size_t>(role)]; !names.empty();) {
    const auto found = std::ranges::find(plain, TakeUntil(names, ' '));
    if (found != plain.end()) return found - plain.begin();
  }
  return std::nullopt;
}

std::string ListColumns(std::span<const std::string> header) {
  constexpr size_t kMostListed = 20;
  if (std::ranges::all_of(header, &std::string::empty))
    return fmt::format("0 to {}", std::ssize(header) - 1);
  std::string list;
  for (const std::string& name : header.first(std::min(header.size(), kMostListed)))
    list.append(list.empty() ? "" : ", ").append(Quoted(name));
  return header.size() > kMostListed ? list + " and more" : list;
}

}  // namespace chaintag
