#include "model/scoring/word_cache.h"

#include <algorithm>

namespace chaintag {

WordCache::WordCache(const Extractor& extractor, const Scorer& scorer)
    : extractor_(extractor), scorer_(scorer) {
  constexpr size_t kMostBytes = size_t{24} << 20;
  extraction_.tables = scorer.tables();
  const auto& plans = extractor.word_plans();
  const size_t remembered =
      std::count_if(plans.begin(), plans.end(), [](const auto& plan) { return plan.remembered; });
  for (const Extractor::WordPlan& plan : plans) {
    Words& words = columns_.emplace_back();
    if (!plan.remembered) continue;
    words.slots = plan.end_position - plan.first_position;
    words.rows.assign(words.slots * scorer.stride(), 0);
    const size_t word_bytes =
        words.rows.size() * sizeof(float) + (plan.shared.size() + 2) * sizeof(TextHash);
    words.capacity = kMostBytes / remembered / word_bytes + 1;
  }
}

void WordCache::Begin(float* scores) {
  scores_ = scores;
  // The last sequence may have failed halfway.
  for (Words& words : columns_) words.waiting.clear();
}

void WordCache::Learn(size_t column, std::string_view word, size_t id) {
  const Extractor::WordPlan& plan = extractor_.word_plans()[column];
  Words& words = columns_[column];
  const size_t stride = scorer_.stride();
  words.hashes.resize((id + 1) * plan.shared.size());
  words.rows.resize(((id + 2) * words.slots + scorer_.margin()) * stride);
  float* row = &words.rows[(id + 1) * words.slots * stride];
  std::fill_n(row, words.slots * stride, 0.0F);
  extractor_.ExtractWord(column, word, extraction_, words.hashes.data() + id * plan.shared.size());
  scorer_.AddStateRows(extraction_.StateKeys(), hits_, row + -plan.first_position * stride);
}

std::span<const TextHash* const> WordCache::Recall(size_t column,
                                                   std::span<const std::string_view> cells,
                                                   size_t position) {
  constexpr size_t kWordsAtOnce = 64;
  const Extractor::WordPlan& plan = extractor_.word_plans()[column];
  Words& words = columns_[column];
  const size_t shared = plan.shared.size();
  const size_t row_size = words.slots * scorer_.stride();
  AddWaiting(words);
  const size_t count = std::min({cells.size(), kWordsAtOnce, words.capacity});
  if (words.ids.size() + count > words.capacity) words.ids.clear();
  std::array<uint64_t, kWordsAtOnce> ids;
  for (size_t i = 0; i < count; ++i) words.ids.prefetch(ids[i] = HashText(cells[i]).id);
  words.waiting.assign(count + 2 * (words.slots - 1) + kStrandSlack, 0);
  words.waiting_scores = scores_ + (static_cast<ptrdiff_t>(position) + plan.first_position) *
                                       static_cast<ptrdiff_t>(scorer_.stride());
  for (size_t i = 0; i < count; ++i) {
    const auto [entry, is_new] = words.ids.try_emplace(ids[i], words.ids.size());
    ids[i] = entry->second;
    if (is_new) Learn(column, cells[i], ids[i]);
    const size_t begin = (ids[i] + 1) * row_size;
    __builtin_prefetch(words.hashes.data() + ids[i] * shared);
    for (size_t cell = 0; cell < row_size; cell += 32)
      __builtin_prefetch(words.rows.data() + begin + cell);
    words.waiting[words.slots - 1 + i] = begin;
  }
  hashes_.resize(count);
  for (size_t i = 0; i < count; ++i) hashes_[i] = words.hashes.data() + ids[i] * shared;
  return hashes_;
}

void WordCache::AddWaiting(Words& words) {
  if (words.waiting.empty()) return;
  const size_t stride = scorer_.stride();
  const size_t spill = words.slots - 1;
  Strand* strands = Scratch(strands_, words.slots);
  for (size_t slot = 0; slot < words.slots; ++slot)
    strands[slot] = {&words.waiting[spill - slot], slot * stride};
  AddStrands(words.rows.data(), {strands, words.slots}, stride,
             words.waiting.size() - spill - kStrandSlack, words.waiting_scores);
  words.waiting.clear();
}

}  // namespace chaintag
