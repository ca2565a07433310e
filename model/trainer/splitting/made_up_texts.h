#pragma once

#include <span>
#include <vector>

#include "model/text/worded_text.h"

namespace chaintag {

// Examples of what users will type but small data may lack: its own words by themselves, and beside
// each common mark that it never shows there. Such a mark is a word, and a number is one too.
std::vector<WordedText> MakeUpTexts(std::span<const WordedText> texts);

}  // namespace chaintag
