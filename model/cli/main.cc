// The flags of `chaintag`.
#include <csignal>

#include "model/cli/commands.h"
#include "model/commands/model_flags.h"
#include "model/console/console.h"
#include "model/core/limits.h"

namespace chaintag {
namespace {

// The model of a command that reads one, by flag or as its first word.
void AddModelToRead(CLI::App& app, std::string& path, bool by_position) {
  app.add_option(by_position ? "MODEL,-m,--model" : "-m,--model", path, "The .ctag file")
      ->required();
}

void AddTraining(CLI::App& app, TrainCommand& command) {
  AddTrainFlags(app, command);
  for (const char* name : {"DATA", "--model"}) app.get_option(name)->required();
}

int Main(int argc, char** argv) {
  // A full disk or a limit on file size is then an error that leaves no partial file behind.
  std::signal(SIGXFSZ, SIG_IGN);
  CLI::App app("Trains and runs linear-chain conditional random fields.", "chaintag");
  app.require_subcommand(1)->footer(
      "Example:\n  chaintag train train.conllu --model pos.ctag\n  echo 'Time flies.' | chaintag "
      "tag --model pos.ctag --format text");
  int exit_status = 0;
  const auto runs = [&exit_status](CLI::App& command_line, const auto& command) {
    command_line.callback([&] { exit_status = Finish(command.Run()); });
  };

  TrainCommand train;
  train.options.log = ConsoleLog();
  const auto run_training = [&] {
    exit_status = Finish(CheckTrainOptions(train.options), kExitWrongCall);
    if (exit_status == 0) exit_status = Finish(TrainOnConsole(train));
  };
  CLI::App& train_line = AddCommand(app, "train", "Train a model on labelled sequences",
                                    "chaintag train train.txt --dev dev.txt --model ner.ctag");
  AddTraining(train_line, train);
  AddPenaltyFlags(train_line, train.options);
  train_line.callback(run_training);

  TuneOptions grid{.l1s = {0, 0.03, 0.1, 0.3}, .l2s = {0.01, 0.1, 1}};
  CLI::App& tune_line =
      AddCommand(app, "tune", "Search for the best penalties, and train with them",
                 "chaintag tune train.txt --dev dev.txt --model ner.ctag");
  AddTraining(tune_line, train);
  const CLI::Option* l1s = tune_line.add_option("--l1", grid.l1s, "The values to try")
                               ->delimiter(',')
                               ->allow_extra_args(false)
                               ->check(Between(0, kMany))
                               ->capture_default_str();
  const CLI::Option* l2s = tune_line.add_option("--l2", grid.l2s, "The values to try")
                               ->delimiter(',')
                               ->allow_extra_args(false)
                               ->check(Between(0, kMany))
                               ->capture_default_str();
  tune_line.add_option("--folds", grid.folds, "For cross-validation, if there is no --dev")
      ->check(Between(2, 100))
      ->capture_default_str()
      ->excludes("--dev");
  tune_line.callback([&] {
    if (!FitsLikelihood(train.options.algorithm))
      throw CLI::ValidationError("--algorithm",
                                 "only lbfgs, newton and sgd have a penalty to tune");
    if (l1s->empty() && train.options.algorithm != Algorithm::kLbfgs) grid.l1s = {0};
    // The new data alone cannot show what a weaker pull would forget.
    if (l2s->empty() && !train.init.empty()) grid.l2s = {0.15, 0.5, 1.5};
    train.options.l1 = *std::max_element(grid.l1s.begin(), grid.l1s.end());
    train.options.l2 = *std::max_element(grid.l2s.begin(), grid.l2s.end());
    train.tune = grid;
    run_training();
  });

  TagCommand tag;
  CLI::App& tag_line = AddCommand(app, "tag", "Label sequences",
                                  "chaintag tag --model ner.ctag test.txt --confidence");
  AddModelToRead(tag_line, tag.model, false);
  AddThreadsFlag(tag_line, tag.threads);
  AddTagFlags(tag_line, tag.flags);
  runs(tag_line, tag);

  std::string model;
  bool as_json = false;
  EvalCommand eval;
  eval.options.log = ConsoleLog();
  std::string against;
  CLI::App& eval_line = AddCommand(app, "eval", "Compare a model's labels with known ones",
                                   "chaintag eval --model ner.ctag test.txt --mistakes");
  AddModelToRead(eval_line, model, false);
  eval_line.add_flag("--json", as_json, "Print JSON");
  eval_line.add_option(
      "--against", against,
      "Compare with this model; the exit status is 3 if ours is worse by more than chance");
  AddEvalFlags(eval_line, eval);
  eval_line.callback([&] {
    bool is_worse = false;
    exit_status = Finish(EvalOnConsole(eval, model, against, as_json, is_worse));
    if (exit_status == 0 && is_worse) exit_status = kExitWorse;
  });

  AuditCommand audit;
  audit.options.log = ConsoleLog();
  CLI::App& audit_line = AddCommand(app, "audit", "Find labels that are probably wrong",
                                    "chaintag audit train.txt --top 50");
  audit_line.add_flag("--json", as_json, "Print a line of JSON for each");
  AddAuditFlags(audit_line, audit);
  audit_line.callback([&] { exit_status = Finish(AuditOnConsole(audit, as_json)); });

  SuggestCommand suggest;
  suggest.log = ConsoleLog();
  CLI::App& suggest_line =
      AddCommand(app, "suggest", "Choose what to label next",
                 "chaintag suggest --model ner.ctag --format text posts.txt --output next.jsonl");
  AddModelToRead(suggest_line, model, false);
  AddSuggestFlags(suggest_line, suggest);
  suggest_line.callback([&] { exit_status = Finish(SuggestOnConsole(suggest, model)); });
  for (CLI::App* line : {&eval_line, &audit_line, &suggest_line})
    line->get_option("DATA")->required();

  ConvertCommand convert;
  convert.options.log = ConsoleLog();
  CLI::App& convert_line = AddCommand(app, "convert", "Write labelled files as training reads them",
                                      "chaintag convert export.json --output-format columns");
  convert_line.add_option("DATA", convert.options.data, "Labelled files; - is standard input")
      ->required();
  AddOutputFlag(convert_line, convert.output);
  convert_line
      .add_option_function<std::string>(
          "--output-format",
          [&convert](const std::string& name) { convert.format = FromName<Format>(name); },
          "By default, that of the --output's name, or jsonl on standard output")
      ->check(CLI::IsMember({"jsonl", "columns", "conllu"}));
  AddReadingFlags(convert_line, convert.options);
  runs(convert_line, convert);

  InspectCommand inspect;
  CLI::App& inspect_line =
      AddCommand(app, "inspect", "Show what a model expects and what it has learned",
                 "chaintag inspect --model ner.ctag --top 10");
  AddModelToRead(inspect_line, inspect.model, true);
  inspect_line.add_option("--top", inspect.top, "Features to show for each label")
      ->check(Between(0, kMany))
      ->capture_default_str();
  inspect_line.add_flag("--json", inspect.json, "Print JSON");
  inspect_line.add_flag("--template", inspect.template_only, "Print only its template")
      ->excludes("--json");
  runs(inspect_line, inspect);

  Preset preset = Preset::kWord;
  size_t columns = 1;
  CLI::App& preset_line = AddCommand(app, "preset", "Print a preset, as a template to edit",
                                     "chaintag preset word > my.template");
  AddEnum<Preset>(preset_line, "NAME", preset, "The preset")->required();
  preset_line.add_option("--columns", columns, "The data's columns, without the label")
      ->check(Between(1, kMaxColumns))
      ->capture_default_str();
  preset_line.callback(
      [&] { exit_status = Finish(WriteOutput("", PresetTemplate(preset, columns))); });

  ImportCommand import;
  import.options.log = ConsoleLog();
  CLI::App& import_line =
      AddCommand(app, "import", "Convert a CRFsuite, CRF++ or Wapiti model, or a JSON weight file",
                 "chaintag import usaddr.crfsuite --model address.ctag");
  import_line.add_option("FILE", import.source, "The other tool's model")->required();
  import_line.add_option("-m,--model", import.model, "The .ctag file to write")->required();
  AddImportFlags(import_line, import.options);
  runs(import_line, import);

  PhrasesCommand phrases;
  CLI::App& phrases_line = AddCommand(
      app, "store-phrases", "Copy a model, with a user dictionary in place of any that it has",
      "chaintag store-phrases words.txt --model seg.ctag --output seg2.ctag");
  phrases_line.add_option("FILE", phrases.phrases, "The phrases")->required();
  AddModelToRead(phrases_line, phrases.model, false);
  phrases_line
      .add_option("-o,--output", phrases.output, "The .ctag file to write, which may be the same")
      ->required();
  runs(phrases_line, phrases);

  ExportCommand exported;
  CLI::App& export_line =
      AddCommand(app, "export", "Write a model as JSON, or for CRFsuite",
                 "chaintag export --model ner.ctag --to json --output ner.json");
  AddModelToRead(export_line, exported.model, true);
  export_line.add_option("--to", exported.format, "The format")
      ->required()
      ->check(CLI::IsMember({"json", "crfsuite"}));
  export_line.add_option("OUTPUT,-o,--output", exported.output, "By default, standard output");
  export_line.add_flag("--without-template", exported.without_template,
                       "For CRFsuite: leave expanding the template to the caller");
  runs(export_line, exported);

  return RunProgram(app, argc, argv, [&] { return exit_status; });
}

}  // namespace
}  // namespace chaintag

int main(int argc, char** argv) { return chaintag::Main(argc, argv); }
