#include "model/dataset/exchange_clustering.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace chaintag {
namespace {

// The log likelihood is Σ n log n over the bigrams of classes, less twice that over the classes.
class Exchange {
 public:
  Exchange(std::span<const uint32_t> text, size_t words, size_t classes)
      : text_(text),
        classes_(classes),
        starts_(words + 1),
        order_(words),
        class_of_(words),
        sizes_(classes) {
    for (size_t count = 1; count < table_.size(); ++count)
      table_[count] = static_cast<double>(count) * std::log(count);
    for (const uint32_t word : text) ++starts_[word];
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, std::greater(), [&](uint32_t word) { return starts_[word]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    places_.resize(text.size());
    for (size_t place = text.size(); place-- > 0;) places_[--starts_[text[place]]] = place;

    // The commonest words start with a class each, and the rest share the last.
    for (size_t rank = 0; rank < words; ++rank)
      class_of_[order_[rank]] = std::min(rank, classes - 1);
    for (std::vector<uint32_t>& side : bigrams_) side.resize(classes * classes);
    for (size_t place = 0; place < text.size(); ++place) {
      ++sizes_[class_of_[text[place]]];
      if (place > 0) Count(place - 1, 1);
    }
  }

  // Words that are too few to disturb each other choose at once, and then move one by one. Returns
  // how many moved.
  size_t Sweep(ThreadTeam& team) {
    constexpr size_t kBatches = 1'000;
    size_t moved = 0;
    std::vector<uint32_t> chosen;
    for (size_t first = 0, end = 0; first < order_.size(); first = end) {
      for (size_t uses = 0; end < order_.size() && uses <= text_.size() / kBatches; ++end)
        uses += PlacesOf(order_[end]).size();
      chosen.resize(end - first);
      const size_t parts = std::min(team.size(), chosen.size());
      team.ParallelFor(parts, [&](size_t part) {
        std::vector<double> gains(classes_);
        std::vector<uint32_t> neighbours(classes_);
        for (size_t index = part; index < chosen.size(); index += parts)
          chosen[index] = BestClass(order_[first + index], gains, neighbours);
      });
      for (size_t index = 0; index < chosen.size(); ++index)
        moved += Move(order_[first + index], chosen[index]) ? 1 : 0;
    }
    return moved;
  }

  std::vector<uint32_t> Finish() && { return std::move(class_of_); }

 private:
  std::span<const uint32_t> PlacesOf(uint32_t word) const {
    return std::span(places_).subspan(starts_[word], starts_[word + 1] - starts_[word]);
  }

  double NLogN(size_t count) const {
    return count < table_.size() ? table_[count] : static_cast<double>(count) * std::log(count);
  }

  // The bigram that starts at a place.
  void Count(size_t place, uint32_t change) {
    const uint32_t first = class_of_[text_[place]];
    const uint32_t second = class_of_[text_[place + 1]];
    bigrams_[0][first * classes_ + second] += change;
    bigrams_[1][second * classes_ + first] += change;
  }

  uint32_t BestClass(uint32_t word, std::span<double> gains, std::span<uint32_t> neighbours) const {
    const uint32_t own = class_of_[word];
    // The word's own class is counted as it would be without the word.
    const auto add_gains = [&](const uint32_t* counts, uint32_t more, double times) {
      const double kept = gains[own];
      for (size_t each = 0; each < classes_; ++each)
        gains[each] += times * (NLogN(counts[each] + more) - NLogN(counts[each]));
      gains[own] = kept + times * (NLogN(counts[own]) - NLogN(counts[own] - more));
    };
    std::ranges::fill(gains, 0);
    add_gains(sizes_.data(), PlacesOf(word).size(), -2);
    for (size_t side = 0; side < 2; ++side) {
      for (const uint32_t place : PlacesOf(word)) {
        const size_t other = side == 0 ? place - size_t{1} : place + 1;
        if (other < text_.size()) ++neighbours[class_of_[text_[other]]];
      }
      for (size_t each = 0; each < classes_; ++each) {
        if (neighbours[each] != 0)
          add_gains(&bigrams_[side][each * classes_], std::exchange(neighbours[each], 0), 1);
      }
    }
    return std::ranges::max_element(gains) - gains.begin();
  }

  bool Move(uint32_t word, uint32_t to) {
    if (class_of_[word] == to) return false;
    const auto count_all = [&](uint32_t change) {
      for (const uint32_t place : PlacesOf(word)) {
        sizes_[class_of_[word]] += change;
        if (place > 0 && text_[place - 1] != word) Count(place - 1, change);
        if (place + 1 < text_.size()) Count(place, change);
      }
    };
    count_all(-1U);
    class_of_[word] = to;
    count_all(1);
    return true;
  }

  const std::span<const uint32_t> text_;
  const size_t classes_;
  std::vector<double> table_ = std::vector<double>(size_t{1} << 16);
  std::vector<uint32_t> starts_;  // Of each word's places.
  std::vector<uint32_t> places_;
  std::vector<uint32_t> order_;  // The commonest first.
  std::vector<uint32_t> class_of_;
  std::vector<uint32_t> sizes_;
  std::array<std::vector<uint32_t>, 2> bigrams_;  // By the first class, and by the second.
};

}  // namespace

std::vector<uint32_t> ClusterByExchange(std::span<const uint32_t> text, size_t words,
                                        size_t classes, ThreadTeam& team) {
  constexpr size_t kMostSweeps = 8;
  Exchange exchange(text, words, classes);
  for (size_t sweep = 0; sweep < kMostSweeps; ++sweep) {
    if (exchange.Sweep(team) == 0) break;
  }
  return std::move(exchange).Finish();
}

}  // namespace chaintag
