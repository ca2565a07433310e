#include "model/eval/paired_test.h"

#include <cmath>
#include <random>

namespace chaintag {

double PairedPValue(std::span<const Agreement> first, std::span<const Agreement> second) {
  // F1 is twice those that are right, over the known and the predicted together.
  struct Sums {
    int64_t right = 0;
    int64_t all = 0;
  };
  const auto sums_of = [](const Agreement& each) {
    return Sums{static_cast<int64_t>(each.correct),
                static_cast<int64_t>(each.known + each.predicted)};
  };
  Agreement first_total;
  Agreement second_total;
  std::vector<Sums> changes;
  for (size_t index = 0; index < first.size(); ++index) {
    first_total += first[index];
    second_total += second[index];
    const Sums a = sums_of(first[index]);
    const Sums b = sums_of(second[index]);
    if (a.right != b.right || a.all != b.all) changes.push_back({b.right - a.right, b.all - a.all});
  }
  const auto gap_after = [a = sums_of(first_total), b = sums_of(second_total)](Sums moved) {
    const auto f1 = [](int64_t right, int64_t all) {
      return all == 0 ? 0 : 2 * static_cast<double>(right) / static_cast<double>(all);
    };
    return std::abs(f1(a.right + moved.right, a.all + moved.all) -
                    f1(b.right - moved.right, b.all - moved.all));
  };

  constexpr size_t kMostExact = 16;
  constexpr size_t kTosses = 10'000;
  const bool is_exact = changes.size() <= kMostExact;
  const size_t trials = is_exact ? size_t{1} << changes.size() : kTosses;
  const double observed = gap_after({}) - 1e-12;
  std::mt19937_64 coins(changes.size());
  size_t as_far = 0;
  // Trial 0 is what happened.
  for (size_t trial = 0; trial < trials; ++trial) {
    Sums moved;
    uint64_t swaps = trial;
    for (size_t index = 0; trial != 0 && index < changes.size(); ++index, swaps >>= 1) {
      if (!is_exact && index % 64 == 0) swaps = coins();
      const auto is_swapped = static_cast<int64_t>(swaps & 1);
      moved = {moved.right + is_swapped * changes[index].right,
               moved.all + is_swapped * changes[index].all};
    }
    as_far += gap_after(moved) >= observed ? 1 : 0;
  }
  return static_cast<double>(as_far) / static_cast<double>(trials);
}

}  // namespace chaintag
