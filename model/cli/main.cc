// The flags of `chaintag`.
#include <csignal>

#include "model/cli/commands.h"
#include "model/console/console.h"
#include "model/console/flags.h"
#include "model/core/limits.h"
#include "model/features/token_regex.h"

namespace chaintag {
namespace {

constexpr double kMany = 1e9;

// The model of a command that reads one, by flag or as its first word.
void AddModelToRead(CLI::App& app, std::string& path, bool by_position) {
  app.add_option(by_position ? "MODEL,-m,--model" : "-m,--model", path, "The .ctag file")
      ->required();
}

void AddSchemeFlag(CLI::App& app, const std::string& help,
                   const std::function<void(std::optional<Scheme>)>& set) {
  const auto& schemes = EnumNames<Scheme>::kNames;
  std::vector<std::string> names{"auto"};
  names.insert(names.end(), schemes.begin(), schemes.end());
  app.add_option_function<std::string>(
         "--scheme", [set](const std::string& name) { set(FromName<Scheme>(name)); }, help)
      ->transform(CLI::IsMember(names, CLI::ignore_case));
}

void AddTokenizerFlag(CLI::App& app, std::optional<NamedTokenizer>& tokenizer, bool can_learn,
                      const std::string& help) {
  const std::string names = std::string(can_learn ? "auto, learned, " : "") +
                            "characters, whitespace, words, regex:RE or none";
  const auto parse = [&tokenizer, can_learn, names](const std::string& value) {
    if (can_learn && value == "auto") return tokenizer.reset();
    std::string_view regex = value;
    const std::optional<Tokenizer> kind = FromName<Tokenizer>(TakeUntil(regex, ':'));
    if (!kind || (kind == Tokenizer::kLearned && !can_learn) ||
        (kind != Tokenizer::kRegex && !regex.empty()))
      throw CLI::ValidationError("--tokenizer", Quoted(value) + " is not " + names);
    tokenizer = {*kind, std::string(regex)};
    if (kind != Tokenizer::kRegex) return;
    if (const absl::Status status = TokenRegex::Compile(tokenizer->regex).status(); !status.ok())
      throw CLI::ValidationError("--tokenizer", MessageOf(status));
  };
  app.add_option_function<std::string>("--tokenizer", parse, help + ": " + names);
}

void AddPartialLabelFlags(CLI::App& app, DataOptions& reading) {
  app.add_option("--unknown-label", reading.unknown_label,
                 "The label that stands for an unknown one, such as ?")
      ->group("Reading data");
  app.add_option("--label-separator", reading.label_separator,
                 "What joins the labels that a position may have, such as |")
      ->group("Reading data");
}

void AddFeatureFlags(CLI::App& app, TrainOptions& options) {
  CLI::App& group = *app.add_option_group("Features and labels");
  CLI::Option* file = group.add_option("-t,--template", options.template_path,
                                       "A template file; by default, a preset");
  AddEnum<Dialect>(group, "--template-dialect", options.dialect,
                   "chaintag's, the default, extends CRF++'s")
      ->needs(file);
  AddEnum<Preset>(group, "--preset", options.preset, "By default, chosen from the data")
      ->excludes(file);
  AddTokenizerFlag(group, options.tokenizer, true, "How the model will split raw text");
  group.add_flag_function(
      "--sentences,!--no-sentences", [&options](int64_t count) { options.sentences = count > 0; },
      "Learn where sentences end; by default, if the sequences are sentences and no tokeniser is "
      "named");
  AddEnum<WeightSet>(group, "--weights", options.weights,
                     "Give a feature the labels it was seen with (the default), or all");
  group.add_option("--min-count", options.min_count, "Leave out features that occur fewer times")
      ->check(Between(1, kMany));
  group.add_flag_callback(
      "--no-start-stop", [&options] { options.start_stop = false; },
      "No weights for the first and the last label");
  AddSchemeFlag(group, "How labels mark spans; by default, auto",
                [&options](std::optional<Scheme> scheme) { options.scheme = scheme; });
  AddBiasFlag(group,
              "Store a bias for a label, or none; by default, O's is fitted if spans are rare",
              [&options](LabelBias bias) { options.bias = std::move(bias); });
}

void AddTrainFlags(CLI::App& app, TrainCommand& command) {
  TrainOptions& options = command.options;
  app.add_option("DATA", options.data, "Labelled files; - is standard input")->required();
  app.add_option("-m,--model", command.model, "The .ctag file to write")->required();
  app.add_option("--dev", options.dev, "A labelled file to score as training goes");
  app.add_option("--report", command.report, "Write the outcome to this file, as JSON");
  AddEnum<Algorithm>(app, "--algorithm", options.algorithm, "By default, lbfgs");
  app.add_option("--tolerance", options.tolerance,
                 "Stop when this share of the objective is left to gain; by default 0.0001, or "
                 "more for a preset")
      ->check(Between(0, 1));
  app.add_option("--max-iterations", options.max_iterations,
                 "By default 1000, or 30 for perceptron, pa and arow")
      ->check(Between(1, kMany));
  app.add_option("--patience", options.patience,
                 "Stop after this many checks on --dev with no gain")
      ->check(Between(1, kMany));
  app.add_option("--init", command.init, "Start from this model's features and weights");
  app.add_flag("--resume", command.resume, "Go on from MODEL.checkpoint, if there is one");
  app.add_option("--checkpoint-every", command.checkpoint_seconds, "Seconds between checkpoints")
      ->check(Between(0, kMany))
      ->capture_default_str();
  app.add_option("--max-memory", options.max_memory,
                 "Refuse a job that needs more, such as 8G; by default, all there is")
      ->transform(CLI::AsSizeValue(false).description("SIZE"));
  AddThreadsFlag(app, options.threads);
  AddDataFlags(app, options.reading);
  AddPartialLabelFlags(app, options.reading);
  AddFeatureFlags(app, options);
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
    if (exit_status == 0) exit_status = Finish(train.Run());
  };
  CLI::App& train_line = AddCommand(app, "train", "Train a model on labelled sequences",
                                    "chaintag train train.txt --dev dev.txt --model ner.ctag");
  AddTrainFlags(train_line, train);
  train_line
      .add_option("--l1", train.options.l1, "The penalty on |w|; by default 0, or the preset's")
      ->check(Between(0, kMany));
  train_line
      .add_option("--l2", train.options.l2,
                  "The penalty on w squared; by default 1, or the preset's")
      ->check(Between(0, kMany));
  train_line.callback(run_training);

