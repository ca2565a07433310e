#include "model/commands/suggest_command.h"

#include <atomic>
#include <cmath>
#include <deque>

#include "model/commands/outputs.h"
#include "model/console/output_guards.h"
#include "model/corpus/format_choice.h"
#include "model/eval/near_copies.h"
#include "model/features/tokenizer.h"
#include "model/tagger/tagger.h"

namespace chaintag {
namespace {

struct Candidate {
  double log_probability;
  DistinctTexts::Signature signature;
  Json task;
};

// Each counts offsets in its own unit: doccano as its pages do, and Label Studio in code points.
Json TaskFor(AnnotationTool tool, std::string_view text, const Result& result,
             const LabelSet& labels, const Json& origin) {
  std::vector<Span> spans = result.spans;
  for (uint32_t position = 0; labels.scheme() == Scheme::kNone && position < result.labels.size();
       ++position) {
    // The words of one token cannot each have a span.
    const bool is_apart =
        position == 0 || result.tokens[position - 1].end <= result.tokens[position].start;
    if (is_apart && labels[result.labels[position]] != "O")
      spans.push_back({position, position + 1, result.confidence[position]});
  }
  Json guesses = Json::array();
  for (const Span& span : spans) {
    const Label label = result.labels[span.start];
    const std::string_view type = labels.scheme() == Scheme::kNone ? labels[label]
                                  : labels.TypeOf(label).empty()   ? "word"
                                                                   : labels.TypeOf(label);
    const TextRange range = RangeOf(span, result);
    if (tool == AnnotationTool::kDoccano) {
      guesses.push_back(
          {result.utf16_offsets[span.start].start, result.utf16_offsets[span.end - 1].end, type});
    } else {
      guesses.push_back({{"id", fmt::to_string(guesses.size())},
                         {"from_name", "label"},
                         {"to_name", "text"},
                         {"type", "labels"},
                         {"score", span.confidence},
                         {"value",
                          {{"start", range.start},
                           {"end", range.end},
                           {"text", Slice(text, range)},
                           {"labels", Json::array({type})}}}});
    }
  }
  Json data{{"text", text}};
  data.update(origin);
  const double probability = std::exp(result.log_probability.value_or(0));
  if (tool == AnnotationTool::kLabelStudio)
    return {{"data", data},
            {"predictions",
             Json::array(
                 {{{"model_version", "chaintag"}, {"score", probability}, {"result", guesses}}})}};
  data.update({{"label", guesses}, {"probability", probability}});
  return data;
}

// One thread's part.
class Scout {
 public:
  Scout(const std::shared_ptr<const CompiledModel>& model, AnnotationTool tool)
      : model_(model->info()), tagger_(model), tool_(tool) {}

  // It passes over a sequence that is at least as likely as `bar`.
  absl::Status Consider(const Record& record, const std::string& file, double bar) {
    if (!record.is_sequence) return absl::OkStatus();
    CHAINTAG_TRY(At(file, record.line, record.status));
    const Sequence& sequence = record.sequence;
    tagger_.Tag(sequence, {.utf16_offsets = true, .confidence = true}, result_);
    CHAINTAG_TRY(At(file, record.line, result_.status));
    if (result_.labels.empty() || result_.log_probability >= bar) return absl::OkStatus();
    std::string text(sequence.text.value_or(""));
    if (!sequence.text) GiveText(sequence.columns[0], text);
    Column words;
    for (const TextRange& token : result_.tokens) words.push_back(Slice(text, token));
    found_.push_back({result_.log_probability.value_or(0), DistinctTexts::SignatureOf(words),
                      TaskFor(tool_, text, result_, model_.labels,
                              {{"file", EscapeBytes(file)}, {"line", record.line}})});
    return absl::OkStatus();
  }

  std::vector<Candidate> Take() { return std::exchange(found_, {}); }

