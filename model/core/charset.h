#pragma once

#include <unicode/ucnv.h>

#include <array>
#include <memory>
#include <string>

#include "model/core/status.h"

namespace chaintag {

// Converts a stream of bytes from one encoding to another, by ICU. Scratch space for one thread.
class Transcoder {
 public:
  static absl::StatusOr<std::unique_ptr<Transcoder>> Create(const std::string& from,
                                                            const std::string& to);

  // From now on, bytes that do not decode become U+FFFD.
  void ReplaceFaults();

  // Appends to `out`. Returns false at the first character that cannot be converted, having
  // appended what came before it. After that, or after the `last` bytes, a new stream begins.
  bool Convert(std::string_view bytes, bool last, std::string& out);

 private:
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_read_ = pivot_.data();
  UChar* pivot_write_ = pivot_.data();
  bool fresh_ = true;
};

}  // namespace chaintag
