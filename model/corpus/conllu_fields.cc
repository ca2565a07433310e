#include "model/corpus/conllu_fields.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>

namespace chaintag {
namespace {

// Empty unless each is named once and comes after FORM.
std::vector<size_t> FieldsNamed(const std::string& names) {
  static constexpr std::array<std::string_view, kConlluFieldCount> kNames{
      "ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"};
  std::vector<size_t> fields;
  for (const absl::string_view name : absl::StrSplit(names, ',')) {
    const size_t field =
        std::find(kNames.begin(), kNames.end(), Trim(absl::AsciiStrToUpper(name))) - kNames.begin();
    if (field <= kForm || field == kNames.size() ||
        std::count(fields.begin(), fields.end(), field) != 0)
      return {};
    fields.push_back(field);
  }
  return fields;
}

}  // namespace

absl::StatusOr<std::vector<size_t>> LabelFields(const std::string& label_column, Purpose purpose) {
  std::vector<size_t> usual = FieldsNamed(purpose.UsualLabelColumn());
  if (label_column.empty()) return usual.empty() ? std::vector<size_t>{kUpos} : usual;
  std::vector<size_t> fields = FieldsNamed(label_column);
  if (fields.empty()) {
    return Invalid(
        "--label-column is {}, but CoNLL-U takes the name of a field after FORM, such as UPOS, "
        "XPOS, FEATS or DEPREL, or several with commas between them",
        Quoted(label_column));
  }
  if (const size_t own = std::max<size_t>(usual.size(), 1);
      purpose.model != nullptr && fields.size() != own) {
    return Invalid("--label-column names {}, but each of the model's labels is {}",
                   Counted(fields.size(), "field"), Counted(own, "field"));
  }
  return fields;
}

void SpreadLabel(std::string_view label, std::span<const size_t> fields,
                 std::span<std::string_view> cells) {
  for (const size_t& field : fields) {
    const std::string_view part =
        &field == &fields.back() ? label : TakeUntil(label, kBetweenFields);
    cells[field] = part.empty() ? "_" : part;
  }
}

}  // namespace chaintag
