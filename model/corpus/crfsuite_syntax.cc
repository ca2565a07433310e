// CRFsuite's format: a label, then attributes, each `name` or `name:value`.
#include <cmath>

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/corpus/column_survey.h"

namespace chaintag {
namespace {

std::string_view Unescape(std::string_view text, Arena& storage) {
  if (!text.contains('\\')) return text;
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) == "\\:" || text.substr(i, 2) == "\\\\") ++i;
    plain += text[i];
  }
  return storage.Keep(plain);
}

// A value follows the last unescaped colon, if all the rest is a number.
absl::StatusOr<NamedFeature> ParseAttribute(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return NamedFeature{text};
  const std::string_view name = text.substr(0, colon);
  const size_t backslashes = name.size() - (name.find_last_not_of('\\') + 1);
  const std::string_view digits = TrimEnd(text.substr(colon + 1));
  double value = 0;
  const char* const end = digits.data() + digits.size();
  const auto parsed =
      std::from_chars(digits.data() + (digits.starts_with('+') ? 1 : 0), end, value);
  if (backslashes % 2 == 1 || parsed.ptr != end || parsed.ec == std::errc::invalid_argument)
    return NamedFeature{text};
  if (parsed.ec != std::errc() || !(std::abs(value) <= kMaxValue)) {
    return Invalid(
        "the value of {} is not a finite number within ±{:g}. If it is part of the name, write the "
        "colon as \\:",
        Quoted(text), kMaxValue);
  }
  return NamedFeature{name, static_cast<float>(value)};
}

// The crfsuite program ends a name at its first unescaped colon. Its value is what atof makes of
// the rest, if there is any before the next colon.
NamedFeature ParseAsCrfsuiteDoes(std::string_view text) {
  size_t colon = 0;
  while (colon < text.size() && text[colon] != ':') colon += text[colon] == '\\' ? 2 : 1;
  if (colon >= text.size()) return {text};
  std::string_view rest = text.substr(colon + 1);
  const std::string_view digits = TakeUntil(rest, ':');
  float value = digits.empty() ? 1 : 0;
  std::from_chars(digits.data() + (digits.starts_with('+') ? 1 : 0), digits.data() + digits.size(),
                  value);
  return {text.substr(0, colon), value};
}

class CrfsuiteSyntax final : public RowSyntax {
 public:
  explicit CrfsuiteSyntax(const DataSource& source) : RowSyntax(source, Separator::kTabsAlone) {}

  absl::StatusOr<bool> Settle(Cursor& sample, bool /*is_last*/) override {
    std::vector<Row> rows = SampleRows(sample);
    std::erase_if(rows, [](const Row& row) { return row.cells[0].starts_with(kWeight); });
    if (rows.empty()) return false;
    sample.line = rows[0].line;
    if (std::all_of(rows.begin(), rows.end(),
                    [](const Row& row) { return row.cells.size() == 1; }) &&
        rows[0].cells[0].contains(' ')) {
      return Invalid("no tabs; in CRFsuite's format they separate the label and the attributes");
    }
    if (purpose_.needs_labels) return true;
    Arena names;
    for (Row& row : rows) row.cells[0] = Unescape(row.cells[0], names);
    // The same first attribute in every row, such as a bias, is no stand-in if the model knows no
    // such label.
    labelled_ =
        CouldBeLabels(rows, 0, purpose_.model->labels) &&
        (rows[0].cells[0].size() <= 1 || std::any_of(rows.begin(), rows.end(), [&](const Row& row) {
           return purpose_.model->labels.Find(row.cells[0]).has_value();
         }));
    if (!labelled_) after_label_ = "\t";
    return true;
  }

 private:
  static constexpr std::string_view kWeight = "@weight:";

  bool IsComment(std::string_view /*line*/) const override { return false; }

  absl::Status AddRow(Cells cells, Record& record) const override {
    Sequence& sequence = record.sequence;
    if (cells[0].starts_with(kWeight)) {
      const std::optional<double> weight =
          ParseNumber<double>(Trim(cells[0].substr(kWeight.size())));
      if (!weight) return Invalid("{} needs a number, as in @weight:2.5", Quoted(cells[0]));
      sequence.weight = *weight;
      return absl::OkStatus();
    }
    for (const std::string_view cell : cells.subspan(labelled_ ? 1 : 0)) {
      CHAINTAG_ASSIGN(NamedFeature feature, ParseAttribute(cell));
      feature.name = Unescape(feature.name, sequence.storage);
      if (purpose_.has_feature && feature.name.contains(':') &&
          !purpose_.has_feature(feature.name)) {
        feature = ParseAsCrfsuiteDoes(cell);
        feature.name = Unescape(feature.name, sequence.storage);
      }
      sequence.features.items.push_back(feature);
    }
    sequence.features.EndList();
    if (purpose_.needs_labels && Trim(cells[0]).empty())
      return Invalid("the label, before the first tab, is empty");
    AddLabel(Unescape(Trim(cells[0]), sequence.storage),
             labelled_ ? cells[0] : cells[0].substr(0, 0), record);
    return absl::OkStatus();
  }

  bool labelled_ = true;
};

}  // namespace

MadeSyntax MakeCrfsuiteSyntax(const DataSource& source) {
  return std::make_unique<CrfsuiteSyntax>(source);
}

}  // namespace chaintag
