#include <sys/mman.h>
#include <unistd.h>

#include <cmath>

#include "model/core/text.h"
#include "model/corpus/conllu_fields.h"
#include "model/corpus/conllu_writer.h"
#include "model/corpus/json_writer.h"
#include "model/tagger/tagger.h"
#include "tests/fuzz/targets.h"

namespace chaintag {

void Require(bool promise, std::string_view what) {
  if (promise) return;
  fmt::print(stderr, "broken promise: {}\n", what);
  std::abort();
}

std::string FileOf(std::string_view bytes, size_t slot) {
  static const std::array kFiles{memfd_create("fuzz", 0), memfd_create("fuzz", 0)};
  Require(ftruncate(kFiles[slot], 0) == 0 &&
              pwrite(kFiles[slot], bytes.data(), bytes.size(), 0) == std::ssize(bytes),
          "a file is written");
  return fmt::format("/dev/fd/{}", kFiles[slot]);
}

void Exercise(const std::shared_ptr<const CompiledModel>& model) {
  const Column tokens{"Ada", "1", "visited", "北京", "2.5"};
  const ModelInfo& info = model->info();
  Record record;
  Sequence& sequence = record.sequence;
  sequence.columns.assign(info.input.columns, tokens);
  for (size_t position = 0; info.input.named_features && position < tokens.size(); ++position)
    sequence.features.AddListOf({tokens[position], 2});
  sequence.dimension = info.input.dimension;
  sequence.vectors.assign(tokens.size() * sequence.dimension, 1);
  const Options options{.confidence = true,
                        .marginals = true,
                        .edge_marginals = info.labels.size() < 100,
                        .explain = true,
                        .coverage = true,
                        .nbest = 3};
  Result result;
  Tagger(model).Tag(sequence, options, result);
  for (size_t position = 0; position < result.marginals.size(); ++position) {
    double sum = 0;
    for (const LabelProbability& marginal : result.marginals[position]) sum += marginal.probability;
    Require(std::abs(sum - 1) < 1e-3, "marginals sum to 1");
  }
  std::string json;
  JsonWriter(info).Append(record, options, result, json);
  Require(IsUtf8(json), "JSON is UTF-8");

  record.Clear();
  sequence.text = "Ada didn't (del) pay 10 000.\n\n北京 e\u0301 ab, 🙂 ab";
  const Options for_text{.utf16_offsets = true, .sentences = info.input.splits_sentences};
  Tagger(model).Tag(sequence, for_text, result);
  JsonWriter(info).Append(record, for_text, result, json);
  ConlluWriter({kUpos}).Append(record, result, info, json);
  Require(IsUtf8(json), "the words of raw text are UTF-8");
}

}  // namespace chaintag
