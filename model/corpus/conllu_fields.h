#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/core/status.h"
#include "model/corpus/syntax.h"

namespace chaintag {

enum ConlluField { kId, kForm, kLemma, kUpos, kXpos, kFeats, kHead, kDeprel, kDeps, kMisc };
inline constexpr size_t kConlluFieldCount = kMisc + 1;

// What joins several fields into one label. No tag may hold it.
inline constexpr char kBetweenFields = ' ';

// The names in CoNLL-U Plus's first line. None if the text starts otherwise.
std::vector<std::string> GlobalColumns(std::string_view text);
// Those of CoNLL-U itself.
const std::vector<std::string>& ConlluColumns();

// The fields that hold the label: those that `label_column` names, or else the model's, or UPOS.
absl::StatusOr<std::vector<size_t>> LabelFields(
    const std::string& label_column, const Purpose& purpose,
    std::span<const std::string> columns = ConlluColumns());

// Puts each part of a label in the cell of its field.
void SpreadLabel(std::string_view label, std::span<const size_t> fields,
                 std::span<std::string_view> cells);

}  // namespace chaintag
