#include "model/commands/eval_command.h"

#include <ranges>

#include "model/commands/outputs.h"
#include "model/console/output_guards.h"
#include "model/core/text.h"
#include "model/eval/paired_test.h"

namespace chaintag {
namespace {

Json JsonOf(const Agreement& agreement) {
  return {{"precision", agreement.Precision()},
          {"recall", agreement.Recall()},
          {"f1", agreement.F1()},
          {"support", agreement.known}};
}

Json JsonOf(const TextEvaluation& evaluation, bool has_spans) {
  Json json{{"sequences", evaluation.sequences()},
            {"typed_sequences", evaluation.typed_sequences()},
            {"words", JsonOf(evaluation.words())},
            {"labelled_words", JsonOf(evaluation.labelled_words())},
            {"accuracy", evaluation.labelled_words().F1()},
            {"sequence_accuracy", evaluation.SequenceAccuracy()}};
  if (has_spans) json.update(JsonOf(evaluation.spans()));
  return json;
}

Json JsonOf(const Evaluation& evaluation, const std::optional<TextEvaluation>& from_text,
            size_t most_confusions) {
  Json json{{"sequences", evaluation.sequences()},
            {"positions", evaluation.positions()},
            {"accuracy", evaluation.Accuracy()},
            {"sequence_accuracy", evaluation.SequenceAccuracy()}};
  if (evaluation.HasSpans()) {
    json.update(JsonOf(evaluation.Spans()));
    for (const auto& [type, agreement] : evaluation.BySpanType())
      json["span_types"][type] = JsonOf(agreement);
  }
  if (from_text) json["text"] = JsonOf(*from_text, evaluation.HasSpans());
  for (const auto& [label, agreement] : evaluation.ByLabel())
    json["labels"][label] = JsonOf(agreement);
  json["confusions"] = Json::array();
  for (const auto& [known, predicted, count] :
       evaluation.Confusions() | std::views::take(most_confusions))
    json["confusions"].push_back({{"known", known}, {"predicted", predicted}, {"count", count}});
  json["calibration_error"] = evaluation.CalibrationError();
  for (const Evaluation::Bin& bin : evaluation.calibration()) {
    if (bin.positions != 0)
      json["calibration"].push_back({{"confidence", bin.Confidence()},
                                     {"accuracy", bin.Accuracy()},
                                     {"positions", bin.positions}});
  }
  json["thresholds_of"] = evaluation.has_scheme() ? "spans" : "labels";
  json["thresholds"] = Json::array();
  for (const auto& [confidence, precision, coverage] : evaluation.Thresholds())
    json["thresholds"].push_back(
        {{"confidence", confidence}, {"precision", precision}, {"coverage", coverage}});
  return json;
}

// The surest first.
Json JsonOf(std::vector<Mistake> mistakes) {
  std::ranges::stable_sort(mistakes, std::greater(), &Mistake::confidence);
  Json json = Json::array();
  for (const Mistake& each : mistakes) {
    json.push_back({{"file", EscapeBytes(*each.file)},
                    {"line", each.line},
                    {"sequence", each.sequence},
                    {"position", each.position},
                    {"before", each.context.before},
                    {"token", each.context.token},
                    {"after", each.context.after},
                    {"known", each.known},
                    {"predicted", each.predicted},
                    {"confidence", each.confidence}});
  }
  return json;
}

// Those of one model that the other does not make.
std::vector<Mistake> OnlyIn(const Judgement& one, const Judgement& other) {
  const auto place_of = [](const Mistake& mistake) {
    return std::pair(mistake.sequence, mistake.place);
  };
  std::vector<Mistake> only;
  std::ranges::set_difference(one.mistakes, other.mistakes, std::back_inserter(only), {}, place_of,
                              place_of);
  return only;
}

absl::StatusOr<Json> Compare(const Judgement& ours, const Judgement& theirs) {
  constexpr double kChance = 0.05;
  if (ours.outcomes.size() != theirs.outcomes.size())
    return Invalid("the two models read the data as different sequences");
  const bool by_spans = ours.evaluation.HasSpans() && theirs.evaluation.HasSpans();
  const auto measure = by_spans ? &Evaluation::Outcome::spans : &Evaluation::Outcome::positions;
  const auto each_of = [&](const Judgement& side) {
    return side.outcomes | std::views::transform(measure) | std::ranges::to<std::vector>();
  };
  const auto score_of = [&](const Judgement& side) {
    return by_spans ? side.evaluation.Spans().F1() : side.evaluation.Accuracy();
  };
  const double p_value = PairedPValue(each_of(ours), each_of(theirs));
  const double difference = score_of(ours) - score_of(theirs);
  return Json{{"measure", by_spans ? "f1" : "accuracy"},
              {"score", score_of(ours)},
              {"other_score", score_of(theirs)},
              {"difference", difference},
              {"p_value", p_value},
              {"verdict", p_value >= kChance ? "unclear"
                          : difference > 0   ? "better"
                                             : "worse"},
              {"fixed", JsonOf(OnlyIn(theirs, ours))},
              {"broken", JsonOf(OnlyIn(ours, theirs))}};
}

}  // namespace

absl::StatusOr<Json> EvalCommand::Run(const std::shared_ptr<const CompiledModel>& model,
                                      const std::shared_ptr<const CompiledModel>& other) const {
  constexpr size_t kConfusionsShown = 10;
  if (other && std::ranges::contains(options.data, "-"))
    return Invalid("--against reads the data twice, so it must be in files");
  CHAINTAG_TRY(CheckNotAnInput(html, options.data));
  CHAINTAG_TRY(CheckNotAnInput(html, {&phrase_file, 1}));
  JudgeOptions chosen = options;
  chosen.keeps_details = lists_mistakes || other || !html.empty();
  CHAINTAG_ASSIGN(const auto ours, JudgeModel(model, chosen));
  Json report = JsonOf(ours->evaluation, ours->from_text, kConfusionsShown);
  if (other) {
    // The bias and the phrases are what is being tried.
    chosen.tagging = {};
    chosen.log = {};
    const auto theirs = JudgeModel(other, chosen);
    CHAINTAG_TRY(At("--against", theirs.status()));
    CHAINTAG_ASSIGN(report["against"], Compare(*ours, **theirs));
  }
  if (lists_mistakes || !html.empty()) report["mistakes"] = JsonOf(ours->mistakes);
  if (html.empty()) return report;
  Json whole = report;
  whole["confusions"] = JsonOf(ours->evaluation, std::nullopt, SIZE_MAX)["confusions"];
  CHAINTAG_TRY(WriteOutput(html, ReportPage(whole)));
  if (!lists_mistakes) report.erase("mistakes");
  return report;
}

}  // namespace chaintag
