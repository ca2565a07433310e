#include "model/commands/judgement.h"

#include <deque>
#include <mutex>

#include "model/corpus/data_file.h"
#include "model/dataset/span_tally.h"
#include "model/tagger/explainer.h"

namespace chaintag {
namespace {

using Name = std::shared_ptr<const std::string>;

// One thread's part.
class Judge {
 public:
  Judge(const std::shared_ptr<const CompiledModel>& model, const JudgeOptions& options,
        Judgement& judgement, std::mutex& mutex)
      : model_(model->info()),
        tagger_(model),
        splitter_(model->splitting()),
        options_(options.tagging),
        keeps_details_(options.keeps_details),
        judgement_(judgement),
        mutex_(mutex) {
    options_.confidence = true;
  }

  // `next` overwrites a record, and returns false if there is none left.
  absl::Status Add(const Name& file, absl::FunctionRef<absl::StatusOr<bool>(Record&)> next) {
    for (absl::StatusOr<bool> more = true; *more;) {
      std::array<const Sequence*, kSequencesInBatch> sequences{};
      size_t count = 0;
      while (count < sequences.size() &&
             (more = Read(*file, next, items_[count])).value_or(false)) {
        sequences[count] = &items_[count].sequence();
        count += items_[count].record.is_sequence ? 1 : 0;
      }
      tagger_.TagEach(std::span(sequences).first(count), options_, results_);
      for (size_t i = 0; i < count; ++i)
        CHAINTAG_TRY(At(*file, items_[i].record.line, Compare(items_[i], results_[i], file)));
      // A fault in reading comes after those of the sequences before it.
      CHAINTAG_TRY(more.status());
    }
    return absl::OkStatus();
  }

