#include "model/commands/train_command.h"

#include <filesystem>

#include "model/commands/outputs.h"
#include "model/console/output_guards.h"
#include "model/store/info_json.h"
#include "model/store/model_file.h"
#include "model/tagger/example.h"

namespace chaintag {
namespace {

std::string Describe(const TrainProgress& progress, Algorithm algorithm, double seconds) {
  return fmt::format("{}{}iteration {}: {}{}, {:.1f} s", progress.stage,
                     progress.stage.empty() ? "" : ", ", progress.iteration,
                     FitsLikelihood(algorithm) ? fmt::format("objective {:.3f}", progress.objective)
                                               : fmt::format("{} mistakes", progress.objective),
                     progress.dev_score
                         ? fmt::format(", dev {} {:.4f}", progress.dev_measure, *progress.dev_score)
                         : "",
                     seconds);
}

std::string TableOf(const Tuning& tuning) {
  std::string table =
      fmt::format("{:>8} {:>8} {:>10} {:>10}\n", "l1", "l2", tuning.measure, "weights");
  for (const Trial& trial : tuning.trials) {
    table += fmt::format("{:>8g} {:>8g} {:>10.4f} {:>10.0f}{}\n", trial.penalty.l1,
                         trial.penalty.l2, trial.score, trial.weights,
                         &trial == &tuning.trials[tuning.best] ? "  best" : "");
  }
  return table + fmt::format("{} of the {} held out are also in the training data\n",
                             tuning.held_out_seen, Counted(tuning.held_out, "sequence"));
}

Json ReportOf(const Trained& trained, const TrainingData& data, Algorithm algorithm,
              double seconds) {
  Json report{{"algorithm", NameOf(algorithm)},
              {"objective", trained.objective},
              {"weights", trained.weights},
              {"stored_weights", trained.model.weights.TrainedCount()},
              {"iterations", trained.iterations},
              {"seconds", seconds},
              {"sequences", data.training_count},
              {"positions", data.training_positions},
              {"labels", data.model.info.labels.names()},
              {"l1", trained.penalty.l1},
              {"l2", trained.penalty.l2},
              {"stopped", trained.reason}};
  if (trained.dev_score) report["dev_score"] = *trained.dev_score;
  if (trained.dev_text_score) report["dev_text_score"] = *trained.dev_text_score;
  return report;
}

// Found out before training, so that hours are not lost.
absl::Status CheckOutputs(const TrainCommand& command) {
  CHAINTAG_TRY(CheckReplaceable(command.model));
  std::vector<std::string> inputs = command.options.data;
  inputs.insert(inputs.end(), {command.options.dev, command.options.template_path,
                               command.options.word_vectors, command.options.phrases});
  inputs.append_range(command.options.dictionaries);
  inputs.append_range(command.options.unlabelled);
  const auto resolved = [](const std::string& path) {
    std::error_code unresolved;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, unresolved),
                                             unresolved);
  };
  if (!command.report.empty() && resolved(command.report) == resolved(command.model)) {
    return Invalid("{}: --report and --model must be different files", command.model);
  }
  for (const std::string& path : {command.model, command.report}) {
    if (path.empty()) continue;
    CHAINTAG_TRY(CheckNotAnInput(path, inputs));
    CHAINTAG_ASSIGN(AtomicFile file, AtomicFile::Create(path));
    CHAINTAG_TRY(file.HoldRoom(1));
    inputs.push_back(command.init);
  }
  return absl::OkStatus();
}

// Keeps it, under a name that no job will write to.
absl::Status SetAside(const std::string& path, std::string_view why, const Log& log) {
  std::string aside = path + ".1";
  std::error_code error;
  for (size_t number = 2; std::filesystem::exists(aside, error); ++number)
    aside = fmt::format("{}.{}", path, number);
  std::filesystem::rename(path, aside, error);
  if (error) return absl::ErrnoToStatus(error.value(), path + ": cannot set it aside");
  log.Warn("{}. It is set aside as {}, and this job starts afresh", why, aside);
  return absl::OkStatus();
}

// Sets aside any other, which this job would overwrite.
absl::StatusOr<std::optional<Resumption>> FindCheckpointOf(const JobIdentity& job,
                                                           const std::string& path, bool resumes,
                                                           const Log& log) {
  const absl::StatusOr<Checkpoint> found = ReadCheckpoint(path);
  if (absl::IsInvalidArgument(found.status()) || absl::IsDataLoss(found.status())) {
    CHAINTAG_TRY(SetAside(path, MessageOf(found.status()), log));
    return std::nullopt;
  }
  CHAINTAG_TRY(found.status());
  if (const std::string differences = DifferencesBetween(job, found->job); !differences.empty()) {
    CHAINTAG_TRY(SetAside(
        path, fmt::format("{} is from another job, which differs in {}", path, differences), log));
    return std::nullopt;
  }
  log.Info("{} is from this job; {} it after {}", path,
           resumes ? "resuming" : "--resume would go on from",
           Counted(found->iterations, "iteration"));
  return resumes ? std::optional(Resumption{path, found->stage}) : std::nullopt;
}

// Holds room on the disk while the job runs, for whichever of its files it ends with.
class DiskRoom {
 public:
  explicit DiskRoom(std::string path) : path_(std::move(path)) {}

  absl::Status Hold(size_t bytes) {
    Release();
    CHAINTAG_ASSIGN(AtomicFile file, AtomicFile::Create(path_));
    return file_.emplace(std::move(file)).HoldRoom(bytes + kSmallSections);
  }
  void Release() { file_.reset(); }

