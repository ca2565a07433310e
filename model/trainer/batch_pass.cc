#include "model/trainer/batch_pass.h"

#include <algorithm>
#include <cmath>

#include "model/lattice/matrix.h"
#include "model/trainer/vector_math.h"

namespace chaintag {

BatchPass::BatchPass(const Problem& problem)
    : scorer_(problem.scorer()),
      examples_(problem.data().examples),
      stride_(scorer_.stride()),
      transition_totals_(scorer_.transitions().cells()),
      transition_derivatives_(transition_totals_.size()) {
  counts_.Reset(scorer_.transitions());
  if (problem.data().extractor.has_edge_keys()) one_edge_.assign(transition_totals_.size(), 0);
}

void BatchPass::AddScores(const float* cells, float* states) const {
  batch_->hits.AddScores(cells, states);
  if (!scorer_.has_vectors()) return;
  for (const Batch::Member& member : batch_->members)
    scorer_.AddVectorScores(cells, member.example->vectors, states + member.first_row * stride_);
}

void BatchPass::Score(const Batch& batch, std::span<const float> blank_row) {
  batch_ = &batch;
  const size_t size = (batch.rows + scorer_.margin() + kStrandSlack) * stride_;
  FillRows(blank_row.data(), stride_, batch.rows, Scratch(states_, size));
  AddScores(scorer_.cells().data(), states_.data());
  std::fill_n(Scratch(derivatives_, size), size, 0.0F);
}

void BatchPass::ScoreDirection(const float* direction) {
  direction_ = direction;
  direction_states_.assign((batch_->rows + scorer_.margin() + kStrandSlack) * stride_, 0);
  AddScores(direction, direction_states_.data());
  direction_transitions_.assign(transition_totals_.size(), 0);
  AddRows(direction, scorer_.transition_hits(), stride_, direction_transitions_.data());
}

const Lattice& BatchPass::LatticeOf(const Batch::Member& member) {
  edges_ = EdgeHits(scorer_.cells().data(), stride_, batch_->edge_hits, member.first_row);
  lattice_ = {&scorer_.transitions(), &states_[member.first_row * stride_], member.length,
              batch_->edge_hits.empty() ? nullptr : &edges_};
  steps_.Reset(lattice_);
  return lattice_;
}

void BatchPass::KeepToLabels(const Batch::Member& member) {
  for (size_t position = 0; position < member.length; ++position) {
    const std::span<const Label> own = examples_.LabelsAt(*member.example, position);
    if (own.empty() || own.back() >= scorer_.labels()) continue;
    float* states = &states_[(member.first_row + position) * stride_];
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

void BatchPass::Handicap(const Batch::Member& member, float margin) {
  float* states = &states_[member.first_row * stride_];
  const std::span<const Label> known = KnownPath(member);
  for (size_t position = 0; position < member.length; ++position, states += stride_) {
    for (const Label label : member.is_partial ? examples_.LabelsAt(*member.example, position)
                                               : known.subspan(position, 1)) {
      if (label < scorer_.labels()) states[label] -= margin;
    }
  }
}

std::span<const Label> BatchPass::KnownPath(const Batch::Member& member) const {
  return {&batch_->labels[member.first_row], member.length};
}

double BatchPass::AddLogPartition(const Batch::Member& member, float weight, EdgeSink edge_sink) {
  if (!posterior_.Run(LatticeOf(member)).ok()) return INFINITY;
  AddScaled(weight, posterior_.Marginals(0).data(), lattice_.length * stride_,
            &derivatives_[member.first_row * stride_]);
  posterior_.AddTransitionCounts(weight, counts_, [&](size_t position, const float* matrix) {
    edge_sink(edges_.At(position), matrix);
  });
  return weight * posterior_.log_partition();
}

// The members' derivatives are still 0.
double BatchPass::AddLogPartitions(std::span<const Batch::Member> members, EdgeSink edge_sink) {
  if (batch_->edge_hits.empty()) {
    lanes_.clear();
    for (const Batch::Member& member : members) {
      const size_t first = member.first_row * stride_;
      lanes_.push_back({&states_[first], member.length, member.weight, &derivatives_[first]});
    }
    if (const std::optional<double> total =
            lane_pass_.Run(scorer_.transitions(), lanes_, counts_.unfactored()))
      return *total;
    for (const Lane& lane : lanes_) std::fill_n(lane.marginals, lane.length * stride_, 0.0F);
  }
  double total = 0;
  for (const Batch::Member& member : members)
    total += member.weight == 0 ? 0 : AddLogPartition(member, member.weight, edge_sink);
  return total;
}

// -log P(labels) = log Z - log Z(the paths that agree with them), where one path's log Z is its
// score.
double BatchPass::AddLogLoss(EdgeSink edge_sink) {
  double loss = 0;
  for (std::span<const Batch::Member> rest = batch_->members; !rest.empty();) {
    const auto members = rest.first(std::min(rest.size(), LanePass::Width()));
    rest = rest.subspan(members.size());
    loss += AddLogPartitions(members, edge_sink);
    for (const Batch::Member& member : members) {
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
void BatchPass::KeepVariances(const Batch::Member& member) {
  const float share = member.weight == 0 ? 0 : 1 / member.weight;
  for (float& value :
       std::span(derivatives_).subspan(member.first_row * stride_, member.length * stride_))
    value = std::abs(value) * std::max(0.0F, 1 - std::abs(value) * share);
}

void BatchPass::AddLogLossCurvature(const Batch::Member& member, EdgeSink edge_sink) {
  const EdgeHits direction_edges(direction_, stride_, batch_->edge_hits, member.first_row);
  const Curvature::Direction direction{&direction_states_[member.first_row * stride_],
                                       direction_transitions_.data(), &direction_edges};
  const auto add = [&](float weight) {
    if (!posterior_.Run(LatticeOf(member)).ok()) return;
    curvature_.Add(lattice_, posterior_, direction, weight,
                   &derivatives_[member.first_row * stride_],
                   [&](size_t position, const float* changes) {
                     counts_.Add(changes);
                     if (lattice_.VariesAt(position)) edge_sink(edges_.At(position), changes);
                   });
  };
  add(member.weight);
  if (!member.is_partial) return;
  KeepToLabels(member);
  add(-member.weight);
}

double BatchPass::BestPath(const Batch::Member& member, std::vector<Label>& path) {
  // There is no path only where an enforced scheme has none of this length, as in no training
  // example.
  if (!viterbi_.Run(LatticeOf(member), path).ok()) path.assign(lattice_.length, 0);
  return steps_.PathScore(path);
}

double BatchPass::BestLabelledPath(const Batch::Member& member, std::vector<Label>& path) {
  if (member.is_partial) {
    KeepToLabels(member);
    return BestPath(member, path);
  }
  LatticeOf(member);
  path.assign(KnownPath(member).begin(), KnownPath(member).end());
  return steps_.PathScore(path);
}

double BatchPass::AddPath(const Batch::Member& member, std::span<const Label> path, float amount,
                          EdgeSink edge_sink) {
  float* derivatives = &derivatives_[member.first_row * stride_];
  derivatives[path[0]] += amount;
  for (size_t position = 1; position < path.size(); ++position) {
    derivatives[position * stride_ + path[position]] += amount;
    const size_t edge = path[position - 1] * stride_ + path[position];
    transition_totals_[edge] += amount;
    if (one_edge_.empty()) continue;
    one_edge_[edge] = amount;
    edge_sink(batch_->edge_hits[member.first_row + position], one_edge_.data());
    one_edge_[edge] = 0;
  }
  LatticeOf(member);
  return steps_.PathScore(path);
}

const float* BatchPass::TakeTransitionDerivatives() {
  SettleTransitionDerivatives();
  std::copy(transition_totals_.begin(), transition_totals_.end(), transition_derivatives_.begin());
  std::fill(transition_totals_.begin(), transition_totals_.end(), 0.0);
  return transition_derivatives_.data();
}

}  // namespace chaintag
