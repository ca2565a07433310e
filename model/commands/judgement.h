// Tags labelled data, and keeps what there is to say of the answers.
#pragma once

#include "model/corpus/data_options.h"
#include "model/eval/in_context.h"
#include "model/eval/text_evaluation.h"

namespace chaintag {

struct Mistake {
  std::shared_ptr<const std::string> file;
  size_t line;
  size_t sequence;  // Counted from 0, through all the files.
  size_t position;
  // Its first byte, where models may split a text differently; otherwise its position.
  size_t place;
  InContext context;
  std::string known;
  std::string predicted;
  float confidence;
};

struct JudgeOptions {
  std::vector<std::string> data;
  std::span<const Sequence> sequences;  // In memory, after the files.
  DataOptions reading;
  Options tagging;
  bool keeps_details = false;
  size_t threads = 1;
  Log log;
};

struct Judgement {
  Evaluation evaluation;
  std::optional<TextEvaluation> from_text = {};
  // The details, in the order of the data.
  std::vector<Evaluation::Outcome> outcomes = {};
  std::vector<Mistake> mistakes = {};
};

absl::StatusOr<std::unique_ptr<Judgement>> JudgeModel(
    const std::shared_ptr<const CompiledModel>& model, const JudgeOptions& options);

}  // namespace chaintag
