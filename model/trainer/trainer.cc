#include "model/trainer/trainer.h"

#include <algorithm>

#include "model/dataset/folds.h"
#include "model/store/info_json.h"
#include "model/store/model_file.h"
#include "model/tagger/self_test.h"
#include "model/trainer/held_out.h"

namespace chaintag {
namespace {

using Clock = std::chrono::steady_clock;

// What is fitted on held-out examples once the weights are trained.
struct Adjustment {
  float temperature = 1;
  std::vector<float> bias;
};

bool HaveSameLayout(const Weights& a, const Weights& b) {
  const auto same = [](const FeatureTable& x, const FeatureTable& y) {
    return std::equal(x.bodies.bytes.begin(), x.bodies.bytes.end(), y.bodies.bytes.begin(),
                      y.bodies.bytes.end()) &&
           std::equal(x.outcomes.begin(), x.outcomes.end(), y.outcomes.begin(), y.outcomes.end());
  };
  return a.TrainedCount() == b.TrainedCount() && same(a.states, b.states) && same(a.edges, b.edges);
}

// If nearly all of the data's labels are new, it is for another task, and the earlier weights are
// only a place to start.
bool PullsTowards(const Model* init, const TrainingData& data, const TrainOptions& options) {
  if (init == nullptr || !FitsLikelihood(options.algorithm)) return false;
  size_t new_labels = 0;
  for (size_t index = 0; index < data.training_count; ++index) {
    for (size_t position = 0; position < data.examples[index].length; ++position) {
      const std::span<const Label> labels = data.examples.LabelsAt(data.examples[index], position);
      new_labels += !labels.empty() && labels[0] >= init->info.labels.size() ? 1 : 0;
    }
  }
  return 4 * new_labels <= 3 * data.training_positions;
}

class Job {
 public:
  Job(TrainingData& data, const TrainOptions& options, const Model* init, const TrainHooks& hooks,
      const Resumption* resumed)
      : data_(data),
        options_(options),
        init_(init),
        hooks_(hooks),
        resumed_(resumed),
        penalty_(ChoosePenalty(options, data, init)),
        tolerance_(ChooseTolerance(options, data, init)),
        team_(options.threads) {}

  absl::StatusOr<Trained> Run() {
    CHAINTAG_TRY(ReadBias());
    const bool has_dev = data_.examples.size() > data_.training_count;
    if (init_ != nullptr && FitsLikelihood(options_.algorithm) &&
        !PullsTowards(init_, data_, options_))
      options_.log.Info("nearly all the labels are new, so the earlier weights are only a start");
    const Split split = !has_dev && (outside_ || !FitsLikelihood(options_.algorithm))
                            ? SplitToRehearse()
                            : Split::WithDev(data_);
    Trained trained;
    bool scores_spans = false;
    {
      CHAINTAG_ASSIGN(Problem problem, PoseProblem(data_, split, options_, init_, hooks_, team_));
      data_.examples.ReleaseFeatures();
      options_.log.Info("training {} for {} by {} on {}", Counted(problem.size(), "weight"),
                        Counted(data_.model.info.labels.size(), "label"),
                        NameOf(options_.algorithm), Counted(options_.threads, "thread"));
      Buffer<float> start = problem.PointOf(problem.initial());
      if (split.is_rehearsal) {
        if (resumed_ == nullptr || resumed_->stage != Stage::kFinal)
          CHAINTAG_TRY(Rehearse(problem, start));
        problem.EndRehearsal();
      }
      CHAINTAG_ASSIGN(Optimum optimum, Fit(problem, Stage::kFinal, tolerance_, std::move(start)));
      if (!best_.point.empty()) {
        optimum.point = std::move(best_.point);
        optimum.objective = best_.objective;
        // It may have ended for another reason before its patience did.
        if (best_.checks_since < options_.patience && best_.iteration != optimum.iterations) {
          optimum.reason += fmt::format("; the weights of iteration {}, the best on dev, are kept",
                                        best_.iteration);
        }
        optimum.iterations = best_.iteration;
      }
      if (has_dev) {
        Adjust(problem, optimum.point);
        const Evaluation evaluation = EvaluateHeldOut(problem, adjustment_.bias, team_);
        trained.dev_score = evaluation.Headline();
        scores_spans = evaluation.HasSpans();
      }
      trained.model = ModelOf(problem, optimum.point);
      trained.weights = problem.size();
      trained.objective = optimum.objective;
      trained.iterations = optimum.iterations;
      trained.reason = optimum.reason;
    }
    trained.penalty = penalty_;
    Weights& weights = trained.model.weights;
    for (FeatureTable* table : {&weights.states, &weights.edges}) {
      // A few zeros cost less than listing every other weight's label.
      const size_t zeros = std::count(table->weights.begin(), table->weights.end(), 0.0F);
      if (zeros != 0 && (penalty_.l1 > 0 || zeros * 10 > table->weights.size()))
        *table = table->WithoutZeros();
    }
    trained.model.origin = Origin(trained).dump();
    CHAINTAG_TRY(At("training diverged; raise --l2", AddSelfTest(data_.samples, trained.model)));
    if (!data_.dev_texts.empty()) {
      CHAINTAG_ASSIGN(trained.dev_text_score, ScoreDevText(trained.model, scores_spans));
    }
    return trained;
  }