 private:
  void GiveText(const Column& tokens, std::string& text) {
    uint32_t code_points = 0;
    for (const std::string_view token : tokens) {
      if (!text.empty() && model_.input.tokenizer != Tokenizer::kCharacters) {
        text += ' ';
        ++code_points;
      }
      const auto start = static_cast<uint32_t>(text.size());
      const uint32_t first = std::exchange(code_points, code_points + CountCodePoints(token));
      result_.tokens.push_back(
          {first, code_points, start, static_cast<uint32_t>((text += token).size())});
    }
    LocateInUtf16(text, result_.tokens, result_.utf16_offsets);
  }

  const ModelInfo& model_;
  Tagger tagger_;
  const AnnotationTool tool_;
  Result result_;
  std::vector<Candidate> found_;
};

// Keeps the least likely that are no near copies of less likely ones.
void Thin(size_t count, std::vector<Candidate>& pool) {
  std::ranges::stable_sort(pool, {}, &Candidate::log_probability);
  DistinctTexts taken;
  std::vector<size_t> kept;
  for (size_t index = 0; index < pool.size() && kept.size() < count; ++index) {
    if (taken.Offer(pool[index].signature)) kept.push_back(index);
  }
  for (size_t index = 0; index < kept.size(); ++index) std::swap(pool[index], pool[kept[index]]);
  pool.resize(kept.size());
}

}  // namespace

absl::StatusOr<Json> SuggestCommand::Run(const std::shared_ptr<const CompiledModel>& model) const {
  if (model->info().input.columns == 0)
    return Invalid("an annotation tool needs text, but the model expects {}",
                   model->info().input.Describe());
  CHAINTAG_TRY(CheckNotAnInput(output, data));
  if (const Format named = FormatOfPath(output).value_or(Format::kJsonl); named != Format::kJsonl)
    return Invalid("{}: it is named as {}, but suggest writes JSON", output, NameOf(named));
  const AnnotationTool chosen = tool.value_or(
      output.ends_with(".json") ? AnnotationTool::kLabelStudio : AnnotationTool::kDoccano);
  std::deque<Scout> scouts;
  for (size_t thread = 0; thread < threads; ++thread) scouts.emplace_back(model, chosen);
  // Some are kept in reserve, since a later text may turn out to be a copy of two.
  const size_t reserve = 2 * count;
  std::vector<Candidate> pool;
  std::atomic<double> bar = INFINITY;
  const auto gather = [&](size_t thread) {
    // A thread may have seen an older bar, and the result must not depend on that.
    for (Candidate& each : scouts[thread].Take()) {
      if (each.log_probability < bar) pool.push_back(std::move(each));
    }
    if (pool.size() < 2 * reserve) return absl::OkStatus();
    Thin(reserve, pool);
    if (pool.size() == reserve) bar = pool.back().log_probability;
    return absl::OkStatus();
  };
  for (const std::string& path : data) {
    CHAINTAG_ASSIGN(
        DataFile file,
        DataFile::Open(path, reading, {.model = &model->info(), .needs_labels = false}));
    const auto look = [&](size_t thread, Block& block) {
      Record record;
      for (Cursor cursor = block.Start(); !cursor.AtEnd();) {
        CHAINTAG_TRY(file.Parse(cursor, record));
        CHAINTAG_TRY(scouts[thread].Consider(record, file.name(), bar));
      }
      return absl::OkStatus();
    };
    CHAINTAG_TRY(file.ForEachBlock(threads, look, gather));
  }
  for (Record record; const Sequence& sequence : sequences) {
    CHAINTAG_TRY(MakeRecord(sequence, record.line + 1, record));
    CHAINTAG_TRY(scouts[0].Consider(record, "sequences", bar));
    CHAINTAG_TRY(gather(0));
  }
  Thin(count, pool);

  Json tasks = Json::array();
  std::string lines;
  for (Candidate& each : pool) {
    lines += each.task.dump() + '\n';
    tasks.push_back(std::move(each.task));
  }
  log.Info("{} to label, for {}", Counted(tasks.size(), "text"), NameOf(chosen));
  if (!output.empty())
    CHAINTAG_TRY(
        WriteOutput(output, chosen == AnnotationTool::kDoccano ? lines : tasks.dump(1) + '\n'));
  return tasks;
}

}  // namespace chaintag
