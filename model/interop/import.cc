#include "model/interop/import.h"

#include <algorithm>
#include <set>

#include "model/core/charset.h"
#include "model/core/text.h"
#include "model/corpus/byte_source.h"
#include "model/interop/foreign_model.h"
#include "model/store/container.h"
#include "model/store/info_json.h"
#include "model/tagger/phrase_marks.h"
#include "model/tagger/self_test.h"

namespace chaintag {
namespace {

constexpr std::string_view kAdvice =
    "Name the model's encoding with --encoding, such as gbk, euc-jp or latin1";

// Splits names at the longest prefix that a line of the template has.
class Prefixes {
 public:
  Prefixes(const Template& lines, FeatureKind kind) {
    for (const TemplateLine& line : lines.lines) {
      if (line.kind != kind) continue;
      sizes_.insert(line.prefix.size());
      for (const Macro& macro : line.macros) {
        for (const Step& step : macro.steps)
          cuts_characters_[line.prefix] |= step.name == "wapiti-match";
      }
      cuts_characters_.try_emplace(line.prefix, false);
    }
  }

  // Empty if no line can produce the name.
  std::string_view Of(std::string_view name) const {
    for (const size_t size : sizes_) {
      if (cuts_characters_.contains(name.substr(0, size))) return name.substr(0, size);
    }
    return {};
  }
  bool CutsCharacters(std::string_view name) const {
    return !Of(name).empty() && cuts_characters_.at(Of(name));
  }

