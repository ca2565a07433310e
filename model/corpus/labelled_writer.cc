#include "model/corpus/labelled_writer.h"

#include <fmt/ranges.h>

#include <ranges>

#include "model/corpus/json_writer.h"

namespace chaintag {
namespace {

template <class Items, class Append>
void AppendList(const Items& items, std::string& out, const Append& append,
                std::string_view brackets = "[]") {
  out += brackets[0];
  for (bool is_first = true; const auto& item : items) {
    if (!std::exchange(is_first, false)) out += ',';
    append(item);
  }
  out += brackets[1];
}

void AppendJson(const Sequence& sequence, const std::optional<std::string_view>& text,
                size_t length, std::string& out) {
  const auto positions = std::views::iota(size_t{0}, length);
  const auto string = [&](std::string_view each) { AppendJsonString(each, out); };
  const auto strings = [&](std::span<const std::string_view> list) {
    AppendList(list, out, string);
  };
  const auto member = [&](std::string_view key, const auto& items, const auto& append) {
    AppendList(items, out.append("\"").append(key).append("\":"), append);
    out += ',';
  };
  out += '{';
  if (sequence.Width() != 0) member("tokens", sequence.columns[0], string);
  if (sequence.Width() > 1) member("columns", std::span(sequence.columns).subspan(1), strings);
  if (!sequence.features.empty()) {
    member("features", positions, [&](size_t position) {
      AppendList(
          sequence.features[position], out,
          [&](const NamedFeature& feature) {
            string(feature.name);
            AppendJsonNumber(feature.value, out += ':');
          },
          "{}");
    });
  }
  if (!sequence.vectors.empty()) {
    member("vectors", sequence.vectors | std::views::chunk(sequence.dimension),
           [&](const auto& vector) {
             AppendList(vector, out, [&](float number) { AppendJsonNumber(number, out); });
           });
  }
  member("labels", positions, [&](size_t position) {
    const std::span<const std::string_view> labels = sequence.labels[position];
    if (labels.size() == 1) return string(labels[0]);
    if (labels.size() > 1) return strings(labels);
    out += "null";
  });
  if (sequence.weight != 1) out += fmt::format(R"("weight":{},)", sequence.weight);
  if (text) AppendJsonString(*text, out += R"("text":)");
  if (out.back() == ',') out.pop_back();
  out += "}\n";
}

}  // namespace

absl::StatusOr<std::vector<std::string>> LabelledWriter::LabelCells(
    const Sequence& sequence) const {
  std::vector<std::string> cells;
  for (size_t position = 0; position < sequence.labels.size(); ++position) {
    const std::span<const std::string_view> labels = sequence.labels[position];
    if (labels.empty() ? options_.unknown_label.empty()
                       : labels.size() > 1 && options_.label_separator.empty())
      return Invalid("a partial label needs --unknown-label or --label-separator, or JSONL");
    cells.push_back(labels.empty() ? options_.unknown_label
                                   : fmt::to_string(fmt::join(labels, options_.label_separator)));
    CHAINTAG_TRY(CheckLabelName(cells.back()));
  }
  return cells;
}

absl::Status LabelledWriter::Append(const Sequence& sequence, std::string_view text,
                                    const Tokenization* words, std::string& out) {
  CHAINTAG_ASSIGN(const size_t length, sequence.CheckedLength());
  if (length == 0) return absl::OkStatus();
  if (sequence.labels.empty()) return Invalid("the sequence has no labels");
  if (format_ == Format::kJsonl) {
    AppendJson(sequence, words != nullptr ? std::optional(text) : std::nullopt, length, out);
    return absl::OkStatus();
  }
  const InputSpec parts = InputSpec::Of(sequence);
  if (!parts.SameParts({.columns = format_ == Format::kConllu ? 1 : parts.columns}) ||
      sequence.weight != 1)
    return Invalid("{} cannot hold {}; write JSONL", NameOf(format_),
                   sequence.weight != 1 ? "a weight" : parts.Describe());
  CHAINTAG_ASSIGN(const std::vector<std::string> labels, LabelCells(sequence));
  if (format_ == Format::kColumns) {
    for (size_t position = 0; position < length; ++position) {
      for (const Column& column : sequence.columns) {
        if (column[position].empty() ||
            column[position].find_first_of("\t\r\n") != std::string_view::npos)
          return Invalid("a column cannot hold {}; write JSONL", Quoted(column[position]));
        out.append(column[position]) += '\t';
      }
      out.append(labels[position]) += '\n';
    }
    out += '\n';
    return absl::OkStatus();
  }

  // As the result of a model that has just these labels.
  std::vector<std::string> names = labels;
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  ModelInfo model;
  CHAINTAG_ASSIGN(model.labels, LabelSet::Create(std::move(names), Scheme::kNone));
  Record record;
  record.line = ++written_;
  record.sequence = sequence.View();
  Result result;
  if (words != nullptr) {
    record.sequence.text = text;
    static_cast<Tokenization&>(result) = *words;
  }
  for (const std::string& label : labels) result.labels.push_back(*model.labels.Find(label));
  conllu_.Append(record, result, model, out);
  return absl::OkStatus();
}

}  // namespace chaintag
