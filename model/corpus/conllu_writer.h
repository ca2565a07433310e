#pragma once

#include <string>
#include <vector>

#include "model/core/model_info.h"
#include "model/corpus/record.h"

namespace chaintag {

// Writes results as CoNLL-U, whatever form their input had. Scratch space for one thread.
class ConlluWriter {
 public:
  explicit ConlluWriter(std::vector<size_t> label_fields)
      : label_fields_(std::move(label_fields)) {}

  // The record has text or tokens. One with no words is left out, and one that failed is a comment.
  void Append(const Record& record, const Result& result, const ModelInfo& model, std::string& out);

 private:
  void AppendSentence(Span sentence, std::string& out);
  void AppendWord(Span word, size_t id, bool is_whole_token, std::string& out);
  // Whether the next token follows these positions at once.
  bool Touches(Span span) const;

  std::vector<size_t> label_fields_;
  const Result* result_ = nullptr;
  const ModelInfo* model_ = nullptr;
  std::string_view text_;
  const Tokenization* words_ = nullptr;
  size_t next_multiword_ = 0;

  // For tokens, which are given a text.
  std::string joined_text_;
  Tokenization joined_words_;
  std::string misc_;
};

}  // namespace chaintag
