#include "model/commands/model_flags.h"

#include "model/core/text.h"
#include "model/features/token_regex.h"

namespace chaintag {
namespace {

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

CLI::App& AddFeatureFlags(CLI::App& app, TrainOptions& options) {
  CLI::App& group = *app.add_option_group("Features and labels");
  CLI::Option* file = group.add_option("-t,--template", options.template_path,
                                       "A template file; by default, a preset");
  AddEnum<Dialect>(group, "--template-dialect", options.dialect,
                   "chaintag's, the default, extends CRF++'s")
      ->needs(file);
  AddEnum<Preset>(group, "--preset", options.preset, "By default, chosen from the data")
      ->excludes(file);
  group
      .add_option("--dictionary", options.dictionaries,
                  "A gazetteer or word list, or MeCab's CSV or a folder of that; may be repeated")
      ->allow_extra_args(false);
  group.add_option("--dictionary-encoding", options.dictionary_encoding, "By default, UTF-8");
  group.add_option("--word-vectors", options.word_vectors,
                   "A text file of word2vec, GloVe or fastText");
  group
      .add_option("--unlabelled", options.unlabelled,
                  "Raw text, from which to learn which words are alike; may be repeated")
      ->allow_extra_args(false);
  AddTokenizerFlag(group, options.tokenizer, true, "How the model will split raw text");
  AddEnum<WeightSet>(group, "--weights", options.weights,
                     "Give a feature the labels it was seen with (the default), or all");
  AddEnum<WeightSet>(group, "--transitions", options.transitions,
                     "Train a transition for all pairs of labels (the default), or for those seen");
  group
      .add_option("--min-freq", options.min_freq,
                  "Leave out a feature's weight for a label if its values there sum to less")
      ->check(Between(-kMany, kMany));
  group.add_option("--min-count", options.min_count, "Leave out features that occur fewer times")
      ->check(Between(1, kMany));
  group.add_flag_callback(
      "--no-start-stop", [&options] { options.start_stop = false; },
      "No weights for the first and the last label");
  AddSchemeFlag(group, "How labels mark spans; by default, auto",
                [&options](std::optional<Scheme> scheme) { options.scheme = scheme; });
  return group;
}

}  // namespace

void AddPartialLabelFlags(CLI::App& app, DataOptions& reading) {
  app.add_option("--unknown-label", reading.unknown_label,
                 "The label that stands for an unknown one, such as ?")
      ->group("Reading data");
  app.add_option("--label-separator", reading.label_separator,
                 "What joins the labels that a position may have, such as |")
      ->group("Reading data");
}

void AddTrainFlags(CLI::App& app, TrainCommand& command) {
  TrainOptions& options = command.options;
  app.add_option("DATA", options.data, "Labelled files; - is standard input");
  app.add_option("-m,--model", command.model, "The .ctag file to write");
  app.add_option("--dev", options.dev, "A labelled file to score as training goes");
  app.add_option("--example", command.example,
                 "A text, or a sequence as JSON, for the playground to open on");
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
  CLI::App& group = AddFeatureFlags(app, options);
  group.add_option("--phrases", options.phrases,
                   "A user dictionary for the model to keep, and to apply when it tags");
  group.add_flag_function(
      "--sentences,!--no-sentences", [&options](int64_t count) { options.sentences = count > 0; },
      "Learn where sentences end; by default, if the sequences are sentences and no tokeniser is "
      "named");
  AddBiasFlag(group,
              "Store a bias for a label, or none; by default, O's is fitted if spans are rare",
              [&options](LabelBias bias) { options.bias = std::move(bias); });
}

void AddReadingFlags(CLI::App& app, TrainOptions& options) {
  AddDataFlags(app, options.reading);
  AddPartialLabelFlags(app, options.reading);
  AddTokenizerFlag(app, options.tokenizer, true, "How to split text that has spans");
  AddSchemeFlag(app, "How to label its spans; by default, auto",
                [&options](std::optional<Scheme> scheme) { options.scheme = scheme; });
  AddThreadsFlag(app, options.threads);
}

void AddPenaltyFlags(CLI::App& app, TrainOptions& options) {
  app.add_option("--l1", options.l1, "The penalty on |w|; by default 0, or the preset's")
      ->check(Between(0, kMany));
  app.add_option("--l2", options.l2, "The penalty on w squared; by default 1, or the preset's")
      ->check(Between(0, kMany));
}

void AddEvalFlags(CLI::App& app, EvalCommand& command) {
  JudgeOptions& options = command.options;
  app.add_option("DATA", options.data, "Labelled files; - is standard input");
  app.add_flag("--mistakes", command.lists_mistakes,
               "List each error in context, the surest first");
  app.add_option("--html", command.html, "Write the report to this file, as a page");
  AddEnum<Decoding>(app, "--decoding", options.tagging.decoding, "By default, viterbi");
  AddBiasFlag(app, "Add to a label's score at every position",
              [&options](LabelBias bias) { options.tagging.bias = std::move(bias); });
  AddPhraseFlags(app, options.tagging, command.phrase_file);
  AddThreadsFlag(app, options.threads);
  AddDataFlags(app, options.reading);
  AddPartialLabelFlags(app, options.reading);
}

void AddAuditFlags(CLI::App& app, AuditCommand& command) {
  TrainOptions& options = command.options;
  app.add_option("DATA", options.data, "Labelled files; - is standard input");
  app.add_option("--top", command.most, "Show only this many")->check(Between(1, kMany));
  app.add_option("--folds", command.folds, "Each is judged by a model of the others")
      ->check(Between(2, 100))
      ->capture_default_str();
  AddPenaltyFlags(app, options);
  AddThreadsFlag(app, options.threads);
  AddDataFlags(app, options.reading);
  AddPartialLabelFlags(app, options.reading);
  AddFeatureFlags(app, options);
}

void AddSuggestFlags(CLI::App& app, SuggestCommand& command) {
  app.add_option("DATA", command.data, "Unlabelled files; - is standard input");
  app.add_option("--count", command.count, "How many to choose")
      ->check(Between(1, 100'000))
      ->capture_default_str();
  AddEnum<AnnotationTool>(app, "--to", command.tool,
                          "By default doccano, or label-studio for an --output in .json");
  AddOutputFlag(app, command.output);
  AddThreadsFlag(app, command.threads);
  AddDataFlags(app, command.reading);
}

void AddImportFlags(CLI::App& app, ImportOptions& options) {
  app.add_option("--encoding", options.encoding, "Of its labels and features, if not UTF-8");
  app.add_option("--phrases", options.phrases, "A user dictionary for the model to keep");
  AddTokenizerFlag(app, options.tokenizer, false, "Let a model of one column take raw text");
  AddSchemeFlag(app, "auto adds spans and changes no label; a named scheme is also enforced",
                [&options](std::optional<Scheme> scheme) {
                  options.scheme = scheme;
                  options.detect_scheme = !scheme;
                });
}

}  // namespace chaintag
