#include "model/core/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <random>

#include "model/core/limits.h"

namespace chaintag {

namespace fs = std::filesystem;

absl::StatusOr<File> File::OpenToRead(const std::string& path) {
  if (path == "-") return File(dup(STDIN_FILENO), "standard input");
  File file(open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
  if (file.descriptor_ < 0) return file.LastError("cannot open");
  return file;
}

File File::StandardOutput() { return {dup(STDOUT_FILENO), "standard output"}; }

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status File::LastError(std::string_view action) const {
  const int error = errno;
  return absl::ErrnoToStatus(error, fmt::format("{}: {}", name_, action));
}

absl::StatusOr<size_t> File::ReadSome(std::span<char> bytes) {
  const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor_, bytes.data(), bytes.size()));
  if (count < 0) return LastError("cannot read");
  return count;
}

absl::StatusOr<size_t> File::Read(std::span<char> bytes) {
  size_t total = 0;
  while (total < bytes.size()) {
    CHAINTAG_ASSIGN(const size_t count, ReadSome(bytes.subspan(total)));
    if (count == 0) break;
    total += count;
  }
  return total;
}

absl::StatusOr<size_t> File::Size() const {
  struct stat facts{};
  if (fstat(descriptor_, &facts) != 0) return LastError("cannot read");
  if (!S_ISREG(facts.st_mode)) return Invalid("{}: not a regular file", name_);
  return facts.st_size;
}

absl::Status File::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) return LastError("cannot write");
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadBytes(const std::string& path) {
  CHAINTAG_ASSIGN(File file, File::OpenToRead(path));
  std::array<char, 4096> piece;
  for (std::string bytes; bytes.size() <= kMaxWholeFileBytes;) {
    CHAINTAG_ASSIGN(const size_t count, file.ReadSome(piece));
    if (count == 0) return bytes;
    bytes.append(piece.data(), count);
  }
  return TooLargeAFile(path);
}

absl::StatusOr<AtomicFile> AtomicFile::Create(const std::string& path) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  // Renaming onto /dev/null or a pipe would replace it, and onto /dev/stdout the file behind it.
  const bool in_place = exists && (!S_ISREG(old.st_mode) || path.starts_with("/dev/std") ||
                                   path.starts_with("/dev/fd/") || path.starts_with("/proc/"));
  std::error_code no_such_file;
  const std::string target = exists ? fs::canonical(path, no_such_file).string() : path;
  const std::string temporary =
      in_place ? "" : fmt::format("{}.{:08x}.partial", target, std::random_device()());
  File file(in_place ? open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)
                     : open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666),
            path);
  if (file.descriptor_ < 0) return file.LastError("cannot write");
  // A private file stays private.
  if (exists && !in_place) fchmod(file.descriptor_, old.st_mode & ACCESSPERMS);
  return AtomicFile(std::move(file), temporary, target);
}

AtomicFile::AtomicFile(AtomicFile&& other) noexcept
    : file_(std::move(other.file_)),
      temporary_(std::exchange(other.temporary_, {})),
      target_(std::move(other.target_)) {}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status AtomicFile::HoldRoom(size_t bytes) {
  // A device or a pipe has no room to hold, but one that is full says so even to this.
  if (temporary_.empty())
    return write(file_.descriptor_, "", 0) == 0 ? absl::OkStatus()
                                                : file_.LastError("cannot write");
  unlink(std::exchange(temporary_, {}).c_str());
  const int error = posix_fallocate(file_.descriptor_, 0, static_cast<off_t>(bytes));
  if (error != ENOSPC && error != EDQUOT && error != EFBIG) return absl::OkStatus();
  return absl::ErrnoToStatus(error, fmt::format("{}: cannot write {} bytes", file_.name(), bytes));
}

absl::Status AtomicFile::Commit() {
  if (temporary_.empty()) return absl::OkStatus();
  if (fsync(file_.descriptor_) != 0 || rename(temporary_.c_str(), target_.c_str()) != 0) {
    return file_.LastError("cannot write");
  }
  temporary_.clear();
  // The new name survives a power cut only once its folder is synced too.
  const std::string folder = fs::absolute(target_).parent_path();
  const File entry(open(folder.c_str(), O_RDONLY | O_CLOEXEC), folder);
  fsync(entry.descriptor_);
  return absl::OkStatus();
}

}  // namespace chaintag
