#pragma once

#include "model/core/sequence.h"

namespace chaintag {

// Most of a text is ASCII words and marks, which need no search for their boundaries. Appends the
// tokens that ICU would find from `index` on, which is the start of the text or follows white
// space. Returns where it stopped: the end, or the start of what it leaves to ICU; or anywhere that
// follows a space, once there are more than `limit`.
size_t TakeAsciiWords(std::string_view text, size_t index, Column& tokens, size_t limit);

// The same for the chunks between spaces. It leaves what may hold another kind of white space.
size_t TakeChunks(std::string_view text, size_t index, Column& tokens, size_t limit);

// The first byte from `index` on that is neither an ASCII letter nor a space, or the text's size.
size_t SkipLettersAndSpaces(std::string_view text, size_t index);

}  // namespace chaintag
