#pragma once

#include <string>

#include "model/core/names.h"

namespace chaintag {

enum class Preset { kWord, kChar };

template <>
struct EnumNames<Preset> {
  static constexpr std::array kNames{"word", "char"};
};

// The preset as an ordinary template, for data of `columns` input columns.
std::string PresetTemplate(Preset preset, size_t columns);

enum class Knowledge {
  kWordDictionary,
  kCharacterDictionary,
  kCharacterPairs,
  kWordVectors,
  kWordClasses
};

// The lines that a template gains with it. `list` names a dictionary, or the list of classes.
std::string PresetLinesFor(Knowledge knowledge, std::string_view list = "");

}  // namespace chaintag
