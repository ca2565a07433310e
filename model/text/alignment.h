#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "model/core/tokenization.h"

namespace chaintag {

// The positions, known and then found, of the words that two tokenizations of a text share. This is
// the measure of the CoNLL 2018 shared task: words match if they have the same characters of the
// text, and those of multiword tokens that overlap if they are in a longest common subsequence.
std::vector<std::pair<size_t, size_t>> AlignWords(std::string_view text, const Tokenization& known,
                                                  const Tokenization& found);

}  // namespace chaintag
