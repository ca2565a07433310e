#include "model/corpus/record.h"

namespace chaintag {

absl::Status MakeRecord(const Sequence& sequence, size_t number, Record& record) {
  record.Clear();
  record.is_sequence = true;
  record.sequence = sequence.View();
  record.line = number;
  if (!sequence.spans) return absl::OkStatus();
  if (!sequence.text) return Invalid("spans need text");
  CHAINTAG_ASSIGN(record.spans,
                  PlaceSpans(*sequence.text, *sequence.spans, {Placing::kSurelyCodePoints}));
  return absl::OkStatus();
}

}  // namespace chaintag
