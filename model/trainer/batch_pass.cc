#include "model/trainer/batch_pass.h"

#include <algorithm>
#include <cmath>

#include "model/lattice/matrix.h"
#include "model/optimize/vector_math.h"

namespace chaintag {

BatchPass::BatchPass(const Problem& problem)
    : scorer_(problem.scorer()),
      examples_(problem.data().examples),
      stride_(scorer_.stride()),
      scores_(scorer_.layout()),
      derivatives_(scorer_.layout().NewMatrix()),
      transition_totals_(scorer_.transitions().matrix_size()),
      transition_derivatives_(transition_totals_.size()),
      direction_states_(derivatives_) {
  counts_.Reset(scorer_.transitions());
  if (problem.data().extractor.has_edge_keys()) one_edge_.assign(transition_totals_.size(), 0);
}

void BatchPass::Score(const ExampleBatch& batch) {
  batch_ = &batch;
  scores_.states.Fill(batch.places(), scorer_.bias());
  scorer_.Score(batch.hits, scores_);
  derivatives_.Fill(batch.places(), 0);
}

void BatchPass::ScoreDirection(const float* direction) {
  direction_ = direction;
  direction_states_.Fill(batch_->places(), 0);
  scorer_.AddStateScores(batch_->hits, direction, direction_states_);
  direction_transitions_.assign(transition_totals_.size(), 0);
  AddRows(direction, scorer_.layout().transition_hits(), stride_, direction_transitions_.data());
}

const Lattice& BatchPass::LatticeOf(const ExampleBatch::Member& member) {
  const Lattice& lattice = scores_.lattices[&member - batch_->members.data()];
  edge_scores_.Reset(lattice);
  return lattice;
}

void BatchPass::KeepToLabels(const ExampleBatch::Member& member) {
  for (size_t position = 0; position < member.length; ++position) {
    const std::span<const Label> own = examples_.LabelsAt(*member.example, position);
    if (own.empty() || own.back() >= scorer_.labels()) continue;
    float* states = scores_.states.At(member.first + position);
    auto kept = own.begin();
    for (Label label = 0; label < scorer_.labels(); ++label) {
      if (kept != own.end() && *kept == label) {
        ++kept;
      } else {
        states[label] = kForbidden;
      }
    }
  }
}

void BatchPass::Handicap(const ExampleBatch::Member& member, float margin) {
  float* states = scores_.states.At(member.first);
  const std::span<const Label> known = KnownPath(member);
  for (size_t position = 0; position < member.length; ++position, states += stride_) {
    for (const Label label : member.is_partial ? examples_.LabelsAt(*member.example, position)
                                               : known.subspan(position, 1)) {
      if (label < scorer_.labels()) states[label] -= margin;
    }
  }
}

std::span<const Label> BatchPass::KnownPath(const ExampleBatch::Member& member) const {
  return {&batch_->labels[member.first], member.length};
}

double BatchPass::AddLogPartition(const ExampleBatch::Member& member, float weight,
                                  EdgeSink edge_sink) {
  if (!posterior_.Run(LatticeOf(member)).ok()) return INFINITY;
  AddScaled(weight, posterior_.Marginals(0).data(), member.length * stride_,
            derivatives_.At(member.first));
  posterior_.AddTransitionCounts(weight, counts_, [&](size_t position, const float* matrix) {
    edge_sink(batch_->hits.edges[member.first + position], matrix);
  });
  return weight * posterior_.log_partition();
}

// The members' derivatives are still 0.
double BatchPass::AddLogPartitions(const LaneSteps& steps,
                                   std::span<const ExampleBatch::Member> members,
                                   EdgeSink edge_sink) {
  if (batch_->hits.edges.empty()) {
    lanes_.clear();
    for (const ExampleBatch::Member& member : members) {
      lanes_.push_back({scores_.states.At(member.first), member.length, member.weight,
                        derivatives_.At(member.first)});
    }
    if (const std::optional<double> total = lane_pass_.Run(steps, lanes_, counts_.unfactored()))
      return *total;
    for (const Lane& lane : lanes_) std::fill_n(lane.marginals, lane.length * stride_, 0.0F);
  }
  double total = 0;
  for (const ExampleBatch::Member& member : members)
    total += member.weight == 0 ? 0 : AddLogPartition(member, member.weight, edge_sink);
  return total;
}

// -log P(labels) = log Z - log Z(the paths that agree with them), where one path's log Z is its
// score.
double BatchPass::AddLogLoss(const LaneSteps& steps, EdgeSink edge_sink) {
  double loss = 0;
  for (std::span<const ExampleBatch::Member> rest = batch_->members; !rest.empty();) {
    const auto members = rest.first(std::min(rest.size(), LanePass::Width()));
    rest = rest.subspan(members.size());
    loss += AddLogPartitions(steps, members, edge_sink);
    for (const ExampleBatch::Member& member : members) {
      const float weight = member.weight;
      if (weight == 0) continue;
      if (member.is_partial) {
        KeepToLabels(member);
        loss += AddLogPartition(member, -weight, edge_sink);
      } else {
        loss -= weight * AddPath(member, KnownPath(member), -weight, edge_sink);
      }
    }
  }
  return loss;
}

// Each is weight · p or weight · (p - 1), and becomes weight · p (1 - p).
void BatchPass::KeepVariances(const ExampleBatch::Member& member) {
  const float share = member.weight == 0 ? 0 : 1 / member.weight;
  for (float& value : std::span(derivatives_.At(member.first), member.length * stride_))
    value = std::abs(value) * std::max(0.0F, 1 - std::abs(value) * share);
}

void BatchPass::AddLogLossCurvature(const ExampleBatch::Member& member, EdgeSink edge_sink) {
  const EdgeHits direction_edges(direction_, stride_, batch_->hits.edges, member.first);
  const Curvature::Direction direction{direction_states_.At(member.first),
                                       direction_transitions_.data(), &direction_edges};
  const auto add = [&](float weight) {
    const Lattice& lattice = LatticeOf(member);
    if (!posterior_.Run(lattice).ok()) return;
    curvature_.Add(lattice, posterior_, direction, weight, derivatives_.At(member.first),
                   [&](size_t position, const float* changes) {
                     counts_.Add(changes);
                     if (lattice.VariesAt(position))
                       edge_sink(batch_->hits.edges[member.first + position], changes);
                   });
  };
  add(member.weight);
  if (!member.is_partial) return;
  KeepToLabels(member);
  add(-member.weight);
}

double BatchPass::BestPath(const ExampleBatch::Member& member, std::vector<Label>& path) {
  // There is no path only where an enforced scheme has none of this length, as in no training
  // example.
  if (!viterbi_.Run(LatticeOf(member), path).ok()) path.assign(member.length, 0);
  return edge_scores_.PathScore(path);
}

double BatchPass::BestLabelledPath(const ExampleBatch::Member& member, std::vector<Label>& path) {
  if (member.is_partial) {
    KeepToLabels(member);
    return BestPath(member, path);
  }
  LatticeOf(member);
  path.assign(KnownPath(member).begin(), KnownPath(member).end());
  return edge_scores_.PathScore(path);
}

double BatchPass::AddPath(const ExampleBatch::Member& member, std::span<const Label> path,
                          float amount, EdgeSink edge_sink) {
  float* derivatives = derivatives_.At(member.first);
  derivatives[path[0]] += amount;
  for (size_t position = 1; position < path.size(); ++position) {
    derivatives[position * stride_ + path[position]] += amount;
    const size_t edge = path[position - 1] * stride_ + path[position];
    transition_totals_[edge] += amount;
    if (one_edge_.empty()) continue;
    one_edge_[edge] = amount;
    edge_sink(batch_->hits.edges[member.first + position], one_edge_.data());
    one_edge_[edge] = 0;
  }
  LatticeOf(member);
  return edge_scores_.PathScore(path);
}

const float* BatchPass::TakeTransitionDerivatives() {
  SettleTransitionDerivatives();
  std::copy(transition_totals_.begin(), transition_totals_.end(), transition_derivatives_.begin());
  std::fill(transition_totals_.begin(), transition_totals_.end(), 0.0);
  return transition_derivatives_.data();
}

}  // namespace chaintag
