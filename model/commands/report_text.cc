#include "model/commands/report_text.h"

#include "model/commands/eval_command.h"
#include "model/core/text.h"

namespace chaintag {
namespace {

std::string Plain(const Json& text) { return EscapeBytes(text.get<std::string>()); }

std::string TableOf(std::string_view heading, const Json& rows) {
  std::string table = fmt::format("\n{:>9} {:>9} {:>9} {:>9}  {}\n", "precision", "recall", "F1",
                                  "support", heading);
  for (const auto& [name, row] : rows.items()) {
    table +=
        fmt::format("{:>9.4f} {:>9.4f} {:>9.4f} {:>9}  {}\n", row["precision"].get<double>(),
                    row["recall"].get<double>(), row["f1"].get<double>(),
                    row["support"].get<size_t>(), name.empty() ? "(untyped)" : EscapeBytes(name));
  }
  return table;
}

std::string LineOf(std::string_view measure, const Json& agreement, std::string_view noun) {
  return fmt::format("{:<18} {:.4f}  of {}: precision {:.4f}, recall {:.4f}\n", measure,
                     agreement["f1"].get<double>(), Counted(agreement["support"], noun),
                     agreement["precision"].get<double>(), agreement["recall"].get<double>());
}

std::string FromRawText(const Json& text) {
  const size_t typed = text["typed_sequences"];
  return fmt::format("\nFrom raw text{}\n{}{}sequence accuracy  {:.4f}\n{}",
                     typed == 0
                         ? ""
                         : fmt::format(", which for {} is the tokens as people would type them",
                                       Counted(typed, "sequence")),
                     LineOf("word F1", text["words"], "word"),
                     LineOf("labelled word F1", text["labelled_words"], "word"),
                     text["sequence_accuracy"].get<double>(),
                     text.contains("f1") ? LineOf("span F1", text, "span") : "");
}

std::string ListOf(std::string_view heading, const Json& mistakes, size_t most) {
  std::string text = fmt::format("\n{}{}\n", heading,
                                 mistakes.size() > most
                                     ? fmt::format(", the surest {} of {}", most, mistakes.size())
                                 : mistakes.empty() ? ": none"
                                                    : ", the surest first");
  for (size_t index = 0; index < std::min(most, mistakes.size()); ++index) {
    const Json& each = mistakes[index];
    text += fmt::format("{}  should be {}, not {} ({:.4f})\n", PlaceAndContext(each),
                        Plain(each["known"]), Plain(each["predicted"]),
                        each["confidence"].get<double>());
  }
  return text;
}

}  // namespace

std::string PlaceAndContext(const Json& item) {
  return fmt::format("{}:{}: {}[{}]{}", item["file"].get<std::string>(), item["line"].get<size_t>(),
                     Plain(item["before"]), Plain(item["token"]), Plain(item["after"]));
}

std::string VerdictOf(const Json& against) {
  const std::string verdict = against["verdict"];
  return fmt::format(
      "{} is {:.4f} against the other model's {:.4f}: {} (p = {:.4f}). It fixes {} and breaks {}",
      against["measure"] == "f1" ? "Span F1" : "Accuracy", against["score"].get<double>(),
      against["other_score"].get<double>(),
      verdict == "unclear" ? "the difference may be chance" : verdict + ", by more than chance",
      against["p_value"].get<double>(), Counted(against["fixed"].size(), "label"),
      against["broken"].size());
}

std::string ReportText(const Json& report) {
  std::string text = fmt::format(
      "accuracy           {:.4f}  of {}\nsequence accuracy  {:.4f}  of {}\n",
      report["accuracy"].get<double>(), Counted(report["positions"], "position"),
      report["sequence_accuracy"].get<double>(), Counted(report["sequences"], "sequence"));
  if (report.contains("f1")) text += LineOf("span F1", report, "span");
  if (report.contains("text")) text += FromRawText(report["text"]);
  if (report.contains("span_types")) text += TableOf("span type", report["span_types"]);
  text += TableOf("label", report["labels"]);
  if (!report["confusions"].empty()) text += fmt::format("\n{:>9}  known -> predicted\n", "count");
  for (const Json& each : report["confusions"])
    text += fmt::format("{:>9}  {} -> {}\n", each["count"].get<size_t>(), Plain(each["known"]),
                        Plain(each["predicted"]));
  text += fmt::format("\n{:>10} {:>9} {:>9}\n", "confidence", "accuracy", "positions");
  for (const Json& bin : report["calibration"])
    text += fmt::format("{:>10.4f} {:>9.4f} {:>9}\n", bin["confidence"].get<double>(),
                        bin["accuracy"].get<double>(), bin["positions"].get<size_t>());
  text += fmt::format("confidence is off by {:.4f} on average\n",
                      report["calibration_error"].get<double>());
  if (report.contains("mistakes")) text += ListOf("Mistakes", report["mistakes"], SIZE_MAX);
  if (!report.contains("against")) return text;
  const Json& against = report["against"];
  const size_t most = report.contains("mistakes") ? SIZE_MAX : 10;
  return text + ListOf("Fixed", against["fixed"], most) +
         ListOf("Broken", against["broken"], most) + '\n' + VerdictOf(against) + '\n';
}

}  // namespace chaintag
