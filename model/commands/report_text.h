// What the reports of `eval` and `audit` have in common.
#pragma once

#include "model/store/info_json.h"

namespace chaintag {

// "file:line: in the [token] of", on one line, from a mistake or a suspect.
std::string PlaceAndContext(const Json& item);

// What a comparison found, as a sentence.
std::string VerdictOf(const Json& against);

}  // namespace chaintag
