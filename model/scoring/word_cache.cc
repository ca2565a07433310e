#include "model/scoring/word_cache.h"

#include <algorithm>
#include <bit>
#include <optional>

namespace chaintag {
namespace {

constexpr size_t kWordsAtOnce = 128;
// Few words are then away from home, and the common ones, which came first, are not among them.
constexpr size_t kPlacesPerWord = 4;
constexpr size_t kLineCells = KeyLines::kLineSize / sizeof(float);
constexpr size_t kKeyCells = sizeof(WordKey) / sizeof(float);
constexpr size_t kHashCells = sizeof(TextHash) / sizeof(float);

}  // namespace

WordCache::WordCache(const Extractor& extractor, const Scorer& scorer, MemoryMeter* meter)
    : extractor_(extractor), scorer_(scorer), claim_(meter) {
  constexpr size_t kMostCells = (size_t{24} << 20) / sizeof(float);
  extraction_.tables = scorer.tables();
  const auto& plans = extractor.word_plans();
  const size_t remembered =
      std::count_if(plans.begin(), plans.end(), [](const auto& plan) { return plan.remembered; });
  for (const Extractor::WordPlan& plan : plans) {
    Words& words = columns_.emplace_back();
    if (!plan.remembered) continue;
    // Only the last position's scores are padded. What lies past the others goes to the padding of
    // a row of scores, which stays forbidden.
    const size_t slots = plan.end_position - plan.first_position;
    words.scores_start = kKeyCells + plan.shared.size() * kHashCells;
    const size_t cells = words.scores_start + (slots - 1) * scorer.labels() + scorer.stride();
    words.record_size = (cells + kLineCells - 1) / kLineCells * kLineCells;
    words.capacity = kMostCells / remembered / words.record_size + 1;
    words.records.assign(words.record_size, 0);
    words.waiting.assign(kWordsAtOnce + 2 * (slots - 1) + kStrandSlack, 0);
    words.strands.resize(slots);
    words.first_position = plan.first_position;
  }
}

WordKey WordCache::Words::KeyAt(uint32_t record) const {
  WordKey key;
  std::memcpy(&key, &records[record], sizeof key);
  return key;
}

uint32_t& WordCache::Words::PlaceOf(const WordKey& key) {
  for (uint64_t place = key.Spread();; ++place) {
    uint32_t& record = table[place & (table.size() - 1)];
    if (record == 0 || KeyAt(record) == key) return record;
  }
}

size_t WordCache::Words::BytesFor(size_t count) const {
  // The records are copied as they grow, and their last huge page is resident as a whole.
  return (count * record_size * 5 / 3 + 2 * count * kPlacesPerWord) * sizeof(float);
}

void WordCache::MakeRoom(size_t count, Words& words) {
  const size_t record_size = words.record_size;
  if (words.records.size() + count * record_size <= words.room * record_size) return;
  const size_t needed = words.records.size() / record_size + count;
  const size_t larger = std::min(std::bit_ceil(needed), words.capacity + 1);
  const size_t bytes = claim_.bytes() - words.BytesFor(words.room) + words.BytesFor(larger);
  if (count >= words.room) claim_.Raise(bytes);
  if (claim_.TryRaiseForCache(bytes)) words.room = larger;
  if (needed > words.room) words.records.resize(record_size);
  words.records.reserve(words.room * record_size);
  words.table.assign(std::bit_ceil(words.room) * kPlacesPerWord, 0);
  for (size_t record = record_size; record < words.records.size(); record += record_size)
    words.PlaceOf(words.KeyAt(record)) = record;
}

void WordCache::Begin(float* scores, size_t length) {
  scores_ = scores;
  length_ = length;
  // The last sequence may have failed halfway.
  for (Words& words : columns_) words.waiting_count = 0;
}

[[gnu::noinline]] uint32_t WordCache::FindOrLearn(size_t column, std::string_view word,
                                                  const WordKey& key) {
  Words& words = columns_[column];
  uint32_t& record = words.PlaceOf(key);
  if (record != 0) return record;
  // An absurdly long word gets scratch space of its own, so that none of that size is kept.
  constexpr size_t kLongestWord = 1024;
  MemoryClaim long_claim(claim_.meter());
  std::optional<Extraction> long_extraction;
  if (word.size() > kLongestWord) {
    long_claim.Raise(extractor_.AppetiteFor(true).ForText(word.size(), 1));
    long_extraction.emplace();
  }
  Extraction& extraction = long_extraction ? *long_extraction : extraction_;
  const size_t stride = scorer_.stride();
  const size_t slots = words.strands.size();
  shared_.resize(extractor_.word_plans()[column].shared.size());
  own_scores_.assign((slots + scorer_.margin()) * stride, 0);
  extractor_.ExtractWord(column, word, extraction, shared_.data());
  scorer_.AddStateRows(KeySpace::kOtherStates, extraction.StateKeys(), hits_,
                       &own_scores_[-words.first_position * stride]);

  record = words.records.size();
  words.records.resize(record + words.record_size, 0);
  float* const cells = &words.records[record];
  std::memcpy(cells, &key, sizeof key);
  for (size_t index = 0; index < shared_.size(); ++index)
    std::memcpy(cells + kKeyCells + index * kHashCells, &shared_[index], sizeof(TextHash));
  for (size_t slot = 0; slot < slots; ++slot)
    std::copy_n(&own_scores_[slot * stride], scorer_.labels(),
                cells + words.scores_start + slot * scorer_.labels());
  return record;
}

void WordCache::Recall(size_t column, std::span<const std::string_view> cells,
                       std::span<TextHash* const> shared) {
  Words& words = columns_[column];
  const size_t spill = words.strands.size() - 1;
  uint32_t* const found = &words.waiting[spill];
  std::array<WordKey, kWordsAtOnce> keys;
  for (size_t first = 0, count = 0; first < cells.size(); first += count) {
    count = std::min({cells.size() - first, kWordsAtOnce, words.capacity});
    AddWaiting(words);
    MakeRoom(count, words);
    const size_t last_place = words.table.size() - 1;
    const size_t record_size = words.record_size;
    for (size_t i = 0; i < count; ++i) {
      keys[i] = WordKey::Of(cells[first + i]);
      found[i] = words.table[keys[i].Spread() & last_place];
      const float* const record = words.records.data() + found[i];
      for (size_t cell = 0; cell < record_size; cell += kLineCells)
        __builtin_prefetch(record + cell);
    }
    for (size_t i = 0; i < count; ++i) {
      if (words.KeyAt(found[i]) != keys[i]) [[unlikely]]
        found[i] = FindOrLearn(column, cells[first + i], keys[i]);
      const float* hash = &words.records[found[i] + kKeyCells];
      for (TextHash* const run : shared) {
        std::memcpy(run + first + i, hash, sizeof(TextHash));
        hash += kHashCells;
      }
    }
    std::fill_n(found + count, spill + kStrandSlack, 0);
    words.waiting_position = first;
    words.waiting_count = count;
  }
}

void WordCache::AddWaiting(Words& words) {
  if (words.waiting_count == 0) return;
  const size_t spill = words.strands.size() - 1;
  // The positions that the words cover, less those outside the sequence.
  const auto covered = static_cast<ptrdiff_t>(words.waiting_position) + words.first_position;
  const size_t begin = std::max<ptrdiff_t>(covered, 0);
  const size_t end = std::min(length_, covered + std::exchange(words.waiting_count, 0) + spill);
  for (size_t slot = 0; slot <= spill; ++slot)
    words.strands[slot] = {&words.waiting[spill - slot + begin - covered],
                           words.scores_start + slot * scorer_.labels()};
  AddStrands(words.records.data(), words.strands, scorer_.stride(), end - begin,
             scores_ + begin * scorer_.stride());
}

}  // namespace chaintag
