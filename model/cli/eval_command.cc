#include <deque>
#include <mutex>

#include "model/cli/commands.h"
#include "model/console/console.h"
#include "model/core/text.h"
#include "model/dataset/span_tally.h"
#include "model/eval/text_evaluation.h"
#include "model/store/info_json.h"
#include "model/tagger/explainer.h"
#include "model/tagger/tagger.h"

namespace chaintag {
namespace {

constexpr size_t kConfusionsShown = 10;

Json JsonOf(const Agreement& agreement) {
  return {{"precision", agreement.Precision()},
          {"recall", agreement.Recall()},
          {"f1", agreement.F1()},
          {"support", agreement.known}};
}

std::vector<Evaluation::Confusion> Commonest(const Evaluation& evaluation) {
  std::vector<Evaluation::Confusion> confusions = evaluation.Confusions();
  confusions.resize(std::min(confusions.size(), kConfusionsShown));
  return confusions;
}

Json JsonOf(const TextEvaluation& evaluation, bool has_spans) {
  Json json{{"sequences", evaluation.sequences()},
            {"typed_sequences", evaluation.typed_sequences()},
            {"words", JsonOf(evaluation.words())},
            {"accuracy", evaluation.labelled_words().F1()},
            {"sequence_accuracy", evaluation.SequenceAccuracy()}};
  if (has_spans) json.update(JsonOf(evaluation.spans()));
  return json;
}

Json JsonOf(const Evaluation& evaluation, const std::optional<TextEvaluation>& from_text) {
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
  for (const auto& [known, predicted, count] : Commonest(evaluation))
    json["confusions"].push_back({{"known", known}, {"predicted", predicted}, {"count", count}});
  json["calibration_error"] = evaluation.CalibrationError();
  for (const Evaluation::Bin& bin : evaluation.calibration()) {
    if (bin.positions != 0)
      json["calibration"].push_back({{"confidence", bin.Confidence()},
                                     {"accuracy", bin.Accuracy()},
                                     {"positions", bin.positions}});
  }
  return json;
}

template <class Rows>
std::string TableOf(std::string_view heading, const Rows& rows) {
  std::string table = fmt::format("\n{:>9} {:>9} {:>9} {:>9}  {}\n", "precision", "recall", "F1",
                                  "support", heading);
  for (const auto& [name, row] : rows) {
    table += fmt::format("{:>9.4f} {:>9.4f} {:>9.4f} {:>9}  {}\n", row.Precision(), row.Recall(),
                         row.F1(), row.known, name.empty() ? "(untyped)" : EscapeBytes(name));
  }
  return table;
}

std::string LineOf(std::string_view measure, const Agreement& agreement, std::string_view noun) {
  return fmt::format("{:<18} {:.4f}  of {}: precision {:.4f}, recall {:.4f}\n", measure,
                     agreement.F1(), Counted(agreement.known, noun), agreement.Precision(),
                     agreement.Recall());
}

std::string TextOf(const TextEvaluation& evaluation, bool has_spans) {
  const size_t typed = evaluation.typed_sequences();
  return fmt::format("\nFrom raw text{}\n{}{}sequence accuracy  {:.4f}\n{}",
                     typed == 0
                         ? ""
                         : fmt::format(", which for {} is the tokens as people would type them",
                                       Counted(typed, "sequence")),
                     LineOf("word F1", evaluation.words(), "word"),
                     LineOf("labelled word F1", evaluation.labelled_words(), "word"),
                     evaluation.SequenceAccuracy(),
                     has_spans ? LineOf("span F1", evaluation.spans(), "span") : "");
}

std::string TextOf(const Evaluation& evaluation, const std::optional<TextEvaluation>& from_text) {
  std::string text =
      fmt::format("accuracy           {:.4f}  of {}\nsequence accuracy  {:.4f}  of {}\n",
                  evaluation.Accuracy(), Counted(evaluation.positions(), "position"),
                  evaluation.SequenceAccuracy(), Counted(evaluation.sequences(), "sequence"));
  if (evaluation.HasSpans()) text += LineOf("span F1", evaluation.Spans(), "span");
  if (from_text) text += TextOf(*from_text, evaluation.HasSpans());
  if (evaluation.HasSpans()) text += TableOf("span type", evaluation.BySpanType());
  text += TableOf("label", evaluation.ByLabel());
  if (evaluation.Accuracy() < 1) text += fmt::format("\n{:>9}  known -> predicted\n", "count");
  for (const auto& [known, predicted, count] : Commonest(evaluation))
    text += fmt::format("{:>9}  {} -> {}\n", count, EscapeBytes(known), EscapeBytes(predicted));
  text += fmt::format("\n{:>10} {:>9} {:>9}\n", "confidence", "accuracy", "positions");
  for (const Evaluation::Bin& bin : evaluation.calibration()) {
    if (bin.positions != 0)
      text += fmt::format("{:>10.4f} {:>9.4f} {:>9}\n", bin.Confidence(), bin.Accuracy(),
                          bin.positions);
  }
  return text +
         fmt::format("confidence is off by {:.4f} on average\n", evaluation.CalibrationError());
}

// One thread's part.
class Judge {
 public:
  Judge(const std::shared_ptr<const CompiledModel>& model, Options options, Evaluation& evaluation,
        std::mutex& mutex)
      : model_(model->info()),
        tagger_(model),
        splitter_(model->splitting()),
        options_(std::move(options)),
        evaluation_(evaluation),
        mutex_(mutex) {
    options_.confidence = true;
    options_.spans = false;
  }