 private:
  absl::StatusOr<double> ScoreDevText(const Model& model, bool scores_spans) {
    CHAINTAG_ASSIGN(const auto compiled, CompiledModel::Compile(model));
    TextEvaluation evaluation(compiled, {});
    for (KnownText& known : data_.dev_texts) CHAINTAG_TRY(evaluation.Add(std::move(known)));
    CHAINTAG_TRY(evaluation.Finish());
    return (scores_spans ? evaluation.spans() : evaluation.labelled_words()).F1();
  }

  absl::Status ReadBias() {
    const LabelSet& labels = data_.model.info.labels;
    if (!options_.bias) {
      // The earlier model has seen what could be held out of the training data, so its bias stands.
      if (init_ != nullptr && !init_->weights.bias.empty()) {
        adjustment_.bias.assign(init_->weights.bias.begin(), init_->weights.bias.end());
        adjustment_.bias.resize(labels.size());
      }
      if (adjustment_.bias.empty() || options_.HasDev()) outside_ = DominantOutsideLabel(data_);
      return absl::OkStatus();
    }
    adjustment_.bias.resize(labels.size());
    for (const auto& [name, amount] : *options_.bias) {
      const absl::StatusOr<Label> label = labels.Require(name);
      CHAINTAG_TRY(At("--bias", label.status()));
      adjustment_.bias[*label] += amount;
    }
    return absl::OkStatus();
  }

  Split SplitToRehearse() const {
    Split split = Split::OffFold(data_, kFolds - 1, kFolds);
    split.is_rehearsal = !split.held_out.empty();
    if (!split.is_rehearsal) {
      options_.log.Info(
          "there are too few sequences to hold any out, so no bias or temperature is fitted");
    }
    return split;
  }

  // Trains on nine tenths, to fit the adjustment on the rest. Moves `start` to a better place if it
  // can.
  absl::Status Rehearse(Problem& problem, Buffer<float>& start) {
    // An earlier model may have seen the tenth, which could only make it surer than it should be.
    least_temperature_ = init_ != nullptr ? 1 : 0;
    CHAINTAG_ASSIGN(Optimum optimum, Fit(problem, Stage::kRehearsal, Roughly(tolerance_), start));
    Adjust(problem, optimum.point);
    // Going on from a run that was cut short would make a model that the adjustment does not fit.
    const bool has_settled = optimum.iterations < IterationLimit(options_);
    if (FitsLikelihood(options_.algorithm) && init_ == nullptr && has_settled)
      start = std::move(optimum.point);
    return absl::OkStatus();
  }

  // Leaves the problem with the weights as the model will have them.
  void Adjust(Problem& problem, std::span<const float> point) {
    if (!FitsLikelihood(options_.algorithm)) {
      adjustment_.temperature = std::max(least_temperature_, FitTemperature(problem, point, team_));
      options_.log.Info(
          "temperature: {:.3g}, fitted on held-out sequences so that confidence is calibrated",
          adjustment_.temperature);
    }
    problem.SetWeights(problem.PointOf(problem.WeightsAt(point, adjustment_.temperature)), team_);
    const std::optional<float> amount =
        outside_ ? FitOutsideBias(problem, *outside_, team_, options_.log) : std::nullopt;
    if (!amount || (*amount == 0 && adjustment_.bias.empty())) return;
    adjustment_.bias.resize(data_.model.info.labels.size());
    adjustment_.bias[*outside_] = *amount;
  }

  Model ModelOf(const Problem& problem, std::span<const float> point) const {
    Model model = data_.model;
    model.weights = problem.WeightsAt(point, adjustment_.temperature);
    model.weights.bias = Array<float>(adjustment_.bias);
    return model;
  }