 private:
  std::set<size_t, std::greater<>> sizes_;
  absl::flat_hash_map<std::string_view, bool> cuts_characters_;
};

// A few names that are not text are normal, since some feature functions cut characters in half.
absl::Status CheckNames(const ForeignModel& foreign, const Template& lines,
                        const std::string& encoding, const Log& log,
                        absl::FunctionRef<bool(const std::string&)> is_text) {
  const Prefixes prefixes(lines, FeatureKind::kState);
  size_t beyond_ascii = 0;
  size_t unreadable = 0;
  for (const ForeignFeature& feature : foreign.states) {
    if (IsAscii(feature.name) || prefixes.CutsCharacters(feature.name)) continue;
    ++beyond_ascii;
    unreadable += is_text(feature.name) ? 0 : 1;
  }
  if (2 * unreadable > beyond_ascii && 100 * unreadable > foreign.states.size()) {
    return Invalid("{} of its {} are not {}, so no request would match them. {}", unreadable,
                   Counted(foreign.states.size(), "feature"), encoding, kAdvice);
  }
  if (unreadable != 0)
    log.Warn("{} of the {} are not {}", unreadable, Counted(foreign.states.size(), "feature"),
             encoding);
  return absl::OkStatus();
}

absl::Status ConvertToUtf8(const std::string& encoding, const Log& log, ForeignModel& foreign) {
  CHAINTAG_ASSIGN(const auto decoder, Transcoder::Create(encoding, "UTF-8"));
  std::string text;
  const auto decodes = [&](const std::string& bytes) {
    return decoder->Convert(bytes, true, text = "");
  };
  for (std::string& label : foreign.labels) {
    if (!decodes(label))
      return Invalid("the label {} is not {}. {}", Quoted(label), encoding, kAdvice);
    label = text;
  }
  CHAINTAG_ASSIGN(const Template lines, ParseTemplate(foreign.model.features.text, "its template"));
  CHAINTAG_TRY(CheckNames(foreign, lines, encoding, log, decodes));
  if (foreign.encodes_input) return absl::OkStatus();
  const auto convert = [&](std::string& bytes) {
    if (decodes(bytes)) bytes = text;
  };
  convert(foreign.model.features.text);
  for (std::vector<ForeignFeature>* features : {&foreign.states, &foreign.edges}) {
    for (ForeignFeature& feature : *features) convert(feature.name);
  }
  return absl::OkStatus();
}

// The tool that trained it did not know Windows's line ends.
void DropCarriageReturns(const Log& log, ForeignModel& foreign) {
  size_t dropped = 0;
  for (std::string& label : foreign.labels) {
    if (!label.ends_with('\r')) continue;
    label.pop_back();
    ++dropped;
  }
  if (dropped != 0)
    log.Warn("a carriage return is dropped from the end of {}", Counted(dropped, "label"));
}

absl::StatusOr<FeatureTable> MakeTable(std::vector<ForeignFeature>& features,
                                       const Prefixes& prefixes, bool takes_any_name) {
  struct Named {
    std::string_view body;
    std::string_view prefix;
    ForeignFeature* feature;
  };
  std::vector<Named> order;
  for (ForeignFeature& feature : features) {
    if (feature.weights.empty()) continue;
    const std::string_view prefix = prefixes.Of(feature.name);
    if (prefix.empty() && !takes_any_name)
      return Invalid("no line of the template can produce the feature {}", Quoted(feature.name));
    order.push_back({std::string_view(feature.name).substr(prefix.size()), prefix, &feature});
  }
  std::sort(order.begin(), order.end(), [](const Named& a, const Named& b) {
    return std::tie(a.body, a.prefix, a.feature) < std::tie(b.body, b.prefix, b.feature);
  });
  FeatureTableBuilder builder;
  for (size_t index = 0; index < order.size(); ++index) {
    const auto& [body, prefix, feature] = order[index];
    auto& weights = feature->weights;
    std::sort(weights.begin(), weights.end());
    if (std::adjacent_find(weights.begin(), weights.end(),
                           [](const auto& a, const auto& b) { return a.first == b.first; }) !=
            weights.end() ||
        (index > 0 && order[index - 1].feature->name == feature->name)) {
      return Invalid("the feature {}, or one of its weights, is given twice",
                     Quoted(feature->name));
    }
    for (const auto& [outcome, weight] : weights) builder.AddWeight(outcome, weight);
    builder.EndFeature(prefix, body);
  }
  return std::move(builder).Build();
}

// With no data to hand, the self-test is made of the features' own text.
Sequence MakeSample(const Model& model) {
  constexpr size_t kLength = 12;
  const InputSpec& input = model.info.input;
  const FeatureTable& table = model.weights.states;
  size_t drawn = 0;
  Sequence sample;
  const auto draw = [&](bool whole_name) {
    if (table.size() == 0) return std::string_view("x");
    const size_t feature = SeedFor(drawn++) % table.size();
    const std::string text =
        whole_name ? table.Name(feature) : std::string(table.bodies[table.entries[feature].body]);
    return IsUtf8(text) ? sample.storage.Keep(text) : "x";
  };
  sample.columns.resize(input.columns);
  sample.dimension = input.dimension;
  for (size_t position = 0; position < kLength; ++position) {
    for (Column& column : sample.columns) column.push_back(draw(false));
    if (input.named_features) sample.features.AddListOf({draw(true)});
    for (size_t i = 0; i < input.dimension; ++i)
      sample.vectors.push_back(static_cast<float>(SeedFor(drawn++) % 5) - 2);
  }
  return sample;
}

absl::StatusOr<ForeignModel> ReadForeign(ForeignFormat format, std::string_view bytes,
                                         const ImportOptions& options) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  switch (format) {
    case ForeignFormat::kCrfsuite:
      return ReadCrfsuite(bytes);
    case ForeignFormat::kCrfppBinary:
      return ReadCrfppBinary(bytes);
    case ForeignFormat::kCrfppText:
      return ReadCrfppText(bytes);
    case ForeignFormat::kWapiti:
      return ReadWapiti(bytes, options.encoding);
    case ForeignFormat::kJson:
      break;
  }
  if (!options.encoding.empty()) return Invalid("JSON is always UTF-8, so it takes no --encoding");
  return ReadJsonWeights(bytes);
}

absl::StatusOr<Model> Convert(ForeignFormat format, ForeignModel foreign,
                              const ImportOptions& options) {
  if (format != ForeignFormat::kJson)
    CHAINTAG_TRY(
        ConvertToUtf8(options.encoding.empty() ? "UTF-8" : options.encoding, options.log, foreign));
  DropCarriageReturns(options.log, foreign);
  Model& model = foreign.model;
  ModelInfo& info = model.info;
  const Scheme scheme = options.detect_scheme ? LabelSet::SchemeFitting(foreign.labels)
                                              : options.scheme.value_or(info.labels.scheme());
  for (const std::string& label : foreign.labels) CHAINTAG_TRY(CheckLabelName(label));
  CHAINTAG_ASSIGN(info.labels, LabelSet::Create(foreign.labels, scheme));
  if (options.scheme) info.scheme_enforced = info.labels.CanEnforce();
  for (const auto& [member, part] : foreign.splitting_models) {
    CHAINTAG_ASSIGN(Model converted, Convert(format, std::move(*part), {}));
    model.splitting.*member = std::make_shared<const Model>(std::move(converted));
  }
  if (options.tokenizer) {
    info.input.tokenizer = options.tokenizer->kind;
    info.input.token_regex = options.tokenizer->regex;
    info.input.splits_sentences = false;
    model.splitting = {};
  }
  if (info.input.tokenizer != Tokenizer::kNone && info.input.columns != 1) {
    return Invalid("--tokenizer is for a model of tokens alone, but this one expects {}",
                   info.input.Describe());
  }
  CHAINTAG_ASSIGN(const Template lines, ParseTemplate(model.features.text, "its template"));
  CHAINTAG_ASSIGN(
      model.weights.states,
      MakeTable(foreign.states, Prefixes(lines, FeatureKind::kState), info.input.named_features));
  CHAINTAG_ASSIGN(model.weights.edges,
                  MakeTable(foreign.edges, Prefixes(lines, FeatureKind::kEdge), false));
  model.origin = Json{{"imported_from", Describe(format)}}.dump();
  CHAINTAG_TRY(model.weights.Validate(info));
  if (!options.phrases.empty()) CHAINTAG_TRY(StorePhrases(options.phrases, model));
  const Sequence sample = MakeSample(model);
  CHAINTAG_TRY(AddSelfTest({&sample, 1}, model));
  return std::move(model);
}

}  // namespace

