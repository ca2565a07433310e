#include "model/eval/near_copies.h"

#include <algorithm>
#include <array>

#include "model/features/hash.h"
#include "model/text/runs.h"

namespace chaintag {
namespace {

bool AreAlike(const DistinctTexts::Signature& a, const DistinctTexts::Signature& b) {
  std::vector<uint64_t> shared;
  std::ranges::set_intersection(a, b, std::back_inserter(shared));
  return 5 * shared.size() >= 3 * std::max(a.size(), b.size());
}

}  // namespace

DistinctTexts::Signature DistinctTexts::SignatureOf(const Column& tokens) {
  Signature signature;
  for (uint64_t previous = 0; const std::string_view token : tokens) {
    const uint64_t word = HashText(Folded(token)).id;
    signature.insert(signature.end(), {word, SeedFor(std::exchange(previous, word)) + word});
  }
  std::ranges::sort(signature);
  signature.erase(std::ranges::unique(signature).begin(), signature.end());
  return signature;
}

bool DistinctTexts::Offer(const Signature& signature) {
  constexpr size_t kBands = 16;
  // A band that very many share says little, and would make the search quadratic.
  constexpr size_t kMostInBand = 50;
  std::array<uint64_t, kBands> bands{};
  for (size_t row = 0; row < 2 * kBands; ++row) {
    uint64_t least = UINT64_MAX;
    for (const uint64_t part : signature) least = std::min(least, SeedFor(part ^ SeedFor(row)));
    bands[row / 2] += least;
  }
  for (const uint64_t band : bands) {
    const auto found = by_band_.find(band);
    if (found != by_band_.end() && std::ranges::any_of(found->second, [&](const Signature* taken) {
          return AreAlike(*taken, signature);
        }))
      return false;
  }
  for (const uint64_t band : bands) {
    if (by_band_[band].size() < kMostInBand) by_band_[band].push_back(&signature);
  }
  return true;
}

}  // namespace chaintag
