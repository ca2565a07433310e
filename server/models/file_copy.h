#pragma once

#include <string>

#include "model/core/status.h"

namespace chaintag {

// A copy of a file in this process's memory, for libraries that take only a path.
class FileCopy {
 public:
  FileCopy();
  FileCopy(const FileCopy&) = delete;
  ~FileCopy();

  // For a new copy.
  absl::Status Read(const std::string& original);
  // The path stays, and has the other's content from now on.
  void Become(const FileCopy& other) const;
  std::string path() const;

 private:
  const int descriptor_;
};

}  // namespace chaintag
