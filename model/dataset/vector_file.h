#pragma once

#include "model/core/thread_team.h"
#include "model/features/word_vectors.h"

namespace chaintag {

// Reads the text form of word2vec, GloVe or fastText, and reduces it.
absl::StatusOr<WordVectors> ReadWordVectors(const std::string& path, const Log& log,
                                            ThreadTeam& team);

}  // namespace chaintag
