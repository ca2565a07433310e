#pragma once

#include <string>
#include <vector>

#include "model/store/container.h"
#include "model/store/model.h"

namespace chaintag {

// Reads the file into memory and validates all of it. Errors name the file.
absl::StatusOr<Model> ReadModel(const std::string& path);
absl::StatusOr<Model> ModelFrom(const Container& container);

// Writes and commits. The same model always gives the same bytes.
absl::Status WriteModel(const Model& model, AtomicFile& file,
                        const std::vector<Section>& further = {});
absl::Status SaveModel(const Model& model, const std::string& path);
// The size of that file, but for its table and its padding.
size_t StoredSize(const Model& model);

// The checksum as users see it.
inline std::string ChecksumText(const Model& model) {
  return fmt::format("{:016x}", model.checksum);
}

}  // namespace chaintag
