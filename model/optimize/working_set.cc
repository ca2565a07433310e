#include "model/optimize/working_set.h"

#include <cmath>

namespace chaintag {

WorkingSet::WorkingSet(Function& function, std::span<float> point, ThreadTeam& team)
    : function_(function),
      point_(point),
      team_(team),
      preconditioner_(function.Preconditioner(true)),
      gradient_(point.size(), 0),
      set_(VariableSet::None(point.size())) {
  Choose(0, 0);
}

void WorkingSet::SetPoint(std::span<const float> members) {
  ForEachBlock(team_, size(), [&](size_t begin, size_t count) {
    for (size_t i = begin; i < begin + count; ++i) point_[members_[i]] = members[i];
  });
}

double WorkingSet::Evaluate(std::span<const float> members, std::span<float> gradient,
                            bool checks) {
  SetPoint(members);
  const double value = checks ? function_.Evaluate(point_, gradient_)
                              : function_.EvaluateNarrowly(point_, gradient_);
  ForEachBlock(team_, size(), [&](size_t begin, size_t count) {
    for (size_t i = begin; i < begin + count; ++i) gradient[i] = gradient_[members_[i]];
  });
  return value;
}

double WorkingSet::Choose(float threshold, float l1) {
  constexpr size_t kBits = VariableSet::kBits;
  const VariableSet old = std::exchange(set_, VariableSet::None(point_.size()));
  ForEachBlock(team_, point_.size(), [&](size_t begin, size_t count) {
    for (size_t first = begin; first < begin + count; first += kBits) {
      uint64_t bits = 0;
      for (size_t i = 0; i < std::min(kBits, begin + count - first); ++i) {
        const size_t at = first + i;
        const uint64_t is_steep = uint64_t{std::abs(gradient_[at]) > threshold};
        bits |= (uint64_t{point_[at] != 0} | (is_steep & uint64_t{preconditioner_[at] != 0})) << i;
      }
      set_.words[first / kBits] = bits;
    }
  });
  // How many of each lie before a word.
  std::vector<std::pair<uint32_t, uint32_t>> ranks{{0, 0}};
  for (size_t word = 0; word < set_.words.size(); ++word)
    ranks.emplace_back(ranks[word].first + std::popcount(old.words[word]),
                       ranks[word].second + std::popcount(set_.words[word]));
  old_size_ = size();
  Reshape(members_, ranks.back().second);
  Reshape(origins_, size());
  const std::vector<double> excess =
      SumOverBlocks(team_, point_.size(), 1, [&](size_t begin, size_t count, double* sum) {
        size_t member = ranks[begin / kBits].second;
        set_.Each(begin, count, [&](size_t variable) {
          const size_t word = variable / kBits;
          const uint64_t earlier = old.words[word] & ((uint64_t{1} << variable % kBits) - 1);
          members_[member] = variable;
          if (old.Has(variable)) {
            origins_[member++] = ranks[word].first + std::popcount(earlier);
          } else {
            origins_[member++] = old_size_;
            const float slope = std::max(0.0F, std::abs(gradient_[variable]) - l1);
            *sum += slope * slope;
          }
        });
      });
  function_.Narrow(set_);
  return excess[0];
}

void WorkingSet::Gather(std::span<const float> all, Buffer<float>& members) const {
  Reshape(members, size());
  ForEachBlock(team_, size(), [&](size_t begin, size_t count) {
    for (size_t i = begin; i < begin + count; ++i) members[i] = all[members_[i]];
  });
}

void WorkingSet::Read(Buffer<float>& point, Buffer<float>& gradient,
                      Buffer<float>& preconditioner) const {
  Gather(point_, point);
  Gather(gradient_, gradient);
  Gather(preconditioner_, preconditioner);
}

void WorkingSet::Carry(std::span<Buffer<Coarse>* const> vectors) const {
  team_.ParallelFor(vectors.size(), [&](size_t index) {
    Buffer<Coarse>& values = *vectors[index];
    std::vector<Coarse> old(old_size_ + 1);
    std::copy(values.begin(), values.end(), old.begin());
    Reshape(values, size());
    for (size_t i = 0; i < size(); ++i) values[i] = old[origins_[i]];
  });
}

}  // namespace chaintag
