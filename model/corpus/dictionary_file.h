// Gazetteers and word lists, as they are published.
#pragma once

#include <string>
#include <vector>

#include "model/core/phrases.h"

namespace chaintag {

// Its tag is the phrase's type.
struct DictionaryEntry : Phrase {
  double count = 0;
};

enum class DictionaryUse { kFeatures, kPhrases };

// A line is an entry and then perhaps a count, a tag and a weight, with tabs between them or, as
// jieba has it, spaces. It may also be CSV, MeCab's included, or a folder of that.
absl::StatusOr<std::vector<DictionaryEntry>> ReadDictionary(const std::string& path,
                                                            const std::string& encoding,
                                                            DictionaryUse use);

// The same, as phrases to tag with.
absl::StatusOr<Phrases> ReadPhrases(const std::string& path);

// Whether nearly every line has a count after its entry.
bool IsCounted(std::string_view lines);
// For a line that is not CSV.
DictionaryEntry ParseEntry(std::string_view line, bool is_counted);

}  // namespace chaintag
