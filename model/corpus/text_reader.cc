#include "model/corpus/text_reader.h"

#include <algorithm>

#include "model/core/limits.h"
#include "model/core/text.h"

namespace chaintag {
namespace {

size_t CountLines(std::string_view text) {
  size_t lines = 0;
  // A counter of one byte lets the compiler count a whole vector at a time.
  for (size_t start = 0; start < text.size(); start += 240) {
    uint8_t count = 0;
    for (const char byte : text.substr(start, 240)) count += byte == '\n' ? 1 : 0;
    lines += count;
  }
  return lines;
}

// Files that were joined keep their marks, each at the start of a line. One that is a whole cell is
// a token.
void DropByteOrderMarks(std::string& text, size_t from) {
  constexpr std::string_view kMark = "\uFEFF";
  size_t kept = text.find(kMark, from);
  if (kept == std::string::npos) return;
  for (size_t index = kept; index < text.size();) {
    if (text.compare(index, kMark.size(), kMark) == 0 && (kept == 0 || text[kept - 1] == '\n') &&
        !IsBlank(text[index + kMark.size()])) {
      index += kMark.size();
    } else {
      text[kept++] = text[index++];
    }
  }
  text.resize(kept);
}

// The files that people take for text, by their first bytes.
absl::Status CheckNotBinary(std::string_view start) {
  constexpr std::string_view kFromPython =
      "write it as JSON lines, with to_json in pandas or datasets";
  constexpr std::string_view kUnpack = "unpack it, or pipe it in";
  static constexpr std::array<std::array<std::string_view, 3>, 8> kKinds{{
      {"PAR1\x15", "Parquet", kFromPython},
      {std::string_view("ARROW1\0", 7), "Arrow", kFromPython},
      {"\xFF\xFF\xFF\xFF", "Arrow", kFromPython},
      {"PK\3\4", "an xlsx workbook or another zip archive", "save the sheet as CSV, or unpack it"},
      {"\xD0\xCF\x11\xE0", "an xls workbook", "save the sheet as CSV"},
      {"\x78\x9C", "zlib data, as a spaCy .spacy file is",
       "write each of its documents as a line of JSON, with Doc.to_json"},
      {"BZh91AY&SY", "bzip2", kUnpack},
      {"\3757zXZ", "xz", kUnpack},
  }};
  for (const auto& [signature, kind, remedy] : kKinds) {
    if (start.starts_with(signature)) return Invalid("this is {}; {}", kind, remedy);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TextReader> TextReader::Open(const std::string& path, const std::string& encoding,
                                            std::string_view advice) {
  TextReader reader;
  CHAINTAG_ASSIGN(reader.source_, ByteSource::Open(path));
  CHAINTAG_ASSIGN(reader.unread_, reader.source_->Next());
  CHAINTAG_TRY(At(reader.name(), CheckNotBinary(reader.unread_)));
  UErrorCode error = U_ZERO_ERROR;
  int32_t mark_size = 0;
  const char* marked = ucnv_detectUnicodeSignature(
      reader.unread_.data(), static_cast<int32_t>(reader.unread_.size()), &mark_size, &error);
  // ICU also knows the marks of encodings that nobody saves in, one of which is plain ASCII.
  const bool is_marked = marked != nullptr && std::string_view(marked).starts_with("UTF-") &&
                         std::string_view(marked) != "UTF-7";
  reader.unread_.remove_prefix(is_marked ? mark_size : 0);
  reader.encoding_ = is_marked ? marked : encoding;
  reader.is_marked_ = is_marked;
  reader.advice_ = advice;
  CHAINTAG_ASSIGN(reader.transcoder_, Transcoder::Create(reader.encoding_, "UTF-8"));
  return reader;
}

void TextReader::UnifyLineEnds(std::string& text, size_t from) {
  if (!after_carriage_return_ && text.find('\r', from) == std::string::npos) return;
  size_t kept = from;
  for (size_t index = from; index < text.size(); ++index) {
    const char byte = text[index];
    if (byte != '\n' || !after_carriage_return_) text[kept++] = byte == '\r' ? '\n' : byte;
    after_carriage_return_ = byte == '\r';
  }
  text.resize(kept);
}

absl::StatusOr<bool> TextReader::ReadMore(std::string& text) {
  if (ended_) return false;
  if (unread_.empty()) {
    CHAINTAG_ASSIGN(unread_, source_->Next());
    ended_ = unread_.empty();
  }
  const size_t from = text.size();
  const bool decoded = transcoder_->Convert(std::exchange(unread_, {}), ended_, text);
  UnifyLineEnds(text, from);
  DropByteOrderMarks(text, from);
  const std::string_view added = std::string_view(text).substr(from);
  const size_t zero = added.find('\0');
  line_ += CountLines(added.substr(0, zero));
  if (zero != std::string_view::npos) {
    return At(name(), line_,
              Invalid("a zero byte, so this is not {} text. {}", encoding_, advice_));
  }
  if (!decoded) return At(name(), line_, Invalid("this is not valid {}. {}", encoding_, advice_));
  if (!added.empty()) line_open_ = added.back() != '\n';
  if (ended_ && line_open_) {
    text += '\n';
    ++line_;
  }
  return true;
}

absl::Status TextReader::ForEachPart(
    size_t bytes, absl::FunctionRef<absl::Status(std::string_view, size_t)> use) {
  constexpr size_t kLongestLine = size_t{256} << 20;
  std::string text;
  size_t first_line = line_;
  for (bool more = true; more;) {
    CHAINTAG_ASSIGN(more, ReadMore(text));
    if (text.size() > bytes + kLongestLine)
      return At(name(), line_,
                TooLarge("a line goes on past the limit of {} MiB", kLongestLine >> 20));
    if (line_ == first_line || (more && text.size() < bytes)) continue;
    const size_t end = text.rfind('\n') + 1;
    CHAINTAG_TRY(use(std::string_view(text).substr(0, end), std::exchange(first_line, line_)));
    text.erase(0, end);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> TextReader::ReadAll() {
  std::string text;
  for (bool more = true; more;) {
    CHAINTAG_ASSIGN(more, ReadMore(text));
    if (text.size() > kMaxWholeFileBytes) return TooLargeAFile(name());
  }
  return text;
}

absl::StatusOr<std::string> ReadTextFile(const std::string& path, const std::string& encoding) {
  CHAINTAG_ASSIGN(TextReader reader, TextReader::Open(path, encoding, "Save it as UTF-8"));
  return reader.ReadAll();
}

}  // namespace chaintag
