// libFuzzer's entry. The environment's CHAINTAG_FUZZ names the target.
#include <functional>
#include <map>

#include "tests/fuzz/targets.h"

namespace chaintag {
namespace {

std::function<void(std::string_view)> TargetNamed(std::string_view name) {
  if (const std::optional<Format> format = FromName<Format>(name))
    return [format](std::string_view bytes) { FuzzData(*format, bytes); };
  // The importers differ only in their seeds, since they are chosen by content.
  if (name.starts_with("import-")) return FuzzImport;
  return std::map<std::string_view, void (*)(std::string_view)>{
      {"model", FuzzModelFile},
      {"template", FuzzTemplate},
      {"wapiti-patterns", FuzzWapitiPatterns},
      {"json-request", FuzzJsonRequest},
      {"proto-request", FuzzProtoRequest}}
      .at(name);
}

}  // namespace
}  // namespace chaintag

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto kTarget = chaintag::TargetNamed(std::getenv("CHAINTAG_FUZZ"));
  kTarget({reinterpret_cast<const char*>(data), size});
  return 0;
}