  // Where the optimiser begins, and after how many iterations.
  absl::StatusOr<Optimum> StartOf(const Problem& problem, Stage stage, Buffer<float> usual) {
    if (resumed_ == nullptr || resumed_->stage != stage) return Optimum{std::move(usual)};
    CHAINTAG_ASSIGN(Checkpoint checkpoint, ReadCheckpoint(resumed_->path));
    const Weights& weights = checkpoint.model.weights;
    if (checkpoint.job != identity_ || !HaveSameLayout(weights, problem.initial())) {
      return Invalid("{}: it has changed, or is from another version of chaintag. Remove it",
                     resumed_->path);
    }
    adjustment_ = {checkpoint.temperature, {weights.bias.begin(), weights.bias.end()}};
    if (options_.patience != 0) best_ = std::move(checkpoint.best);
    Optimum start{.point = problem.PointOf(weights), .iterations = checkpoint.iterations};
    for (float& weight : start.point) weight *= checkpoint.temperature;
    return start;
  }

  void MakeCheckpoint(const Problem& problem, Stage stage, size_t iterations,
                      std::span<const float> point) {
    hooks_.checkpoint(
        {ModelOf(problem, point), identity_, stage, iterations, adjustment_.temperature, best_});
    last_checkpoint_ = Clock::now();
  }

  absl::StatusOr<Optimum> Fit(Problem& problem, Stage stage, double tolerance,
                              Buffer<float> point_at_start) {
    CHAINTAG_ASSIGN(Optimum start, StartOf(problem, stage, std::move(point_at_start)));
    bool is_interrupted = false;
    const auto monitor = [&](size_t iteration, double objective, std::span<const float> point) {
      TrainProgress progress{stage == Stage::kFinal ? "" : "on nine tenths", iteration, objective};
      std::optional<std::string> reason =
          stage == Stage::kFinal ? CheckDev(problem, point, progress) : std::nullopt;
      if (hooks_.progress) hooks_.progress(progress);
      is_interrupted = hooks_.IsInterrupted();
      if (hooks_.checkpoint &&
          (is_interrupted || Clock::now() - last_checkpoint_ >= hooks_.checkpoint_interval))
        MakeCheckpoint(problem, stage, progress.iteration, point);
      return is_interrupted ? "interrupted" : reason;
    };
    Optimum optimum = Optimize({{penalty_.l1, tolerance, IterationLimit(options_), team_, monitor},
                                problem,
                                options_.algorithm,
                                penalty_.l2},
                               std::move(start.point), start.iterations);
    if (!is_interrupted) return optimum;
    return absl::CancelledError(
        fmt::format("interrupted after {}", Counted(optimum.iterations, "iteration")));
  }

  std::optional<std::string> CheckDev(Problem& problem, std::span<const float> point,
                                      TrainProgress& progress) {
    constexpr size_t kLbfgsInterval = 5;
    if (problem.held_out().empty() ||
        (options_.algorithm == Algorithm::kLbfgs && progress.iteration % kLbfgsInterval != 0))
      return std::nullopt;
    problem.SetWeights(point, team_);
    const Evaluation evaluation = EvaluateHeldOut(problem, {}, team_);
    progress.dev_score = evaluation.Headline();
    progress.dev_measure = evaluation.HeadlineName();
    // A model that has yet to find any span has not levelled off.
    if (options_.patience == 0 || *progress.dev_score == 0) return std::nullopt;
    if (*progress.dev_score > best_.score) {
      best_ = {*progress.dev_score,
               progress.iteration,
               progress.objective,
               0,
               {point.begin(), point.end()}};
    } else if (++best_.checks_since >= options_.patience) {
      return fmt::format(
          "stopped early: dev {} was best after iteration {}, whose weights are kept",
          progress.dev_measure, best_.iteration);
    }
    return std::nullopt;
  }

  Json Origin(const Trained& trained) const {
    Json origin{{"algorithm", NameOf(options_.algorithm)},
                {"weights", NameOf(options_.weights)},
                {"start_stop", options_.start_stop},
                {"min_count", options_.min_count},
                {"threads", options_.threads},
                {"sequences", data_.training_count},
                {"positions", data_.training_positions},
                {"iterations", trained.iterations},
                {"objective", trained.objective},
                {"stopped", trained.reason}};
    if (FitsLikelihood(options_.algorithm)) {
      origin.update({{"l1", penalty_.l1}, {"l2", penalty_.l2}, {"tolerance", tolerance_}});
    } else {
      origin["temperature"] = adjustment_.temperature;
    }
    if (data_.preset) origin["preset"] = NameOf(*data_.preset);
    if (init_ != nullptr) origin["warm_start"] = true;
    return origin;
  }

