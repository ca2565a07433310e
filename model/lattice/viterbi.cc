#include "model/lattice/viterbi.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/lattice/viterbi.cc"
#include <hwy/foreach_target.h>

#include "model/lattice/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace chaintag::HWY_NAMESPACE {

// A bit for each of the labels from `first` on, up to 64, for which test(column) holds.
template <class Shape, class Test>
HWY_INLINE uint64_t BitsOf(Shape shape, size_t first, const Test& test) {
  uint64_t all = 0;
  for (size_t i = 0; i < 64 && first + i < shape.Stride(); i += hn::Lanes(shape.d))
    all |= MaskBits(shape.d, test(first + i)) << i;
  return all;
}

// The lowest label with the highest of score(column), without a branch that depends on the scores.
template <class Shape, class Score>
HWY_INLINE Choice ArgMax(Shape shape, const Score& score) {
  const auto d = shape.d;
  auto most = score(0);
  for (size_t i = hn::Lanes(d); i < shape.Stride(); i += hn::Lanes(d))
    most = hn::Max(most, score(i));
  most = hn::MaxOfLanes(d, most);
  if (shape.Stride() <= 64) {
    const uint64_t at_most =
        BitsOf(shape, 0, [&](size_t i) HWY_ATTR { return hn::Eq(score(i), most); });
    return {hn::GetLane(most), static_cast<Label>(std::countr_zero(at_most))};
  }
  // A small whole number is exact as a float, so labels can stay in the scores' lanes.
  auto label = hn::Iota(d, static_cast<float>(shape.Stride() - hn::Lanes(d)));
  auto lowest = hn::Set(d, static_cast<float>(shape.Stride()));
  for (size_t end = shape.Stride(); end != 0; end -= hn::Lanes(d)) {
    lowest = hn::IfThenElse(hn::Eq(score(end - hn::Lanes(d)), most), label, lowest);
    label = hn::Sub(label, hn::Set(d, static_cast<float>(hn::Lanes(d))));
  }
  return {hn::GetLane(most), static_cast<Label>(hn::GetLane(hn::MinOfLanes(d, lowest)))};
}

// Writes the labels for which test(column) holds, and returns how many.
template <class Shape, class Test>
HWY_INLINE size_t ListWhere(Shape shape, int32_t* list, const Test& test) {
  const hn::RebindToSigned<decltype(shape.d)> integers;
  size_t count = 0;
  for (size_t i = 0; i < shape.Stride(); i += hn::Lanes(shape.d)) {
    count += hn::CompressStore(hn::Iota(integers, static_cast<int32_t>(i)),
                               hn::RebindMask(integers, test(i)), integers, list + count);
  }
  return count;
}

// The step's product over the previous labels that can still be on a best path. The leader gives
// every label that opens at least its own score plus its transition, so a label is out if it trails
// the leader by more than the most that any one of its transitions gains on the leader's.
template <class Shape, class Emit>
HWY_INLINE void ProductOfContenders(Shape shape, const Transitions& transitions,
                                    const float* previous, Choice leader, int32_t* list,
                                    const Emit& emit) {
  const auto d = shape.d;
  const float* gains = transitions.gains() + leader.label * shape.Stride();
  const auto needed = hn::Set(d, leader.score);
  const auto contends = [&](size_t i) HWY_ATTR {
    return hn::Ge(hn::Add(hn::LoadU(d, previous + i), hn::LoadU(d, gains + i)), needed);
  };
  size_t count = 0;
  if (shape.Stride() <= 64) {
    for (uint64_t bits = BitsOf(shape, 0, contends) | uint64_t{1} << leader.label; bits != 0;
         bits &= bits - 1)
      list[count++] = std::countr_zero(bits);
  } else {
    count = ListWhere(shape, list, contends);
  }
  Product<MaxSum>(shape, previous, std::span(list, count), transitions.scores(), emit);
}

// The same with no table of gains, as when weights keep changing. The few best labels give every
// label that opens at least some floor, and any other is out if it cannot rise above that.
template <class Shape, class Emit>
HWY_INLINE void ProductAboveFloor(Shape shape, const Transitions& transitions,
                                  const float* previous, Choice leader, int32_t* list,
                                  const Emit& emit) {
  constexpr size_t kLeaders = 3;
  const auto d = shape.d;
  size_t count = 0;
  for (Choice next = leader; next.score != kForbidden;) {
    list[count++] = static_cast<int32_t>(next.label);
    if (count == kLeaders) break;
    next = ArgMax(shape, [&, level = hn::Set(d, next.score)](size_t i) HWY_ATTR {
      const auto score = hn::LoadU(d, previous + i);
      return hn::IfThenElse(hn::Lt(score, level), score, hn::Set(d, kForbidden));
    });
  }
  auto floor = hn::Set(d, -kForbidden);
  Product<MaxSum>(shape, previous, std::span(list, count), transitions.scores(),
                  [&](size_t i, auto arriving) HWY_ATTR {
                    const auto opens = hn::Eq(hn::LoadU(d, transitions.opens() + i), hn::Zero(d));
                    floor = hn::IfThenElse(opens, hn::Min(floor, arriving), floor);
                  });
  floor = hn::MinOfLanes(d, floor);
  count += ListWhere(shape, list + count, [&](size_t i) HWY_ATTR {
    return hn::Gt(hn::Add(hn::LoadU(d, previous + i), hn::LoadU(d, transitions.ceilings() + i)),
                  floor);
  });
  Product<MaxSum>(shape, previous, std::span(list, count), transitions.scores(), emit);
}

