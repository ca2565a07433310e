// The JSON that other tools write: Hugging Face's datasets, doccano, Prodigy, spaCy and Label
// Studio.
#pragma once

#include "model/corpus/json_reader.h"
#include "model/corpus/json_values.h"

namespace chaintag {

// From the flags, what a model remembers, and a file's first object.
absl::StatusOr<JsonKeys> FindKeys(JsonObject first, const DataOptions& options,
                                  const Purpose& purpose);

// Label Studio keeps it under `data`, by a name of the user's choice.
std::optional<std::string_view> FindNestedText(JsonObject object, std::string_view key);

// Whether a list's first entry is [start, end, type], or an object that says the same.
bool HoldsSpans(JsonValue json);

// An empty list means a text with no spans. Nothing means that the object does not say.
absl::StatusOr<std::optional<std::vector<WrittenSpan>>> ReadSpans(JsonObject object,
                                                                  std::string_view key,
                                                                  Arena& storage);

// Whether its tool says that it was rejected, passed over or never labelled.
bool IsUnusable(JsonObject object);

}  // namespace chaintag