  TrainingData& data_;
  const TrainOptions& options_;
  const Model* init_;
  const TrainHooks& hooks_;
  const Resumption* resumed_;
  const Penalty penalty_;
  const double tolerance_;
  ThreadTeam team_;
  std::optional<Label> outside_;  // Set if its bias is to be fitted.
  Adjustment adjustment_;
  float least_temperature_ = 0;
  Clock::time_point last_checkpoint_ = Clock::now();
  const JobIdentity identity_ =
      hooks_.checkpoint ? IdentityOf(data_, options_, penalty_, init_) : JobIdentity();
  BestOnDev best_;
};

}  // namespace

absl::Status CheckTrainOptions(const TrainOptions& options) {
  const std::string_view name = NameOf(options.algorithm);
  if (options.l1.value_or(0) != 0 && options.algorithm != Algorithm::kLbfgs)
    return Invalid("--l1 needs --algorithm lbfgs; {} cannot take it", name);
  if (options.l2.value_or(0) != 0 && !FitsLikelihood(options.algorithm))
    return Invalid("--l2 needs --algorithm lbfgs, newton or sgd; {} has no penalty", name);
  if (options.patience != 0 && !options.HasDev()) return Invalid("--patience needs --dev");
  return absl::OkStatus();
}

Penalty ChoosePenalty(const TrainOptions& options, const TrainingData& data, const Model* init) {
  // Pulling towards a model, this lets a few sentences be learned and little else change.
  constexpr double kL2FromModel = 0.15;
  // CRFsuite's defaults, unless the template has its own.
  const Template& lines = data.lines;
  const Penalty usual{lines.l1.value_or(0),
                      PullsTowards(init, data, options) ? kL2FromModel : lines.l2.value_or(1)};
  if (!FitsLikelihood(options.algorithm)) return {};
  return {options.l1.value_or(options.algorithm == Algorithm::kLbfgs ? usual.l1 : 0),
          options.l2.value_or(usual.l2)};
}

double ChooseTolerance(const TrainOptions& options, const TrainingData& data, const Model* init) {
  const bool follows_template = init == nullptr && options.algorithm == Algorithm::kLbfgs;
  if (options.tolerance) return *options.tolerance;
  if (!follows_template || !data.lines.tolerance) return 1e-4;
  // Where a long field ends is settled late, and so are the weights of vectors.
  constexpr double kFurther = 0.1;
  const bool settles_late = data.model.info.input.dimension != 0 ||
                            data.lines.HasStep(kVectorStep) || HasLongFields(data);
  return *data.lines.tolerance * (settles_late ? kFurther : 1);
}

double Roughly(double tolerance) {
  constexpr double kLoosening = 25;
  constexpr double kLoosest = 0.2;
  return std::max(tolerance, std::min(kLoosening * tolerance, kLoosest));
}

absl::StatusOr<Trained> Train(TrainingData& data, const TrainOptions& options, const Model* init,
                              const TrainHooks& hooks, const Resumption* resumed) {
  return Job(data, options, init, hooks, resumed).Run();
}

absl::StatusOr<std::shared_ptr<const CompiledModel>> TrainModel(const TrainOptions& options,
                                                                const TrainHooks& hooks,
                                                                const CompiledModel* init) {
  const Model* const earlier = init != nullptr ? &init->model() : nullptr;
  CHAINTAG_TRY(CheckTrainOptions(options));
  CHAINTAG_ASSIGN(TrainingData data, ReadTrainingData(options, earlier));
  CHAINTAG_ASSIGN(Trained trained, Train(data, options, earlier, hooks));
  return CompiledModel::Compile(std::move(trained.model));
}

absl::StatusOr<Problem> PoseProblem(const TrainingData& data, const Split& split,
                                    const TrainOptions& options, const Model* init,
                                    const TrainHooks& hooks, ThreadTeam& team) {
  CHAINTAG_ASSIGN(Problem problem, Problem::Build(data, split, options, init, team,
                                                  PullsTowards(init, data, options)));
  if (hooks.sized) {
    Model whole = data.model;
    whole.weights = problem.initial();
    CHAINTAG_TRY(hooks.sized(StoredSize(whole)));
  }
  return problem;
}

}  // namespace chaintag