// The label with the highest row + into. It is nearly always the row's own leader, which does not
// depend on the label after it. So that is tried first, and the processor can run ahead on it.
template <class Shape>
HWY_INLINE Label BackPointer(Shape shape, const float* row, Label leader, const float* into) {
  const auto d = shape.d;
  const auto total = [&](size_t i) HWY_ATTR {
    return hn::Add(hn::LoadU(d, row + i), hn::LoadU(d, into + i));
  };
  // Among a few labels, the leader is too often wrong.
  if (shape.Stride() > 4) {
    const auto to_beat = hn::Set(d, row[leader] + into[leader]);
    size_t as_good = 0;
    for (size_t i = 0; i < shape.Stride(); i += hn::Lanes(d))
      as_good += hn::CountTrue(d, hn::Ge(total(i), to_beat));
    if (as_good == 1) [[likely]]
      return leader;
  }
  return ArgMax(shape, total).label;
}

// Keeps only maxima. The one back-pointer that matters at each position is found on the way back.
template <class Shape>
HWY_NOINLINE HWY_FLATTEN absl::Status Decode(Shape shape, const Lattice& lattice,
                                             EdgeScores& edge_scores, float* best,
                                             int32_t* contenders, Label* path) {
  const auto d = shape.d;
  const size_t stride = shape.Stride();
  const size_t length = lattice.length;
  const Transitions& transitions = *lattice.transitions;
  const EveryRow every_label{lattice.labels()};
  const bool prunes = transitions.gains() != nullptr || (Shape::kFixedVectors == 0 && stride > 64);
  std::copy_n(lattice.states, stride, best);
  for (size_t position = 1; position < length; ++position) {
    if (lattice.StopsAt(position)) return StoppedError();
    const float* previous = best + (position - 1) * stride;
    const float* states = lattice.states + position * stride;
    float* here = best + position * stride;
    const auto before = [&](size_t i) HWY_ATTR { return hn::LoadU(d, previous + i); };
    const Choice leader = ArgMax(shape, before);
    if (leader.score == kForbidden) return NoPathError();
    path[position - 1] = leader.label;
    // Taking the last maximum off keeps scores small, and so precise, at any length.
    const auto level = hn::Set(d, leader.score);
    const auto store = [&](size_t i, auto arriving) HWY_ATTR {
      hn::StoreU(hn::Add(hn::Sub(arriving, level), hn::LoadU(d, states + i)), d, here + i);
    };
    const Choice closer = !prunes || lattice.VariesAt(position) ? Choice{}
                          : transitions.closes()[leader.label] == 0
                              ? leader
                              : ArgMax(shape, [&](size_t i) HWY_ATTR {
                                  return hn::Add(before(i), hn::LoadU(d, transitions.closes() + i));
                                });
    if (closer.score == kForbidden) {
      Product<MaxSum>(shape, previous, every_label, edge_scores.Scores(position), store);
      continue;
    }
    if (Shape::kFixedVectors != 0 || transitions.gains() != nullptr) {
      ProductOfContenders(shape, transitions, previous, closer, contenders, store);
    } else {
      ProductAboveFloor(shape, transitions, previous, closer, contenders, store);
    }
    for (const auto& [label, after, scores] : transitions.continuations()) {
      here[label] = std::max(previous[after[0]] + scores[0], previous[after[1]] + scores[1]) -
                    leader.score + states[label];
    }
  }

  const float* row = best + (length - 1) * stride;
  Choice choice = ArgMax(shape, [&](size_t i) HWY_ATTR { return hn::LoadU(d, row + i); });
  if (choice.score == kForbidden) return NoPathError();
  path[length - 1] = choice.label;
  for (size_t position = length - 1; position > 0; --position) {
    row -= stride;
    const float* into = edge_scores.ScoresInto(position, choice.label);
    choice.label = BackPointer(shape, row, path[position - 1], into);
    path[position - 1] = choice.label;
  }
  return absl::OkStatus();
}

