#include "server/admission/job_size.h"

#include "model/tagger/text_splitter.h"

namespace chaintag {
namespace {

// Text comes back in the tokens, and again in the spans or the sentences.
constexpr size_t kCopiesOfText = 2;

size_t ReplySize(size_t answers, size_t tokens, size_t text_bytes, const ReplyFormat& format,
                 const ServedModel& model) {
  return answers * (format.per_answer + model.mean_label_bytes()) + tokens * format.per_token +
         kCopiesOfText * text_bytes;
}

}  // namespace

JobSize JobSize::Of(const Job& job, size_t sequences, const ServedModel& model,
                    const Options& options) {
  const ModelInfo& info = model.info();
  const Limits& limits = model.limits();
  const size_t answers_each = CountAnswers(options, info.labels.size(), 1);
  // A longer sequence is refused before it costs much.
  const size_t most_positions =
      std::min({limits.positions, limits.answers / answers_each,
                options.sentences ? limits.positions : limits.lattice_cells / info.labels.size()});
  const bool takes_text = info.input.tokenizer != Tokenizer::kNone;
  // Time goes by the likely number of positions, and memory by one that is seldom passed.
  size_t likely_total = 0;
  size_t likely_longest = 0;
  SequenceSize total;
  SequenceSize largest;
  for (size_t index = 0; index < sequences; ++index) {
    const SequenceSize size = job.SizeOf(index, model);
    const size_t likely = std::min(size.positions, most_positions);
    const size_t most = std::min(std::max(likely, takes_text ? size.bytes / 2 : 0), most_positions);
    likely_total += likely;
    likely_longest = std::max(likely_longest, likely);
    total = {total.positions + most, total.bytes + size.bytes};
    largest = {std::max(largest.positions, most), std::max(largest.bytes, size.bytes),
               std::max(largest.features, size.features)};
  }
  const size_t together = HasSmallResults(options, info.labels.size()) ? 2 * kPlacesInBatch : 0;
  largest.positions = std::max(largest.positions, std::min(total.positions, together));
  const double each = model.cost().NanosecondsPerPosition(options);
  const size_t splitting =
      takes_text ? TextSplitter::ScratchBytes(info.input.tokenizer, largest.bytes, limits.positions)
                 : 0;
  // An edge has two labels.
  const size_t answers = total.positions * answers_each * (options.edge_marginals ? 2 : 1);
  return {.nanoseconds = kNanosecondsPerSequence * static_cast<double>(sequences) +
                         each * static_cast<double>(likely_total),
          .longest_nanoseconds = each * static_cast<double>(likely_longest),
          .scratch_bytes = model.cost().ScratchBytes(options, largest) + splitting,
          .reply_bytes = ReplySize(answers, takes_text ? total.positions : 0,
                                   takes_text ? total.bytes : 0, job.reply_format(), model),
          .positions_in_batch = together};
}

size_t EncodedSize(const Result& result, size_t text_bytes, const ReplyFormat& format,
                   const ServedModel& model) {
  // Each is as large as this many labels with their probabilities.
  constexpr size_t kInSpan = 5;
  constexpr size_t kInExplanation = 40;
  // The labels of paths have no probabilities.
  const size_t answers = result.labels.size() * (2 + result.nbest.size()) / 2 +
                         result.marginals.items.size() + 2 * result.edge_marginals.items.size() +
                         kInSpan * (result.spans.size() + result.sentences.size()) +
                         kInExplanation * result.explanations.size();
  return ReplySize(answers, result.tokens.size(), text_bytes, format, model);
}

}  // namespace chaintag
