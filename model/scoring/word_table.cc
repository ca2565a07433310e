#include "model/scoring/word_table.h"

#include <algorithm>
#include <bit>

namespace chaintag {
namespace {

// Few words are then away from their own slot, and the common ones, which came first, are not.
constexpr size_t kSlotsPerWord = 4;
constexpr size_t kLineFloats = BucketView::kLineSize / sizeof(float);
constexpr size_t kKeyFloats = sizeof(WordKey) / sizeof(float);
constexpr size_t kHashFloats = sizeof(TextHash) / sizeof(float);

}  // namespace

WordTable::WordTable(const Extractor& extractor, const WordColumn& column, size_t payload_size)
    : extractor_(extractor),
      column_(column),
      payload_start_(kKeyFloats + column.shared.size() * kHashFloats),
      record_size_((payload_start_ + payload_size + kLineFloats - 1) / kLineFloats * kLineFloats),
      first_word_((1 + 2 * extractor.margin()) * record_size_),
      records_(first_word_, 0),
      first_new_(record_size_) {}

size_t WordTable::BytesFor(size_t count) const {
  // The records are copied as they grow, and their last huge page is resident as a whole.
  return (count * record_size_ * 5 / 3 + 2 * count * kSlotsPerWord) * sizeof(float);
}

void WordTable::Reserve(size_t count, size_t most) {
  // Pages take no memory until they are written, and a large table is costly to move.
  constexpr size_t kLarge = size_t{1} << 18;
  records_.reserve((count * record_size_ < kLarge ? count : std::max(count, most)) * record_size_);
  slots_.assign(std::bit_ceil(count) * kSlotsPerWord, 0);
  for (size_t record = first_word_; record < records_.size(); record += record_size_)
    SlotOf(KeyAt(record)) = record;
}

void WordTable::ForgetWords() {
  records_.resize(first_word_);
  std::fill(slots_.begin(), slots_.end(), 0);
}

WordKey WordTable::KeyAt(uint32_t record) const {
  WordKey key;
  std::memcpy(&key, &records_[record], sizeof key);
  return key;
}

uint32_t& WordTable::SlotOf(const WordKey& key) {
  for (uint64_t slot = key.Spread();; ++slot) {
    uint32_t& record = slots_[slot & (slots_.size() - 1)];
    if (record == 0 || KeyAt(record) == key) return record;
  }
}

[[gnu::noinline]] uint32_t WordTable::FindOrAdd(std::string_view word, const WordKey& key) {
  uint32_t& record = SlotOf(key);
  if (record != 0) return record;
  record = records_.size();
  records_.resize(record + record_size_, 0);
  std::memcpy(&records_[record], &key, sizeof key);
  new_words_.push_back(word);
  return record;
}

std::span<const std::string_view> WordTable::Find(const InputBatch& batch, Extent places,
                                                  uint32_t* found) {
  const size_t margin = batch.layout.margin;
  const size_t last_slot = slots_.size() - 1;
  words_.resize(std::max(words_.size(), places.length));
  WordKey* const keys = Scratch(keys_, places.length);
  // First each place gets the record at its word's slot, which is nearly always the right one.
  for (size_t member = 0; const auto [first, length] : batch.layout.extents) {
    const Column& cells = batch.inputs[member++].columns[column_.column];
    const size_t end = std::min(first + length + margin, places.first + places.length);
    for (size_t place = std::max(first - margin, places.first); place < end; ++place) {
      const size_t i = place - places.first;
      if (place - first >= length) {
        keys[i] = {};
        found[i] = (1 + margin + place - first - (place < first ? 0 : length)) * record_size_;
        continue;
      }
      keys[i] = WordKey::Of(words_[i] = cells[place - first]);
      found[i] = slots_[keys[i].Spread() & last_slot];
      for (size_t at = 0; at < record_size_; at += kLineFloats)
        __builtin_prefetch(&records_[found[i] + at]);
    }
  }
  first_new_ = records_.size();
  new_words_.clear();
  for (size_t i = 0; i < places.length; ++i) {
    if (KeyAt(found[i]) != keys[i]) [[unlikely]]
      found[i] = FindOrAdd(words_[i], keys[i]);
  }
  return new_words_;
}

uint32_t WordTable::Learn(Extraction& keys) {
  if (first_new_ < first_word_) {
    extractor_.ExtractPadding(column_, keys);
  } else {
    extractor_.ExtractWords(column_, new_words_, keys);
  }
  for (size_t at = kKeyFloats; const size_t id : column_.shared) {
    const TextHash* hash = keys.attributes.values[id].hashes.data();
    for (size_t record = first_new_; record < records_.size(); record += record_size_)
      std::memcpy(&records_[record + at], hash++, sizeof(TextHash));
    at += kHashFloats;
  }
  return first_new_;
}

void WordTable::Share(Extent places, const uint32_t* found, Extraction& context) const {
  for (size_t at = kKeyFloats; const size_t id : column_.shared) {
    TextHash* const hashes = &context.attributes.values[id].hashes[places.first];
    for (size_t i = 0; i < places.length; ++i)
      std::memcpy(hashes + i, &records_[found[i] + at], sizeof(TextHash));
    at += kHashFloats;
  }
}

}  // namespace chaintag
