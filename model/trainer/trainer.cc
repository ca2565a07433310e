#include "model/trainer/trainer.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "model/store/info_json.h"
#include "model/tagger/self_test.h"
#include "model/trainer/folds.h"
#include "model/trainer/held_out.h"

namespace chaintag {
namespace {

using Clock = std::chrono::steady_clock;

// What is fitted on held-out examples once the weights are trained.
struct Adjustment {
  float temperature = 1;
  std::vector<float> bias;
};

class Job {
 public:
  Job(TrainingData& data, const TrainOptions& options, const Model* init, const TrainHooks& hooks)
      : data_(data),
        options_(options),
        init_(init),
        hooks_(hooks),
        penalty_(ChoosePenalty(options, data, init)),
        team_(options.threads) {}

  absl::StatusOr<Trained> Run() {
    CHAINTAG_TRY(ReadBias());
    const Split split = Split::WithDev(data_);
    const bool has_dev = !split.held_out.empty();
    std::optional<Model> rehearsal;
    if (!has_dev && (outside_ || !FitsLikelihood(options_.algorithm))) {
      CHAINTAG_ASSIGN(rehearsal, Rehearse());
    }
    Trained trained;
    bool scores_spans = false;
    {
      CHAINTAG_ASSIGN(Problem problem,
                      Problem::Build(data_, split.training, split.held_out, options_,
                                     rehearsal ? &*rehearsal : init_, team_));
      data_.examples.ReleaseFeatures();
      if (options_.logs) {
        spdlog::info("training {} for {} by {} on {}", Counted(problem.size(), "weight"),
                     Counted(data_.model.info.labels.size(), "label"), NameOf(options_.algorithm),
                     Counted(options_.threads, "thread"));
      }
      Optimum optimum = Fit(problem, "", options_.tolerance);
      if (!best_weights_.empty()) optimum.weights = std::move(best_weights_);
      if (has_dev) {
        Adjust(problem, optimum.weights);
        const Evaluation evaluation = EvaluateHeldOut(problem, adjustment_.bias, team_);
        trained.dev_score = evaluation.Headline();
        scores_spans = evaluation.HasSpans();
      }
      trained.model = ModelOf(problem, optimum.weights);
      trained.weights = problem.size();
      trained.objective = optimum.objective;
      trained.iterations = optimum.iterations;
      trained.reason = optimum.reason;
    }
    trained.penalty = penalty_;
    Weights& weights = trained.model.weights;
    weights.bias = Array<float>(adjustment_.bias);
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
      if (adjustment_.bias.empty() || !options_.dev.empty()) outside_ = DominantOutsideLabel(data_);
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

  // Trains on nine tenths, to fit the adjustment on the rest. Returns weights worth starting from.
  absl::StatusOr<std::optional<Model>> Rehearse() {
    constexpr double kRoughly = 30;
    const Split split = Split::OffFold(data_, kFolds - 1, kFolds);
    if (split.held_out.empty()) {
      spdlog::info(
          "there are too few sequences to hold any out, so no bias or temperature is fitted");
      return std::nullopt;
    }
    // An earlier model may have seen the tenth, so it is left out, unless it sets the scale that a
    // temperature is for. A checkpoint's scale is that of training from nothing.
    const bool from_init = !FitsLikelihood(options_.algorithm) && init_ != nullptr &&
                           !ParseJson(init_->origin).value_or(Json()).contains("checkpoint");
    CHAINTAG_ASSIGN(Problem problem, Problem::Build(data_, split.training, split.held_out, options_,
                                                    from_init ? init_ : nullptr, team_));
    // Sequences that it has seen could only make it surer than it should be.
    least_temperature_ = from_init ? 1 : 0;
    Optimum optimum = Fit(problem, "on nine tenths", kRoughly * options_.tolerance);
    Adjust(problem, optimum.weights);
    if (!FitsLikelihood(options_.algorithm) || init_ != nullptr) return std::nullopt;
    return ModelOf(problem, optimum.weights);
  }

  // Leaves the problem with the weights as the model will have them.
  void Adjust(Problem& problem, std::span<const float> weights) {
    if (!FitsLikelihood(options_.algorithm)) {
      adjustment_.temperature =
          std::max(least_temperature_, FitTemperature(problem, weights, team_));
      spdlog::info(
          "temperature: {:.3g}, fitted on held-out sequences so that confidence is calibrated",
          adjustment_.temperature);
    }
    problem.SetWeights(Tempered(weights), team_);
    // A rehearsal that was cut short says little of the bias.
    if (!outside_ || (hooks_.interrupted && hooks_.interrupted())) return;
    adjustment_.bias.resize(data_.model.info.labels.size());
    adjustment_.bias[*outside_] = FitOutsideBias(problem, *outside_, team_);
  }

  Buffer<float> Tempered(std::span<const float> weights) const {
    Buffer<float> tempered(weights.size());
    std::transform(weights.begin(), weights.end(), tempered.begin(),
                   [this](float weight) { return weight / adjustment_.temperature; });
    return tempered;
  }

  Model ModelOf(const Problem& problem, std::span<const float> weights) const {
    Model model = data_.model;
    model.weights = problem.initial().WithValues(Tempered(weights));
    return model;
  }

  Optimum Fit(Problem& problem, std::string_view stage, double tolerance) {
    const auto monitor = [&](size_t iteration, double objective, std::span<const float> weights) {
      TrainProgress progress{stage, iteration, objective};
      std::optional<std::string> reason =
          stage.empty() ? CheckDev(problem, weights, progress) : std::nullopt;
      if (hooks_.progress) hooks_.progress(progress);
      if (hooks_.checkpoint && Clock::now() - last_checkpoint_ >= hooks_.checkpoint_interval) {
        Model model = data_.model;
        model.weights = problem.initial().WithValues(weights);
        model.weights.bias = Array<float>(adjustment_.bias);
        model.origin = Json{{"checkpoint", true}, {"l1", penalty_.l1}, {"l2", penalty_.l2}}.dump();
        hooks_.checkpoint(model);
        last_checkpoint_ = Clock::now();
      }
      if (hooks_.interrupted && hooks_.interrupted()) reason = "interrupted";
      return reason;
    };
    return Optimize(
        {problem, options_.algorithm, penalty_, tolerance,
         options_.max_iterations.value_or(DefaultIterations(options_.algorithm)), team_, monitor},
        problem.initial().Flatten());
  }

  std::optional<std::string> CheckDev(Problem& problem, std::span<const float> weights,
                                      TrainProgress& progress) {
    constexpr size_t kLbfgsInterval = 5;
    if (problem.held_out().empty() ||
        (options_.algorithm == Algorithm::kLbfgs && progress.iteration % kLbfgsInterval != 0))
      return std::nullopt;
    problem.SetWeights(weights, team_);
    const Evaluation evaluation = EvaluateHeldOut(problem, {}, team_);
    progress.dev_score = evaluation.Headline();
    progress.dev_measure = evaluation.HeadlineName();
    // A model that has yet to find any span has not levelled off.
    if (options_.patience == 0 || *progress.dev_score == 0) return std::nullopt;
    if (*progress.dev_score > best_score_) {
      best_score_ = *progress.dev_score;
      best_iteration_ = progress.iteration;
      best_weights_.assign(weights.begin(), weights.end());
      checks_without_gain_ = 0;
    } else if (++checks_without_gain_ >= options_.patience) {
      return fmt::format(
          "stopped early: dev {} was best after iteration {}, whose weights are kept",
          progress.dev_measure, best_iteration_);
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
      origin.update({{"l1", penalty_.l1}, {"l2", penalty_.l2}, {"tolerance", options_.tolerance}});
    } else {
      origin["temperature"] = adjustment_.temperature;
    }
    if (data_.preset) origin["preset"] = NameOf(*data_.preset);
    if (init_ != nullptr) origin["warm_start"] = true;
    if (hooks_.interrupted && hooks_.interrupted()) origin["checkpoint"] = true;
    return origin;
  }

  TrainingData& data_;
  const TrainOptions& options_;
  const Model* init_;
  const TrainHooks& hooks_;
  const Penalty penalty_;
  ThreadTeam team_;
  std::optional<Label> outside_;  // Set if its bias is to be fitted.
  Adjustment adjustment_;
  float least_temperature_ = 0;
  Clock::time_point last_checkpoint_ = Clock::now();

  double best_score_ = 0;
  size_t best_iteration_ = 0;
  size_t checks_without_gain_ = 0;
  Buffer<float> best_weights_;
};

}  // namespace

Split Split::OffFold(const TrainingData& data, size_t fold, size_t folds) {
  Split split;
  for (size_t index = 0; index < data.training_count; ++index) {
    (index * folds / data.training_count == fold ? split.held_out : split.training)
        .push_back(index);
  }
  return split;
}

Split Split::WithDev(const TrainingData& data) {
  Split split;
  for (size_t index = 0; index < data.examples.size(); ++index)
    (index < data.training_count ? split.training : split.held_out).push_back(index);
  return split;
}

absl::Status CheckTrainOptions(const TrainOptions& options) {
  const std::string_view name = NameOf(options.algorithm);
  if (options.l1.value_or(0) != 0 && options.algorithm != Algorithm::kLbfgs)
    return Invalid("--l1 needs --algorithm lbfgs; {} cannot take it", name);
  if (options.l2.value_or(0) != 0 && !FitsLikelihood(options.algorithm))
    return Invalid("--l2 needs --algorithm lbfgs, newton or sgd; {} has no penalty", name);
  if (options.patience != 0 && options.dev.empty()) return Invalid("--patience needs --dev");
  return absl::OkStatus();
}

Penalty ChoosePenalty(const TrainOptions& options, const TrainingData& data, const Model* init) {
  // CRFsuite's defaults, unless the template or the earlier model has its own.
  const Template lines = ParseTemplate(data.model.features.text, "").value_or(Template());
  Penalty usual{.l1 = lines.l1.value_or(0), .l2 = lines.l2.value_or(1)};
  if (const absl::StatusOr<Json> origin = ParseJson(init != nullptr ? init->origin : "{}");
      origin.ok()) {
    for (const auto& [key, value] : {std::pair{"l1", &usual.l1}, std::pair{"l2", &usual.l2}}) {
      if (origin->contains(key) && (*origin)[key].is_number())
        *value = std::max(0.0, (*origin)[key].get<double>());
    }
  }
  if (!FitsLikelihood(options.algorithm)) return {};
  return {options.l1.value_or(options.algorithm == Algorithm::kLbfgs ? usual.l1 : 0),
          options.l2.value_or(usual.l2)};
}

absl::StatusOr<Trained> Train(TrainingData& data, const TrainOptions& options, const Model* init,
                              const TrainHooks& hooks) {
  return Job(data, options, init, hooks).Run();
}

}  // namespace chaintag
