#include "model/console/flags.h"

#include "model/console/console.h"
#include "model/core/limits.h"
#include "model/core/system.h"
#include "model/core/text.h"
#include "model/corpus/data_file.h"
#include "model/corpus/dictionary_file.h"

namespace chaintag {

CLI::Validator Between(double least, double most) {
  return {[least, most](const std::string& text) {
            const std::optional<double> value = ParseNumber<double>(text);
            return value >= least && value <= most
                       ? ""
                       : fmt::format("{} is not a number from {} to {}", Quoted(text), least, most);
          },
          ""};
}

void AddDataFlags(CLI::App& app, DataOptions& options) {
  const std::string group = "Reading data";
  AddEnum<Format>(
      app, "--format", options.format,
      "By default from the content, or else the extension; .txt and unknown ones are columns")
      ->group(group);
  for (const auto& [flag, target, help] :
       std::initializer_list<std::tuple<const char*, std::string*, const char*>>{
           {"--token-column", &options.token_column,
            "A number from 0, a header or a JSON key; after commas, further inputs"},
           {"--label-column", &options.label_column,
            "The same, or first or last; in CoNLL-U, a field such as XPOS, or UPOS,FEATS"},
           {"--sequence-column", &options.sequence_column,
            "In CSV, the id that the rows of a sequence share"},
           {"--text-column", &options.text_column,
            "Raw text, in CSV or JSON. Tagged CSV gains a column for each field"},
           {"--label-names", &options.label_names,
            "For labels that are numbers, such as O,B-PER,I-PER"},
           {"--word-separator", &options.word_separator,
            "In segmented and tagged text; by default, white space"}})
    app.add_option(flag, *target, help)->group(group);
  app.add_flag("--keep-longest", options.keeps_longest,
               "Of spans that overlap, read only the longest")
      ->group(group);
  app.add_option("--encoding", options.encoding, "For a file with no byte-order mark")
      ->capture_default_str()
      ->group(group);
}

void AddBiasFlag(CLI::App& app, const std::string& help,
                 const std::function<void(LabelBias)>& set) {
  const auto parse = [set](const std::vector<std::string>& entries) {
    LabelBias bias;
    for (const std::string& entry : entries) {
      if (entry == "none") continue;
      const size_t equals = entry.rfind('=');
      const std::optional<float> amount =
          equals == std::string::npos
              ? std::nullopt
              : ParseNumber<float>(std::string_view(entry).substr(equals + 1));
      if (!amount || !(std::abs(*amount) <= kMaxWeight))
        throw CLI::ValidationError("--bias",
                                   Quoted(entry) + " is not LABEL=AMOUNT, such as O=-1.5");
      bias.emplace_back(entry.substr(0, equals), *amount);
    }
    set(std::move(bias));
  };
  app.add_option_function<std::vector<std::string>>("--bias", parse, help)
      ->allow_extra_args(false)
      ->type_name("LABEL=AMOUNT");
}

void AddPhraseFlags(CLI::App& app, Options& options, std::string& file) {
  const auto read = [&options, &file](const std::string& path) {
    const absl::StatusOr<Phrases> phrases = ReadPhrases(file = path);
    if (!phrases.ok()) throw CLI::RuntimeError(MessageOf(phrases.status()), kExitFailure);
    options.phrases = *phrases;
  };
  app.add_option_function<std::string>(
      "--phrases", read,
      "A user dictionary: on each line a word, or a text, a tab and the type of its span");
  app.add_flag_callback(
      "--no-stored-phrases", [&options] { options.stored_phrases = false; },
      "Leave out those that the model keeps");
}

void AddOptionFlags(CLI::App& app, TagFlags& flags) {
  Options& options = flags.options;
  CLI::App& group = *app.add_option_group(
      "Answers", "All but --confidence and --sentences make the output JSONL");
  EachOption(options, [&](std::string name, auto& option, const std::string& help) {
    std::replace(name.begin(), name.end(), '_', '-');
    if constexpr (std::is_same_v<decltype(option), bool&>) {
      if (!help.empty()) group.add_flag("--" + name, option, help);
    }
  });
  for (const auto& [name, flag, selection] :
       {std::tuple{"--marginal", "--marginals", &options.marginal_selection},
        std::tuple{"--edge", "--edge-marginals", &options.edge_selection}}) {
    group
        .add_option(name + std::string("-threshold"), selection->threshold,
                    "Leave out those below this")
        ->check(Between(0, 1))
        ->needs(flag);
    group
        .add_option(name + std::string("-top-k"), selection->top_k,
                    "Keep only this many at a position")
        ->check(Between(1, UINT32_MAX))
        ->needs(flag);
  }
  group.add_option("--nbest", options.nbest, "This many best paths, with their probabilities")
      ->check(Between(0, UINT32_MAX));
  AddEnum<Decoding>(app, "--decoding", options.decoding,
                    "The likeliest path (the default), or the likeliest label at each position");
  AddBiasFlag(app, "Add to a label's score at every position; may be repeated",
              [&options](LabelBias bias) { options.bias = std::move(bias); });
  AddPhraseFlags(app, options, flags.phrase_file);
}

void AddOutputFlag(CLI::App& app, std::string& output) {
  app.add_option_function<std::string>(
      "-o,--output",
      [&output](const std::string& path) {
        if (path.ends_with(".gz") || path.ends_with(".zst"))
          throw CLI::ValidationError("--output",
                                     "it is not compressed; pipe standard output to gzip or zstd");
        if (path.ends_with(".xlsx") || path.ends_with(".xls") || path.ends_with(".parquet"))
          throw CLI::ValidationError("--output",
                                     "that format is not written; name a .csv or a .jsonl file");
        output = path == "-" ? "" : path;
      },
      "A file, which appears only when whole; by default, standard output");
}

void AddTagFlags(CLI::App& app, TagFlags& flags) {
  app.add_option("INPUT", flags.inputs, "Data files; by default, standard input");
  AddOutputFlag(app, flags.output);
  AddEnum<OutputFormat>(app, "--output-format", flags.format,
                        "By default, jsonl or conllu for an --output of that name, and otherwise "
                        "the same as the input's");
  app.add_flag("--with-input", flags.with_input,
               "Write JSONL, with each result's tokens and their lines");
  AddOptionFlags(app, flags);
  AddDataFlags(app, flags.reading);
}

void AddThreadsFlag(CLI::App& app, size_t& threads) {
  threads = std::min(AvailableCores(), kMaxThreads);
  app.add_option("--threads", threads, "By default, one for each core that may be used")
      ->check(Between(1, kMaxThreads));
}

CLI::App& AddCommand(CLI::App& app, const std::string& name, const std::string& summary,
                     const std::string& example) {
  return *app.add_subcommand(name, summary)->footer("Example:\n  " + example);
}

int RunProgram(CLI::App& app, int argc, char** argv, const std::function<int()>& run) {
  StartConsoleLog();
  app.set_version_flag("--version", app.get_name() + " " CHAINTAG_VERSION);
  app.get_formatter()->column_width(32);
  try {
    app.parse(argc, argv);
    return run();
  } catch (const CLI::RuntimeError& error) {
    return Finish(absl::UnknownError(error.what()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitWrongCall;
  } catch (const std::bad_alloc&) {
    return Finish(absl::ResourceExhaustedError("out of memory"));
  } catch (const std::system_error& error) {
    return Finish(absl::InternalError(error.what()));
  }
}

}  // namespace chaintag