#if HWY_TARGET != HWY_SCALAR
// With up to four labels and no edge terms, a step is so short that the search on the way back
// would take longer than keeping every back-pointer. It leaves the same scores as Decode.
HWY_NOINLINE HWY_FLATTEN absl::Status DecodeFew(const Lattice& lattice, float* best,
                                                int32_t* pointers, Label* path) {
  const hn::FixedTag<float, 4> d;
  const hn::FixedTag<int32_t, 4> integers;
  const auto from = [&](size_t label) HWY_ATTR {
    return label < lattice.labels() ? hn::LoadU(d, lattice.transitions->scores() + 4 * label)
                                    : hn::Set(d, kForbidden);
  };
  const hn::Vec<decltype(d)> steps[] = {from(0), from(1), from(2), from(3)};
  const float* const states = lattice.states;
  const size_t length = lattice.length;
  auto row = hn::LoadU(d, states);
  for (size_t position = 1; position < length; ++position) {
    if (lattice.StopsAt(position)) return StoppedError();
    hn::StoreU(row, d, best + 4 * (position - 1));
    const auto level = hn::MaxOfLanes(d, row);
    if (hn::GetLane(level) == kForbidden) return NoPathError();
    const hn::Vec<decltype(d)> ways[] = {
        hn::Add(hn::Broadcast<0>(row), steps[0]), hn::Add(hn::Broadcast<1>(row), steps[1]),
        hn::Add(hn::Broadcast<2>(row), steps[2]), hn::Add(hn::Broadcast<3>(row), steps[3])};
    const auto arriving = hn::Max(hn::Max(ways[0], ways[1]), hn::Max(ways[2], ways[3]));
    auto pointer = hn::Set(integers, 3);
    for (int32_t label = 2; label >= 0; --label)
      pointer = hn::IfThenElse(hn::RebindMask(integers, hn::Eq(ways[label], arriving)),
                               hn::Set(integers, label), pointer);
    hn::StoreU(pointer, integers, pointers + 4 * position);
    row = hn::Add(hn::Sub(arriving, level), hn::LoadU(d, states + 4 * position));
  }
  hn::StoreU(row, d, best + 4 * (length - 1));
  const Choice last = ArgMax(RowShape<hn::FixedTag<float, 4>, 1>{d, 4},
                             [&](size_t /*column*/) HWY_ATTR { return row; });
  if (last.score == kForbidden) return NoPathError();
  Label label = path[length - 1] = last.label;
  for (size_t position = length - 1; position > 0; --position)
    label = path[position - 1] = pointers[4 * position + label];
  return absl::OkStatus();
}
#endif

absl::Status DecodeKernel(const Lattice& lattice, EdgeScores& edge_scores, float* best,
                          int32_t* contenders, Label* path) {
#if HWY_TARGET != HWY_SCALAR
  if (lattice.stride() == 4 && lattice.edges == nullptr)
    return DecodeFew(lattice, best, contenders, path);
#endif
  return WithRowShape(lattice.stride(), [&](auto shape) HWY_ATTR {
    return Decode(shape, lattice, edge_scores, best, contenders, path);
  });
}

Choice ChoiceAfterKernel(const float* best, const float* into, size_t stride, Choice above) {
  return WithRowShape(stride, [&](auto shape) HWY_ATTR {
    const auto d = shape.d;
    const auto ceiling = hn::Set(d, above.score);
    const auto above_label = hn::Set(d, static_cast<float>(above.label));
    return ArgMax(shape, [&](size_t i) HWY_ATTR {
      auto score = hn::LoadU(d, best + i);
      if (into != nullptr) score = hn::Add(score, hn::LoadU(d, into + i));
      const auto later_tie =
          hn::And(hn::Eq(score, ceiling), hn::Gt(hn::Iota(d, static_cast<float>(i)), above_label));
      return hn::IfThenElse(hn::Or(hn::Lt(score, ceiling), later_tie), score,
                            hn::Set(d, kForbidden));
    });
  });
}

}  // namespace chaintag::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chaintag {

HWY_EXPORT(DecodeKernel);
HWY_EXPORT(ChoiceAfterKernel);

absl::Status Viterbi::Run(const Lattice& lattice, std::vector<Label>& path) {
  lattice_ = &lattice;
  edge_scores_.Reset(lattice);
  path.resize(lattice.length);
  return HWY_DYNAMIC_DISPATCH(DecodeKernel)(
      lattice, edge_scores_, Scratch(best_, lattice.length * lattice.stride()),
      Scratch(labels_,
              std::max(2 * lattice.stride(), lattice.stride() == 4 ? 4 * lattice.length : 0)),
      path.data());
}

Choice Viterbi::ChoiceAfter(size_t position, Label next, const Choice* above) {
  const size_t stride = lattice_->stride();
  const bool last = position + 1 == lattice_->length;
  return HWY_DYNAMIC_DISPATCH(ChoiceAfterKernel)(
      best_.data() + position * stride,
      last ? nullptr : edge_scores_.ScoresInto(position + 1, next), stride,
      above != nullptr ? *above : Choice{.score = -kForbidden});
}

}  // namespace chaintag
#endif
