// Flags that several commands or programs share.
#pragma once

#include <CLI/CLI.hpp>

#include <functional>

#include "model/console/tag_files.h"

namespace chaintag {

// `target` is an Enum or an optional one.
template <class Enum, class Target>
CLI::Option* AddEnum(CLI::App& app, const std::string& flag, Target& target,
                     const std::string& help) {
  const auto& names = EnumNames<Enum>::kNames;
  return app
      .add_option_function<std::string>(
          flag,
          [&target](const std::string& name) { target = FromName<Enum>(name).value_or(Enum()); },
          help)
      ->check(CLI::IsMember(std::vector<std::string>(names.begin(), names.end())));
}

// Accepts a number from `least` to `most`, and never NaN.
CLI::Validator Between(double least, double most);

void AddDataFlags(CLI::App& app, DataOptions& options);
// Reads the file as the flags are parsed.
void AddPhraseFlags(CLI::App& app, Options& options, std::string& file);
void AddOptionFlags(CLI::App& app, TagFlags& flags);
// Leaves `output` empty for standard output.
void AddOutputFlag(CLI::App& app, std::string& output);
void AddTagFlags(CLI::App& app, TagFlags& flags);
// Sets `threads` to its default, the cores available.
void AddThreadsFlag(CLI::App& app, size_t& threads);
// LABEL=AMOUNT, or "none" for no entry.
void AddBiasFlag(CLI::App& app, const std::string& help, const std::function<void(LabelBias)>& set);

CLI::App& AddCommand(CLI::App& app, const std::string& name, const std::string& summary,
                     const std::string& example);

// Parses the flags and calls `run`. Returns the exit status.
int RunProgram(CLI::App& app, int argc, char** argv, const std::function<int()>& run);

}  // namespace chaintag
