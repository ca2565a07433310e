#pragma once

#include "model/tagger/text_splitter.h"
#include "model/text/worded_text.h"

namespace chaintag {

// A record of raw text and spans that owns its strings.
struct AnnotatedText {
  AnnotatedText(const Record& record, std::string file_name);

  std::string text;
  CharacterSpans labels;
  double weight;
  std::string file;
  size_t line;
  Arena types;
};

// Whether they are XML whose every word is an element, as usaddress writes it. A field is then a
// run of words with one label.
bool AreLabelledWords(std::span<const AnnotatedText> texts);

// Turns spans into labels, and counts those that could not be taken as they were written.
class SpanTally {
 public:
  // Overwrites `tokens`, and returns their text.
  absl::StatusOr<WordedText> Label(const AnnotatedText& annotated, TextSplitter& splitter,
                                   const Marking& marking, Sequence& tokens);
  // Adds the counts of texts that came later.
  void Add(const SpanTally& later);
  void Report(const Log& log) const;

 private:
  size_t spans_ = 0;
  size_t misfits_ = 0;
  std::string first_misfit_;
  size_t trimmed_ = 0;
  size_t overlapped_ = 0;
  size_t texts_in_utf16_ = 0;
};

}  // namespace chaintag
