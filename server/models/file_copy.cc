#include "server/models/file_copy.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model/core/file.h"

namespace chaintag {

FileCopy::FileCopy() : descriptor_(memfd_create("copy", MFD_CLOEXEC)) {}

FileCopy::~FileCopy() { close(descriptor_); }

absl::Status FileCopy::Read(const std::string& original) {
  CHAINTAG_ASSIGN(const std::string text, ReadBytes(original));
  if (write(descriptor_, text.data(), text.size()) == std::ssize(text)) return absl::OkStatus();
  return absl::ResourceExhaustedError(original + ": there is no room for a copy of it");
}

void FileCopy::Become(const FileCopy& other) const {
  dup3(other.descriptor_, descriptor_, O_CLOEXEC);
}

std::string FileCopy::path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

}  // namespace chaintag
