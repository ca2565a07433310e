#pragma once

#include "model/corpus/conllu_writer.h"
#include "model/corpus/data_options.h"

namespace chaintag {

// Writes labelled sequences so that they read back the same: as JSONL, columns or CoNLL-U.
class LabelledWriter {
 public:
  LabelledWriter(Format format, DataOptions options, std::vector<size_t> label_fields)
      : format_(format), options_(std::move(options)), conllu_(std::move(label_fields)) {}

  // `words` says where the tokens lie in `text`, if they came from one. It fails if the format
  // cannot hold the sequence.
  absl::Status Append(const Sequence& sequence, std::string_view text, const Tokenization* words,
                      std::string& out);

 private:
  absl::StatusOr<std::vector<std::string>> LabelCells(const Sequence& sequence) const;

  const Format format_;
  const DataOptions options_;
  ConlluWriter conllu_;
  size_t written_ = 0;
};

}  // namespace chaintag
