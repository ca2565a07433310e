#include "model/dataset/feature_choice.h"

#include <absl/container/flat_hash_set.h>
#include <algorithm>

#include "model/core/text.h"
#include "model/corpus/text_reader.h"
#include "model/dataset/list_files.h"
#include "model/features/tokenizer.h"
#include "model/features/wapiti_patterns.h"

namespace chaintag {
namespace {

// The mean of measure(cell) over a column of the sample.
template <class Measure>
double MeanOver(std::span<const Sequence> sample, size_t column, const Measure& measure) {
  double sum = 0;
  double count = 0;
  for (const Sequence& sequence : sample) {
    for (const std::string_view cell : sequence.columns[column])
      sum += static_cast<double>(measure(cell));
    count += static_cast<double>(sequence.columns[column].size());
  }
  return sum / count;
}

bool AreCharacters(std::span<const Sequence> sample) {
  constexpr double kNearlyAll = 0.95;
  Column characters;
  return MeanOver(sample, 0, [&](std::string_view token) {
           Tokenize(Tokenizer::kCharacters, token, characters, 1);
           return characters.size() <= 1;
         }) >= kNearlyAll;
}

// Warns of what looks wrong in a template file, and reads the lists that it names.
absl::Status ReadLists(const Template& lines, const DatasetOptions& options, FeatureSpec& spec) {
  for (const std::string& warning : lines.warnings) options.log.Warn("{}", warning);
  if (lines.lines.empty()) {
    return Invalid(
        "{}: no line starts with U or B, so there are no features. For a Wapiti pattern file, add "
        "--template-dialect wapiti",
        spec.name);
  }
  if (!lines.HasEdges())
    options.log.Warn("{} has no B line, so the model has no transition weights", spec.name);
  return ReadListFiles(lines, options.log, spec);
}

}  // namespace

absl::Status DescribeInput(std::span<const Sequence> sample, const DatasetOptions& options,
                           const Model* init, InputSpec& input) {
  if (options.tokenizer && options.tokenizer->kind != Tokenizer::kNone && input.columns != 1) {
    return Invalid("--tokenizer is for data of tokens alone, but this has {}", input.Describe());
  }
  if (options.preset && input.columns == 0)
    return Invalid("--preset needs tokens, but the data has {}", input.Describe());
  if (input.columns == 0) return absl::OkStatus();
  if (input.columns == 1 && input.tokenizer == Tokenizer::kNone) {
    input.tokenizer = options.tokenizer       ? options.tokenizer->kind
                      : init != nullptr       ? init->info.input.tokenizer
                      : AreCharacters(sample) ? Tokenizer::kCharacters
                                              : Tokenizer::kWords;
  }
  constexpr double kHardlyAny = 0.01;
  input.one_word_tokens = input.tab_separated && MeanOver(sample, 0, [](std::string_view token) {
                                                   return Trim(token).contains(' ');
                                                 }) < kHardlyAny;
  input.token_length = MeanOver(sample, 0, CountCodePoints);
  absl::flat_hash_set<std::string_view> labels;
  for (const Sequence& sequence : sample)
    labels.insert(sequence.labels.items.begin(), sequence.labels.items.end());
  for (size_t column = 0; column < input.columns; ++column) {
    input.labels_among_columns |= MeanOver(sample, column, [&](std::string_view cell) {
                                    return labels.contains(cell);
                                  }) >= 0.3;
  }
  return absl::OkStatus();
}

std::optional<Preset> ChoosePreset(std::span<const Sequence> sample, const InputSpec& input,
                                   const DatasetOptions& options, const Model* init) {
  if (options.preset || !options.template_path.empty() || !options.template_text.empty() ||
      init != nullptr || input.columns == 0)
    return options.preset;
  return AreCharacters(sample) ? Preset::kChar : Preset::kWord;
}

absl::StatusOr<std::optional<size_t>> ReadTemplate(const DatasetOptions& options,
                                                   FeatureSpec& spec) {
  if (options.template_path.empty() && options.template_text.empty()) return std::nullopt;
  std::string text = options.template_text;
  if (!options.template_path.empty()) {
    spec.name = options.template_path;
    CHAINTAG_ASSIGN(spec.text, ReadTextFile(spec.name));
    text = spec.text;
    if (options.dialect == Dialect::kWapiti) {
      CHAINTAG_ASSIGN(text, TranslateWapitiFile(text, spec.name, kMaxColumns));
    }
  }
  CHAINTAG_ASSIGN(const Template lines, ParseTemplate(text, spec.name));
  return lines.Width();
}

absl::Status ChooseFeatures(const DatasetOptions& options, const Model* init, TrainingData& data) {
  const InputSpec& input = data.model.info.input;
  const std::optional<Preset> preset = data.preset;
  FeatureSpec& spec = data.model.features;
  if (init != nullptr && options.template_path.empty() && options.template_text.empty() &&
      !preset) {
    spec = init->features;
  } else if (!options.template_path.empty()) {
    if (options.dialect == Dialect::kWapiti) {
      CHAINTAG_ASSIGN(spec.text, TranslateWapitiFile(spec.text, spec.name, input.columns));
    }
  } else if (!options.template_text.empty()) {
    spec.text = options.template_text;
  } else if (preset) {
    spec.name = fmt::format("the {} preset", NameOf(*preset));
    spec.text = PresetTemplate(*preset, input.columns);
    options.log.Info("features: {}", spec.name);
  } else {
    // Standardised vectors have a mean of 0, so they cannot learn by themselves which labels are
    // common.
    spec.text = input.dimension != 0 ? "Ubias\nB\n" : "B\n";
  }
  CHAINTAG_ASSIGN(data.lines, ParseTemplate(spec.text, spec.name));
  return options.template_path.empty() ? absl::OkStatus() : ReadLists(data.lines, options, spec);
}

void DropLexicon(Template& lines, FeatureSpec& spec) {
  std::string text;
  std::string_view rest = spec.text;
  auto line = lines.lines.begin();
  for (size_t number = 1; !rest.empty(); ++number) {
    if (line != lines.lines.end() && line->number == number && line++->UsesLexicon()) text += "# ";
    text.append(TakeUntil(rest, '\n')).append("\n");
  }
  spec.text = text;
  std::erase_if(lines.lines, std::mem_fn(&TemplateLine::UsesLexicon));
}

}  // namespace chaintag
