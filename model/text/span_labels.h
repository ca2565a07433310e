#pragma once

#include <span>

#include "model/core/label_set.h"
#include "model/text/worded_text.h"

namespace chaintag {

// The spans with an end at which no word has one.
std::vector<CharacterSpan> FindMisfits(const Tokenization& words,
                                       std::span<const CharacterSpan> spans);

// Cuts the text's words where a span ends inside one, so that no span is dropped or stretched.
// Overwrites `sequence` with those words and their labels, which with no scheme are the spans'
// types.
void LabelSpans(std::span<const CharacterSpan> spans, const Marking& marking, WordedText& text,
                Sequence& sequence);

}  // namespace chaintag