  TuneOptions grid{.l1s = {0, 0.03, 0.1, 0.3}, .l2s = {0.01, 0.1, 1}};
  CLI::App& tune_line =
      AddCommand(app, "tune", "Search for the best penalties, and train with them",
                 "chaintag tune train.txt --dev dev.txt --model ner.ctag");
  AddTrainFlags(tune_line, train);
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

  EvalCommand eval;
  CLI::App& eval_line = AddCommand(app, "eval", "Compare a model's labels with known ones",
                                   "chaintag eval --model ner.ctag test.txt");
  AddModelToRead(eval_line, eval.model, false);
  eval_line.add_option("DATA", eval.data, "Labelled files; - is standard input")->required();
  eval_line.add_flag("--json", eval.json, "Print JSON");
  AddEnum<Decoding>(eval_line, "--decoding", eval.options.decoding, "By default, viterbi");
  AddBiasFlag(eval_line, "Add to a label's score at every position",
              [&eval](LabelBias bias) { eval.options.bias = std::move(bias); });
  AddThreadsFlag(eval_line, eval.threads);
  AddDataFlags(eval_line, eval.reading);
  AddPartialLabelFlags(eval_line, eval.reading);
  runs(eval_line, eval);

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
  import_line.add_option("--encoding", import.options.encoding,
                         "Of its labels and features, if not UTF-8");
  AddTokenizerFlag(import_line, import.options.tokenizer, false,
                   "Let a model of one column take raw text");
  AddSchemeFlag(import_line,
                "auto adds spans and changes no label; a named scheme is also enforced",
                [&import](std::optional<Scheme> scheme) {
                  import.options.scheme = scheme;
                  import.options.detect_scheme = !scheme;
                });
  runs(import_line, import);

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
