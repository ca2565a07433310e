#pragma once

#include <span>

#include "model/text/chunk_rules.h"
#include "model/text/worded_text.h"

namespace chaintag {

// The rules that settle what the texts nearly always split alike, and leave the rest open.
ChunkRuleLists LearnChunkRules(std::span<const WordedText> texts);

}  // namespace chaintag
