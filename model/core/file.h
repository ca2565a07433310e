#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/core/status.h"

namespace chaintag {

// An open file, closed with the object. Its errors begin with its name.
class File {
 public:
  // "-" is standard input.
  static absl::StatusOr<File> OpenToRead(const std::string& path);
  static File StandardOutput();

  File(File&& other) noexcept;
  ~File();

  const std::string& name() const { return name_; }

  // Waits only until some bytes are there, so that a pipe is answered line by line. 0 is the end.
  absl::StatusOr<size_t> ReadSome(std::span<char> bytes);
  // Reads less than `bytes` holds only at the end of the file.
  absl::StatusOr<size_t> Read(std::span<char> bytes);
  // Fails for what has no size, such as a pipe.
  absl::StatusOr<size_t> Size() const;
  absl::Status Write(std::string_view bytes);

 private:
  friend class AtomicFile;

  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  absl::Status LastError(std::string_view action) const;

  int descriptor_;
  std::string name_;
};

// All of a file or a pipe, as it stands.
absl::StatusOr<std::string> ReadBytes(const std::string& path);

// A file that appears whole or not at all: it is written under a temporary name, synced and
// renamed. Without Commit, whatever is at the path stays as it was.
class AtomicFile {
 public:
  static absl::StatusOr<AtomicFile> Create(const std::string& path);

  AtomicFile(AtomicFile&& other) noexcept;
  ~AtomicFile();

  absl::Status Write(std::string_view bytes) { return file_.Write(bytes); }
  absl::Status Commit();
  // In place of writing it: holds that much of the disk until the object is destroyed, or the
  // process killed.
  absl::Status HoldRoom(size_t bytes);
  const std::string& temporary_path() const { return temporary_; }

 private:
  AtomicFile(File file, std::string temporary, std::string target)
      : file_(std::move(file)), temporary_(std::move(temporary)), target_(std::move(target)) {}

  File file_;
  std::string temporary_;  // Empty once committed, and for a device or a pipe.
  std::string target_;
};

}  // namespace chaintag
