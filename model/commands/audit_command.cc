#include "model/commands/audit_command.h"

#include "model/commands/report_text.h"
#include "model/core/text.h"
#include "model/eval/in_context.h"
#include "model/trainer/audit.h"

namespace chaintag {
namespace {

// Adds where a position is, and its label.
void Locate(const TrainingData& data, size_t example, size_t position, Json& json) {
  const Examples& examples = data.examples;
  const std::string place = examples.LineOf(examples[example], position);
  const size_t colon = place.rfind(':');
  json.update(
      {{"sequence", example},
       {"position", position},
       {"file", EscapeBytes(place.substr(0, colon))},
       {"line", ParseNumber<size_t>(place.substr(colon + 1)).value_or(0)},
       {"label", examples.label_names()[examples.LabelsAt(examples[example], position)[0]]}});
}

}  // namespace

absl::StatusOr<Json> AuditCommand::Run(const TrainHooks& hooks) const {
  TrainOptions chosen = options;
  chosen.keeps_sequences = true;
  chosen.sentences = false;
  CHAINTAG_TRY(CheckTrainOptions(chosen));
  CHAINTAG_ASSIGN(const TrainingData data, ReadTrainingData(chosen, nullptr));
  CHAINTAG_ASSIGN(const std::vector<Suspect> suspects, Audit(data, chosen, folds, hooks));
  options.log.Info("{} of {} are in doubt", suspects.size(),
                   Counted(data.training_positions, "label"));
  Json list = Json::array();
  for (const Suspect& each : std::span(suspects).first(std::min(most, suspects.size()))) {
    Json json = Json::object();
    Locate(data, each.example, each.position, json);
    const InContext context(data.sequences[each.example], each.position, data.model.info.input);
    json.update({{"before", context.before},
                 {"token", context.token},
                 {"after", context.after},
                 {"probability", each.probability},
                 {"likelier", data.model.info.labels[each.likelier]},
                 {"likelier_probability", std::max(0.0F, each.likelier_probability)}});
    if (each.conflict)
      Locate(data, each.conflict->first, each.conflict->second, json["conflict"] = Json::object());
    list.push_back(std::move(json));
  }
  return list;
}

std::string SuspectText(const Json& suspect) {
  std::string text = fmt::format(
      "{}  is {} ({:.4f}), but may be {} ({:.4f})", PlaceAndContext(suspect),
      EscapeBytes(suspect["label"].get<std::string>()), suspect["probability"].get<double>(),
      EscapeBytes(suspect["likelier"].get<std::string>()),
      suspect["likelier_probability"].get<double>());
  if (!suspect.contains("conflict")) return text;
  const Json& other = suspect["conflict"];
  return text + fmt::format("; the same words have {} at {}:{}",
                            EscapeBytes(other["label"].get<std::string>()),
                            other["file"].get<std::string>(), other["line"].get<size_t>());
}

}  // namespace chaintag