absl::StatusOr<Model> Import(std::string_view bytes, const ImportOptions& options) {
  const std::optional<ForeignFormat> format = RecognizeForeign(bytes);
  if (!format) {
    if (bytes.starts_with("\x89"
                          "CTAG"))
      return Invalid("it is a chaintag model already");
    return Invalid(
        "it does not start as a CRFsuite, CRF++ or Wapiti model or a JSON weight file does{}",
        bytes.starts_with("\x80")
            ? ". It may be a Python pickle; docs/from-crfsuite.md shows how to get the model out"
            : "");
  }
  absl::StatusOr<ForeignModel> foreign = ReadForeign(*format, bytes, options);
  absl::StatusOr<Model> model =
      foreign.ok() ? Convert(*format, *std::move(foreign), options) : foreign.status();
  CHAINTAG_TRY(At(fmt::format("read as {}", Describe(*format)), model.status()));
  return model;
}

absl::StatusOr<Model> ImportFile(const std::string& path, const ImportOptions& options) {
  constexpr size_t kMostBytes = size_t{2} << 30;
  constexpr size_t kEnoughToRecognize = size_t{64} << 10;
  CHAINTAG_ASSIGN(const std::unique_ptr<ByteSource> source, ByteSource::Open(path));
  std::string bytes;
  while (bytes.size() < kEnoughToRecognize || RecognizeForeign(bytes)) {
    CHAINTAG_ASSIGN(const std::string_view more, source->Next());
    if (more.empty()) break;
    if (bytes.size() + more.size() > kMostBytes)
      return TooLarge("{}: it is larger than the limit of {} GiB", path, kMostBytes >> 30);
    bytes += more;
  }
  absl::StatusOr<Model> model = Import(bytes, options);
  CHAINTAG_TRY(At(path, model.status()));
  return model;
}

}  // namespace chaintag