 private:
  static constexpr size_t kSmallSections = size_t{16} << 10;

  const std::string path_;
  std::optional<AtomicFile> file_;
};

}  // namespace

absl::StatusOr<TrainCommand::Outcome> TrainCommand::Run(const Watcher& watcher) const {
  const Log& log = options.log;
  const auto seconds = [start = std::chrono::steady_clock::now()] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  if (resume && model.empty()) return Invalid("--resume needs --model");
  CHAINTAG_TRY(CheckOutputs(*this));
  // It does not end in .ctag, so a server that watches the folder leaves it alone.
  const std::string checkpoint = model + ".checkpoint";
  std::error_code no_checkpoint;
  const bool has_checkpoint = !model.empty() && std::filesystem::exists(checkpoint, no_checkpoint);
  if (resume && std::filesystem::equivalent(init, checkpoint, no_checkpoint))
    return Invalid("{}: --init cannot be the file that --resume reads; copy it first", init);
  std::optional<Model> earlier;
  if (!init.empty()) {
    CHAINTAG_ASSIGN(earlier, ReadModel(init));
  }
  const Model* start = earlier ? &*earlier : nullptr;
  TrainOptions chosen = options;
  chosen.cross_validates = tune && options.dev.empty();
  CHAINTAG_ASSIGN(TrainingData data, ReadTrainingData(chosen, start));

  const absl::StatusOr<std::string> shown =
      example.empty() ? "" : CheckedExample(example, data.model.info.input);
  CHAINTAG_TRY(At("--example", shown.status()));
  if (watcher.has_read) watcher.has_read();
  TrainHooks hooks;
  hooks.progress = [&](const TrainProgress& progress) {
    const bool is_milestone =
        progress.stage.empty() && (progress.dev_score || progress.iteration % 10 == 0 ||
                                   options.algorithm != Algorithm::kLbfgs);
    watcher.progress(progress, Describe(progress, options.algorithm, seconds()), is_milestone);
  };
  hooks.interrupted = watcher.interrupted;
  hooks.checkpoint_interval = std::chrono::duration<double>(checkpoint_seconds);
  DiskRoom room(model);
  hooks.sized = [&](size_t bytes) { return room.Hold(bytes); };
  absl::Status saved = absl::OkStatus();
  hooks.checkpoint = [&](const Checkpoint& so_far) {
    const bool interrupted = watcher.interrupted();
    if (interrupted) room.Release();
    absl::StatusOr<AtomicFile> file = AtomicFile::Create(checkpoint);
    saved = file.ok() ? WriteCheckpoint(so_far, *file) : file.status();
    if (!saved.ok() && !interrupted) log.Warn("{}", MessageOf(saved));
  };
  if (model.empty()) {
    hooks.sized = {};
    hooks.checkpoint = {};
  }

  if (tune) {
    CHAINTAG_ASSIGN(const Tuning tuning, Tune(data, chosen, *tune, start, hooks));
    log.Info("tried {} of penalties", Counted(tuning.trials.size(), "pair"));
    CHAINTAG_TRY(WriteOutput("", TableOf(tuning)));
    chosen.l1 = tuning.trials[tuning.best].penalty.l1;
    chosen.l2 = tuning.trials[tuning.best].penalty.l2;
  }
  std::optional<Resumption> resumed;
  if (has_checkpoint) {
    const JobIdentity job = IdentityOf(data, chosen, ChoosePenalty(chosen, data, start), start);
    CHAINTAG_ASSIGN(resumed, FindCheckpointOf(job, checkpoint, resume, log));
  }
  absl::StatusOr<Trained> outcome =
      Train(data, chosen, start, hooks, resumed ? &*resumed : nullptr);
  room.Release();
  if (absl::IsCancelled(outcome.status()) && !model.empty()) {
    CHAINTAG_TRY(saved);
    return absl::CancelledError(
        fmt::format("{}. The weights so far are in {}, which works as a model; --resume goes on "
                    "from it",
                    MessageOf(outcome.status()), checkpoint));
  }
  CHAINTAG_TRY(outcome.status());
  if (!shown->empty()) {
    Json origin = Json::parse(outcome->model.origin);
    origin["example"] = Json::parse(*shown);
    outcome->model.origin = origin.dump();
  }
  const Trained& trained = *outcome;
  log.Info("{}; {}",
           Describe({"", trained.iterations, trained.objective}, options.algorithm, seconds()),
           trained.reason);
  if (!model.empty()) {
    CHAINTAG_TRY(SaveModel(trained.model, model));
    std::filesystem::remove(checkpoint, no_checkpoint);
  }
  log.Info("{} {}{}{}", model.empty() ? "the model has" : fmt::format("wrote {}:", model),
           Counted(trained.model.weights.TrainedCount(), "weight"),
           trained.dev_score ? fmt::format("; it scores {:.4f} on dev", *trained.dev_score) : "",
           trained.dev_text_score
               ? fmt::format(", and {:.4f} from its raw text", *trained.dev_text_score)
               : "");
  std::string json = ReportOf(trained, data, options.algorithm, seconds()).dump(2) + '\n';
  if (!report.empty()) CHAINTAG_TRY(WriteOutput(report, json));
  return Outcome{std::move(outcome->model), std::move(json)};
}

}  // namespace chaintag
