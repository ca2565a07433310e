#include "model/store/container.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cstring>

namespace chaintag {
namespace {

static_assert(std::endian::native == std::endian::little,
              "arrays are used as they lie in the file");

// The line ends in it show if the file was copied as text.
constexpr std::array<char, 8> kMagic{'\x89', 'C', 'T', 'A', 'G', '\r', '\n', '\x1A'};
constexpr size_t kAlignment = 64;

struct Header {
  std::array<char, 8> magic;
  uint64_t version;
  uint64_t file_size;
  uint64_t checksum;  // Of all that follows it.
  uint64_t section_count;
};
constexpr size_t kChecksumEnd = offsetof(Header, section_count);

struct TableEntry {
  std::array<char, 32> name;  // Padded with zeros.
  uint64_t offset;
  uint64_t size;
};

template <class T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

absl::Status Damaged(std::string_view how) {
  return absl::DataLossError(fmt::format("the model is damaged: {}. Copy it again", how));
}

absl::StatusOr<Header> CheckHeader(std::string_view start, size_t file_size) {
  if (file_size == 0) return Invalid("the file is empty, so it is not a chaintag model");
  if (!StartsAsContainer(start)) {
    if (const std::optional<ForeignFormat> foreign = RecognizeForeign(start)) {
      return Invalid("this is {}, not a chaintag model. Convert it with `chaintag import`",
                     Describe(*foreign));
    }
    return Invalid("not a chaintag model: its first 8 bytes are not a .ctag file's");
  }
  Header header{};
  if (start.size() < sizeof header)
    return Damaged(fmt::format("it is cut short at byte {}, inside its header", file_size));
  std::memcpy(&header, start.data(), sizeof header);
  if (header.version > kNewestFormatVersion) {
    return Invalid(
        "its header says format version {}, which is newer than this chaintag's {}. Upgrade "
        "chaintag",
        header.version, kNewestFormatVersion);
  }
  if (header.version == 0) return Damaged("its header has no format version");
  if (header.file_size != file_size) {
    return Damaged(fmt::format("it {} at byte {}, but should end at {}",
                               file_size < header.file_size ? "is cut short" : "ends", file_size,
                               header.file_size));
  }
  return header;
}

}  // namespace

std::optional<ForeignFormat> RecognizeForeign(std::string_view start) {
  if (start.starts_with("lCRF")) return ForeignFormat::kCrfsuite;
  if (start.starts_with(std::string_view("d\0\0\0\0\0\0\0", 8))) return ForeignFormat::kCrfppBinary;
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  if (start.starts_with("version: ")) return ForeignFormat::kCrfppText;
  if (start.starts_with("#mdl#")) return ForeignFormat::kWapiti;
  const size_t first = start.find_first_not_of(" \t\r\n");
  if (first != std::string_view::npos && start[first] == '{') return ForeignFormat::kJson;
  return std::nullopt;
}

std::string_view Describe(ForeignFormat format) {
  static constexpr std::array kNames{"a CRFsuite model", "a CRF++ model", "a CRF++ text model",
                                     "a Wapiti model", "a JSON file"};
  return kNames[static_cast<size_t>(format)];
}

bool StartsAsContainer(std::string_view start) {
  return std::string_view(kMagic).starts_with(start.substr(0, kMagic.size()));
}

absl::StatusOr<Container> ReadContainer(const std::string& path) {
  CHAINTAG_ASSIGN(File file, File::OpenToRead(path));
  CHAINTAG_ASSIGN(const size_t size, file.Size());
  // The header comes first, so that a large file of another kind is refused without being read.
  Buffer<char> bytes(sizeof(Header));
  CHAINTAG_ASSIGN(const size_t header_size, file.Read(bytes));
  CHAINTAG_TRY(At(path, CheckHeader({bytes.data(), header_size}, size).status()));
  bytes.resize(size);
  CHAINTAG_ASSIGN(const size_t rest, file.Read(std::span(bytes).subspan(header_size)));
  bytes.resize(header_size + rest);
  absl::StatusOr<Container> container = OpenContainer(Array<char>(std::move(bytes)));
  CHAINTAG_TRY(At(path, container.status()));
  return container;
}

absl::StatusOr<Container> OpenContainer(const Array<char>& bytes) {
  CHAINTAG_ASSIGN(const Header header, CheckHeader({bytes.data(), bytes.size()}, bytes.size()));
  if (XXH3_64bits(bytes.data() + kChecksumEnd, bytes.size() - kChecksumEnd) != header.checksum) {
    return Damaged(
        fmt::format("bytes {} to {} do not match its checksum", kChecksumEnd, bytes.size()));
  }
  if (header.section_count > (bytes.size() - sizeof header) / sizeof(TableEntry))
    return Damaged("its table of sections overruns the file");
  Container container{.sections = {}, .checksum = header.checksum};
  size_t end = sizeof header + header.section_count * sizeof(TableEntry);
  for (size_t index = 0; index < header.section_count; ++index) {
    TableEntry entry{};
    std::memcpy(&entry, &bytes[sizeof header + index * sizeof entry], sizeof entry);
    const std::string name(entry.name.data(), strnlen(entry.name.data(), entry.name.size()));
    if (entry.offset % kAlignment != 0 || entry.offset < end || entry.offset > bytes.size() ||
        entry.size > bytes.size() - entry.offset ||
        !container.sections.emplace(name, bytes.As<char>(entry.offset, entry.size)).second) {
      return Damaged(fmt::format("the section {} is out of place", Quoted(name)));
    }
    end = entry.offset + entry.size;
  }
  return container;
}

absl::Status WriteContainer(std::span<const Section> sections, uint64_t version, AtomicFile& file) {
  static constexpr std::array<char, kAlignment> kZeros{};
  Header header{kMagic, version, sizeof(Header) + sections.size() * sizeof(TableEntry), 0,
                sections.size()};
  std::string table;
  std::vector<std::string_view> pieces(1);
  for (const auto& [name, bytes] : sections) {
    const size_t padding = (kAlignment - header.file_size % kAlignment) % kAlignment;
    TableEntry entry{.name = {}, .offset = header.file_size + padding, .size = bytes.size()};
    name.copy(entry.name.data(), entry.name.size());
    table += BytesOf(entry);
    pieces.insert(pieces.end(), {{kZeros.data(), padding}, bytes});
    header.file_size = entry.offset + entry.size;
  }
  pieces[0] = table;
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  XXH3_64bits_update(&state, &header.section_count, sizeof header.section_count);
  for (const std::string_view piece : pieces)
    XXH3_64bits_update(&state, piece.data(), piece.size());
  header.checksum = XXH3_64bits_digest(&state);
  CHAINTAG_TRY(file.Write(BytesOf(header)));
  for (const std::string_view piece : pieces) CHAINTAG_TRY(file.Write(piece));
  return file.Commit();
}

}  // namespace chaintag
