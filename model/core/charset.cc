#include "model/core/charset.h"

namespace chaintag {

absl::StatusOr<std::unique_ptr<Transcoder>> Transcoder::Create(const std::string& from,
                                                               const std::string& to) {
  auto transcoder = std::make_unique<Transcoder>();
  for (const auto& [name, converter] :
       {std::pair{&from, &transcoder->from_}, std::pair{&to, &transcoder->to_}}) {
    UErrorCode error = U_ZERO_ERROR;
    converter->adoptInstead(ucnv_open(name->c_str(), &error));
    ucnv_setToUCallBack(converter->getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                        &error);
    ucnv_setFromUCallBack(converter->getAlias(), UCNV_FROM_U_CALLBACK_STOP, nullptr, nullptr,
                          nullptr, &error);
    if (U_FAILURE(error) != 0) {
      return Invalid("no encoding is called {}; try one such as latin1, gbk or euc-jp",
                     Quoted(*name));
    }
  }
  // As iconv does. Without them, Japanese encodings lack the wave dash and the minus sign.
  ucnv_setFallback(transcoder->to_.getAlias(), 1);
  return transcoder;
}

void Transcoder::ReplaceFaults() {
  UErrorCode error = U_ZERO_ERROR;
  ucnv_setToUCallBack(from_.getAlias(), UCNV_TO_U_CALLBACK_SUBSTITUTE, nullptr, nullptr, nullptr,
                      &error);
}

bool Transcoder::Convert(std::string_view bytes, bool last, std::string& out) {
  const char* source = bytes.empty() ? "" : bytes.data();
  const char* const source_end = source + bytes.size();
  UErrorCode error = U_BUFFER_OVERFLOW_ERROR;
  while (error == U_BUFFER_OVERFLOW_ERROR) {
    error = U_ZERO_ERROR;
    const size_t used = out.size();
    out.resize(used + (source_end - source) + 64);
    char* target = &out[used];
    ucnv_convertEx(to_.getAlias(), from_.getAlias(), &target, out.data() + out.size(), &source,
                   source_end, pivot_.data(), &pivot_read_, &pivot_write_,
                   pivot_.data() + pivot_.size(), static_cast<UBool>(std::exchange(fresh_, false)),
                   static_cast<UBool>(last), &error);
    out.resize(target - out.data());
  }
  fresh_ = last || U_FAILURE(error) != 0;
  return U_SUCCESS(error) != 0;
}

}  // namespace chaintag