  absl::Status Add(const DataFile& file, Block& block) {
    for (Cursor cursor = block.Start(); !cursor.AtEnd();) {
      // A fault in reading comes after those of the sequences before it.
      absl::Status read;
      std::array<const Sequence*, kSequencesInBatch> sequences{};
      size_t count = 0;
      while (count < sequences.size() && !cursor.AtEnd() &&
             (read = Read(file, cursor, items_[count])).ok()) {
        sequences[count] = &items_[count].sequence();
        count += items_[count].record.is_sequence ? 1 : 0;
      }
      tagger_.TagEach(std::span(sequences).first(count), options_, results_);
      for (size_t i = 0; i < count; ++i)
        CHAINTAG_TRY(
            At(file.name(), items_[i].record.line, Compare(items_[i], results_[i], file.name())));
      CHAINTAG_TRY(read);
    }
    return absl::OkStatus();
  }

  // Hands over what must be taken in the order of the file.
  absl::Status Flush(SpanTally& tally, std::optional<TextEvaluation>& from_text) {
    tally.Add(std::exchange(tally_, {}));
    if (!from_text) return absl::OkStatus();
    for (KnownText& known : std::exchange(texts_, {}))
      CHAINTAG_TRY(from_text->Add(std::move(known)));
    return absl::OkStatus();
  }

 private:
  struct Item {
    Record record;
    // Of a record with spans.
    Sequence tokens;
    WordedText text;

    const Sequence& sequence() const { return record.spans ? tokens : record.sequence; }
  };

  absl::Status Read(const DataFile& file, Cursor& cursor, Item& item) {
    const Record& record = item.record;
    CHAINTAG_TRY(file.Parse(cursor, item.record));
    const auto label_spans = [&] {
      CHAINTAG_TRY(record.status);
      if (!record.spans) return absl::OkStatus();
      CHAINTAG_TRY(model_.input.Check(record.sequence));
      CHAINTAG_ASSIGN(item.text, tally_.Label({record, file.name()}, splitter_,
                                              model_.labels.marking(), item.tokens));
      return absl::OkStatus();
    };
    return record.is_sequence ? At(file.name(), record.line, label_spans()) : absl::OkStatus();
  }

  absl::Status Compare(Item& item, const Result& result, const std::string& file) {
    CHAINTAG_TRY(result.status);
    const Sequence& sequence = item.sequence();
    const Ragged<std::string_view>& labels = sequence.labels;
    if (labels.size() != result.labels.size())
      return Invalid("the sequence has no labels to compare with");
    if (!labels.empty() && model_.input.TakesTextAlone()) {
      if (!item.record.spans)
        item.text = sequence.text ? WordedText{std::string(*sequence.text), result, true}
                                  : WordedTextOf(item.record);
      texts_.emplace_back(std::move(item.text), labels, file, item.record.line);
    }
    const std::lock_guard lock(mutex_);
    known_.assign(labels.size(), Evaluation::kUnknown);
    for (size_t position = 0; position < labels.size(); ++position) {
      if (labels[position].size() != 1) continue;
      CHAINTAG_ASSIGN(known_[position], evaluation_.IdOf(labels[position][0]));
    }
    evaluation_.Add(known_, result.labels, result.confidence);
    return absl::OkStatus();
  }

  const ModelInfo& model_;
  Tagger tagger_;
  TextSplitter splitter_;
  Options options_;
  Evaluation& evaluation_;
  std::mutex& mutex_;
  std::array<Item, kSequencesInBatch> items_;
  std::array<Result, kSequencesInBatch> results_;
  std::vector<Label> known_;
  SpanTally tally_;
  std::vector<KnownText> texts_;
};

}  // namespace

absl::Status EvalCommand::Run() const {
  CHAINTAG_ASSIGN(const auto compiled, CompiledModel::Load(model));
  CHAINTAG_TRY(CheckOptions(options, compiled->info(), {}));
  Evaluation evaluation(compiled->info().labels);
  std::optional<TextEvaluation> from_text;
  if (compiled->info().input.TakesTextAlone()) from_text.emplace(compiled, options);
  SpanTally tally;
  std::mutex mutex;
  std::deque<Judge> judges;
  for (size_t thread = 0; thread < threads; ++thread)
    judges.emplace_back(compiled, options, evaluation, mutex);
  for (const std::string& path : data) {
    CHAINTAG_ASSIGN(DataFile file, DataFile::Open(path, reading,
                                                  {.model = &compiled->info(),
                                                   .needs_labels = true,
                                                   .has_feature = CrfsuiteFeatureTest(compiled),
                                                   .log = ConsoleLog()}));
    const size_t before = evaluation.positions();
    CHAINTAG_TRY(file.ForEachBlock(
        threads, [&](size_t thread, Block& block) { return judges[thread].Add(file, block); },
        [&](size_t thread) { return judges[thread].Flush(tally, from_text); }));
    if (evaluation.positions() == before)
      return Invalid("{}: no sequences with known labels", file.name());
  }
  if (from_text) CHAINTAG_TRY(from_text->Finish());
  tally.Report(ConsoleLog());
  return WriteOutput(
      "", json ? JsonOf(evaluation, from_text).dump(2) + '\n' : TextOf(evaluation, from_text));
}

}  // namespace chaintag
