#pragma once

#include "model/optimize/function.h"
#include "model/optimize/vector_math.h"

namespace chaintag {

// Unlike resize, it takes no more memory than it needs, and keeps no values.
template <class T>
void Reshape(Buffer<T>& buffer, size_t size) {
  if (size > buffer.capacity()) buffer = Buffer<T>();
  buffer.resize(size);
}

// An L1 term holds most variables at 0. This shows an optimiser only the others, its members, as
// shorter vectors, and checks now and then whether any more should move.
class WorkingSet {
 public:
  // It keeps `point` up to date. At first its members are the variables that are not 0.
  WorkingSet(Function& function, std::span<float> point, ThreadTeam& team);

  size_t size() const { return members_.size(); }
  // With `checks`, it finds the gradient of the other variables too.
  double Evaluate(std::span<const float> members, std::span<float> gradient, bool checks);
  void SetPoint(std::span<const float> members);

  // After a check: the members become the variables that are not 0, or whose slope is steeper than
  // `threshold`. Returns the sum of the squares of the newcomers' slopes beyond `l1`.
  double Choose(float threshold, float l1);
  // After that, for the new members.
  void Read(Buffer<float>& point, Buffer<float>& gradient, Buffer<float>& preconditioner) const;
  // Rearranges vectors of the old members, with 0 for a newcomer.
  void Carry(std::span<Buffer<Coarse>* const> vectors) const;

 private:
  void Gather(std::span<const float> all, Buffer<float>& members) const;

  Function& function_;
  const std::span<float> point_;
  ThreadTeam& team_;
  const Buffer<float> preconditioner_;
  Buffer<float> gradient_;
  VariableSet set_;
  Buffer<uint32_t> members_;
  Buffer<uint32_t> origins_;  // Each member's index among the old ones, or their count.
  size_t old_size_ = 0;
};

}  // namespace chaintag
