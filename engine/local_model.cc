#include "engine/local_model.h"

#include <atomic>

#include "model/core/system.h"
#include "model/core/thread_team.h"
#include "model/scoring/scorer.h"
#include "model/store/model.h"

namespace chaintag::engine {
namespace {

size_t BytesOf(const Sequence& sequence) {
  constexpr size_t kBytesInItem = 8;
  const size_t cells = sequence.columns.size() * sequence.columns[0].size();
  return sequence.text.value_or("").size() + sequence.vectors.size() + sequence.scores.size() +
         kBytesInItem * (cells + sequence.features.items.size());
}

}  // namespace

void LocalModel::TagAll(std::span<const Sequence* const> sequences, const Options& options,
                        size_t threads, Desk& desk) const {
  while (desk.taggers.size() < threads) desk.taggers.emplace_back(model_);
  const size_t at_once = std::clamp<size_t>(sequences.size() / (4 * threads), 1, kSequencesInBatch);
  std::atomic<size_t> next = 0;
  ThreadTeam(threads).ParallelFor(threads, [&](size_t thread) {
    for (size_t first = next.fetch_add(at_once); first < sequences.size();
         first = next.fetch_add(at_once)) {
      const size_t count = std::min(at_once, sequences.size() - first);
      desk.taggers[thread].TagEach(sequences.subspan(first, count), options,
                                   std::span(desk.results).subspan(first, count));
    }
  });
}

nb::list LocalModel::Tag(const nb::list& batch, nb::handle given_options, size_t threads,
                         bool only_labels) {
  // With less than this each, starting threads takes longer than they save.
  constexpr size_t kBytesForThread = 8 << 10;
  constexpr size_t kMostBytesKept = 4 << 20;
  static const size_t kCores = std::min(AvailableCores(), kMaxThreads);
  const Options options = ReadOptions(given_options);
  Raise(CheckOptions(options, model_->info(), {}));
  if (free_desks_.empty()) free_desks_.push_back(std::make_unique<Desk>());
  std::unique_ptr<Desk> desk = std::move(free_desks_.back());
  free_desks_.pop_back();

  const size_t count = batch.size();
  desk->sequences.resize(std::max(count, desk->sequences.size()));
  desk->results.resize(desk->sequences.size());
  std::vector<const Sequence*> sequences(count);
  std::vector<nb::object> outcomes(count);
  size_t bytes = 0;
  for (size_t index = 0; index < count; ++index) {
    const nb::object input = batch[index];
    if (maker_.IsResult(input)) {
      outcomes[index] = input;
      continue;
    }
    Sequence& sequence = desk->sequences[index];
    sequence.Clear();
    try {
      desk->reader.Read(input, sequence);
      sequences[index] = &sequence;
      bytes += BytesOf(sequence);
    } catch (const nb::builtin_exception& error) {
      outcomes[index] = maker_.Failure(StrOf(error.what()), input);
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_TypeError) && !error.matches(PyExc_ValueError)) throw;
      outcomes[index] = maker_.Failure(nb::str(error.value()), input);
    }
  }
  threads = std::min(
      {threads != 0 ? threads : kCores, 1 + bytes / kBytesForThread, std::max<size_t>(count, 1)});
  WithoutGil([&] { TagAll(sequences, options, threads, *desk); });

  nb::list answers;
  for (size_t index = 0; index < count; ++index) {
    const Result& result = desk->results[index];
    answers.append(sequences[index] == nullptr ? outcomes[index]
                   : only_labels && result.status.ok()
                       ? maker_.Labels(result.labels)
                       : maker_.Make(result, *sequences[index], batch[index], options));
  }
  if (bytes > kMostBytesKept || !HasSmallResults(options, model_->info().labels.size())) {
    desk->sequences.clear();
    desk->results.clear();
  }
  free_desks_.push_back(std::move(desk));
  return answers;
}

nb::dict LocalModel::StateWeights() const {
  const FeatureTable& table = model_->model().weights.states;
  nb::dict weights;
  for (size_t feature = 0; feature < table.size(); ++feature) {
    const nb::object name = StrOf(table.Name(feature));
    for (size_t at = table.Begin(feature); at < table.End(feature); ++at) {
      if (table.weights[at] != 0)
        weights[nb::make_tuple(name, maker_.NameOf(table.Outcome(feature, at)))] =
            table.weights[at];
    }
  }
  return weights;
}

nb::dict LocalModel::TransitionWeights() const {
  const Transitions& transitions = model_->scorer().transitions();
  nb::dict weights;
  for (Label from = 0; from < transitions.labels(); ++from) {
    for (Label to = 0; to < transitions.labels(); ++to) {
      const float score = transitions.scores()[from * transitions.stride() + to];
      if (score != 0 && score != kForbidden)
        weights[nb::make_tuple(maker_.NameOf(from), maker_.NameOf(to))] = score;
    }
  }
  return weights;
}

}  // namespace chaintag::engine
