#include "model/corpus/conllu_fields.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "model/corpus/column_roles.h"

namespace chaintag {
namespace {

// Empty unless each is named once and is neither ID nor FORM.
std::vector<size_t> FieldsNamed(const std::string& names, std::span<const std::string> columns) {
  const std::vector<size_t> fields =
      FindColumns("", names, columns).value_or(std::vector<size_t>());
  const bool are_usable = std::ranges::none_of(
      fields, [&](size_t field) { return columns[field] == "ID" || columns[field] == "FORM"; });
  return are_usable ? fields : std::vector<size_t>();
}

}  // namespace

std::vector<std::string> GlobalColumns(std::string_view text) {
  std::string_view line = TakeUntil(text, '\n');
  const std::string_view key = TakeUntil(line, '=');
  if (!key.starts_with('#') || Trim(key.substr(1)) != "global.columns") return {};
  return absl::StrSplit(std::string(line), absl::ByAnyChar(" \t"), absl::SkipEmpty());
}

const std::vector<std::string>& ConlluColumns() {
  static const std::vector<std::string> kNames{"ID",    "FORM", "LEMMA",  "UPOS", "XPOS",
                                               "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"};
  return kNames;
}

absl::StatusOr<std::vector<size_t>> LabelFields(const std::string& label_column,
                                                const Purpose& purpose,
                                                std::span<const std::string> columns) {
  // A number was a column of another kind of file.
  const std::string usual_names = purpose.UsualLabelColumn();
  std::vector<size_t> usual =
      FieldsNamed(ParseColumnNumber(usual_names) ? "" : usual_names, columns);
  if (label_column.empty() && !usual.empty()) return usual;
  if (label_column.empty()) {
    // What CoNLL-U Plus adds is likelier to be meant than UPOS.
    const bool is_plain = std::ranges::all_of(columns, [](const std::string& name) {
      return std::ranges::contains(ConlluColumns(), name);
    });
    std::vector<size_t> fields = FieldsNamed("UPOS", columns);
    if (is_plain && !fields.empty()) return fields;
    return Invalid("say which field is the label, with --label-column. They are {}",
                   ListColumns(columns));
  }
  std::vector<size_t> fields = FieldsNamed(label_column, columns);
  if (fields.empty()) {
    return Invalid(
        "--label-column is {}, but CoNLL-U takes the name of a field after FORM, or several with "
        "commas between them. The fields are {}",
        Quoted(label_column), ListColumns(columns));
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
