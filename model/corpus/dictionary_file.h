// Gazetteers and word lists, as they are published.
#pragma once

#include <string>
#include <vector>

#include "model/core/phrases.h"

namespace chaintag {

// A line is an entry and then perhaps a count, a tag and a weight, with tabs between them or, as
// jieba has it, spaces. It may also be CSV, MeCab's included, or a folder of that. Counts are left
// out, and a tag is the phrase's type.
absl::StatusOr<std::vector<Phrase>> ReadDictionary(const std::string& path,
                                                   const std::string& encoding = "UTF-8");

// The same, as phrases to tag with.
absl::StatusOr<Phrases> ReadPhrases(const std::string& path);

// Whether nearly every line has a count after its entry.
bool IsCounted(std::string_view lines);
// The entry, tag and weight of a line that is not CSV.
Phrase ParseEntry(std::string_view line, bool is_counted);

}  // namespace chaintag