  // Hands over what must be taken in the order of the file.
  absl::Status Flush(SpanTally& tally) {
    tally.Add(std::exchange(tally_, {}));
    for (Mistake& mistake : std::exchange(mistakes_, {})) {
      mistake.sequence += judgement_.outcomes.size();
      judgement_.mistakes.push_back(std::move(mistake));
    }
    judgement_.outcomes.append_range(std::exchange(outcomes_, {}));
    if (!judgement_.from_text) return absl::OkStatus();
    for (KnownText& known : std::exchange(texts_, {}))
      CHAINTAG_TRY(judgement_.from_text->Add(std::move(known)));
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

  absl::StatusOr<bool> Read(const std::string& file,
                            absl::FunctionRef<absl::StatusOr<bool>(Record&)> next, Item& item) {
    const Record& record = item.record;
    CHAINTAG_ASSIGN(const bool more, next(item.record));
    const auto label_spans = [&] {
      CHAINTAG_TRY(record.status);
      if (!record.spans) return absl::OkStatus();
      CHAINTAG_TRY(model_.input.Check(record.sequence));
      CHAINTAG_ASSIGN(
          item.text, tally_.Label({record, file}, splitter_, model_.labels.marking(), item.tokens));
      return absl::OkStatus();
    };
    if (more && record.is_sequence) CHAINTAG_TRY(At(file, record.line, label_spans()));
    return more;
  }

  absl::Status Compare(Item& item, const Result& result, const Name& file) {
    CHAINTAG_TRY(result.status);
    const Sequence& sequence = item.sequence();
    const Ragged<std::string_view>& labels = sequence.labels;
    if (labels.size() != result.labels.size())
      return Invalid("the sequence has no labels to compare with");
    if (keeps_details_) NoteMistakes(item, result, file);
    if (!labels.empty() && model_.input.TakesTextAlone()) {
      if (!item.record.spans)
        item.text = sequence.text ? WordedText{std::string(*sequence.text), result, true}
                                  : WordedTextOf(item.record);
      texts_.emplace_back(std::move(item.text), labels, *file, item.record.line);
    }
    const std::lock_guard lock(mutex_);
    known_.assign(labels.size(), Evaluation::kUnknown);
    for (size_t position = 0; position < labels.size(); ++position) {
      if (labels[position].size() != 1) continue;
      CHAINTAG_ASSIGN(known_[position], judgement_.evaluation.IdOf(labels[position][0]));
    }
    const Evaluation::Outcome outcome =
        judgement_.evaluation.Add(known_, result.labels, result.confidence, result.spans);
    if (keeps_details_) outcomes_.push_back(outcome);
    return absl::OkStatus();
  }

  void NoteMistakes(const Item& item, const Result& result, const Name& file) {
    const Sequence& sequence = item.sequence();
    Sequence split;
    split.columns.resize(1);
    for (size_t position = 0; position < result.tokens.size(); ++position)
      split.columns[0].push_back(result.WordAt(*sequence.text, position));
    for (size_t position = 0; position < result.labels.size(); ++position) {
      const std::span<const std::string_view> known = sequence.labels[position];
      const std::string& predicted = model_.labels[result.labels[position]];
      if (known.size() != 1 || known[0] == predicted) continue;
      mistakes_.push_back(
          {file,
           item.record.LineOf(position),
           outcomes_.size(),
           position,
           item.record.spans ? item.text.words.tokens[position].byte_start : position,
           {sequence.text ? split : sequence, position, model_.input},
           std::string(known[0]),
           predicted,
           result.confidence[position]});
    }
  }

  const ModelInfo& model_;
  Tagger tagger_;
  TextSplitter splitter_;
  Options options_;
  const bool keeps_details_;
  Judgement& judgement_;
  std::mutex& mutex_;  // Guards its evaluation.
  std::array<Item, kSequencesInBatch> items_;
  std::array<Result, kSequencesInBatch> results_;
  std::vector<Label> known_;
  SpanTally tally_;
  std::vector<KnownText> texts_;
  std::vector<Evaluation::Outcome> outcomes_;
  std::vector<Mistake> mistakes_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Judgement>> JudgeModel(
    const std::shared_ptr<const CompiledModel>& model, const JudgeOptions& options) {
  CHAINTAG_TRY(CheckOptions(options.tagging, model->info(), {}));
  auto judgement = std::make_unique<Judgement>(Evaluation(model->info().labels));
  if (model->info().input.TakesTextAlone()) judgement->from_text.emplace(model, options.tagging);
  SpanTally tally;
  std::mutex mutex;
  std::deque<Judge> judges;
  for (size_t thread = 0; thread < options.threads; ++thread)
    judges.emplace_back(model, options, *judgement, mutex);
  for (const std::string& path : options.data) {
    CHAINTAG_ASSIGN(DataFile file, DataFile::Open(path, options.reading,
                                                  {.model = &model->info(),
                                                   .has_feature = CrfsuiteFeatureTest(model),
                                                   .log = options.log}));
    const Name name = std::make_shared<std::string>(file.name());
    const size_t before = judgement->evaluation.positions();
    const auto judge_block = [&](size_t thread, Block& block) {
      Cursor cursor = block.Start();
      return judges[thread].Add(name, [&](Record& record) -> absl::StatusOr<bool> {
        if (cursor.AtEnd()) return false;
        CHAINTAG_TRY(file.Parse(cursor, record));
        return true;
      });
    };
    CHAINTAG_TRY(file.ForEachBlock(options.threads, judge_block,
                                   [&](size_t thread) { return judges[thread].Flush(tally); }));
    if (judgement->evaluation.positions() == before && file.format() != Format::kBrat)
      return Invalid("{}: no sequences with known labels", file.name());
  }
  const Name name = std::make_shared<std::string>("sequences");
  size_t done = 0;
  CHAINTAG_TRY(judges[0].Add(name, [&](Record& record) -> absl::StatusOr<bool> {
    if (done++ == options.sequences.size()) return false;
    CHAINTAG_TRY(At(*name, done, MakeRecord(options.sequences[done - 1], done, record)));
    return true;
  }));
  CHAINTAG_TRY(judges[0].Flush(tally));
  if (judgement->evaluation.positions() == 0) return Invalid("no sequences with known labels");
  if (judgement->from_text) CHAINTAG_TRY(judgement->from_text->Finish());
  tally.Report(options.log);
  return judgement;
}

}  // namespace chaintag
