#include "model/corpus/json_mending.h"

#include <re2/re2.h>

#include "model/core/text.h"

namespace chaintag {
namespace {

const RE2& MendedHalf() {
  static const RE2 kPattern("\uFDD0(u[dD][0-9a-fA-F]{3})");
  return kPattern;
}

}  // namespace

std::string MendJson(std::string_view json) {
  static const RE2 kPiece(
      R"((\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u[dD][89a-fA-F]\w\w|\\.|"|[-0-9][-+.eE0-9]{18,}))");
  constexpr size_t kEscapeSize = 6;
  std::string mended;
  const char* copied = json.data();
  bool in_string = false;
  for (re2::StringPiece rest(json.data(), json.size()), found;
       RE2::FindAndConsume(&rest, kPiece, &found);) {
    const std::string_view piece(found.data(), found.size());
    in_string ^= piece == "\"";
    const bool is_half = piece.size() == kEscapeSize;
    const bool is_huge = !in_string && piece.size() > 2 * kEscapeSize &&
                         piece.find_first_of(".eE") == std::string_view::npos &&
                         !ParseNumber<int64_t>(piece) && !ParseNumber<uint64_t>(piece);
    if (!is_half && !is_huge) continue;
    mended.append(copied, piece.data()) +=
        is_half ? fmt::format("\uFDD0{}", piece.substr(1)) : fmt::format("\"\uFDD1{}\"", piece);
    copied = piece.data() + piece.size();
  }
  return mended.append(copied, json.data() + json.size());
}

std::string UnmendJson(std::string json) {
  static const RE2 kHuge("\"\uFDD1(-?[1-9][0-9]*)\"");
  RE2::GlobalReplace(&json, MendedHalf(), R"(\\\1)");
  RE2::GlobalReplace(&json, kHuge, R"(\1)");
  return json;
}

absl::Status CheckNotMended(std::string_view json) {
  if (std::string half; RE2::PartialMatch({json.data(), json.size()}, MendedHalf(), &half))
    return Invalid(
        "\\{} is an unpaired surrogate, which is half of a character. Was the text cut inside an "
        "emoji?",
        half);
  return json.contains("\uFDD1") ? Invalid("a whole number is too large") : absl::OkStatus();
}

}  // namespace chaintag
