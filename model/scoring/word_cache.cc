#include "model/scoring/word_cache.h"

#include <algorithm>
#include <bit>

namespace chaintag {
namespace {

constexpr size_t kMostBytesOfWords = size_t{24} << 20;
// The records of the places that are taken at once should stay in the processor's cache.
constexpr size_t kFloatsAtOnce = size_t{32} << 10;
constexpr size_t kFewestAtOnce = 16;
constexpr size_t kMostAtOnce = 256;

}  // namespace

// Only the last slot of a word's scores has a whole stride. What is read past the others is added
// past the labels, where scores stay forbidden.
WordCache::WordCache(const Extractor& extractor, const WordColumn& column, const Scorer& scorer,
                     MemoryMeter* meter)
    : column_(column),
      scorer_(scorer),
      appetite_(extractor.AppetiteFor(true)),
      claim_(meter),
      table_(extractor, column, (column.width - 1) * scorer.labels() + scorer.stride()),
      at_once_(std::clamp(kFloatsAtOnce / table_.record_size(), kFewestAtOnce, kMostAtOnce)),
      capacity_(
          std::max(table_.size() + at_once_, kMostBytesOfWords / extractor.word_columns().size() /
                                                 (table_.record_size() * sizeof(float)))),
      found_(at_once_ + 2 * (column.width - 1) + kStrandSlack, 0) {
  // The earliest word comes first, so a sum is the same however the places are cut up.
  for (size_t earlier = 0; earlier < column.width; ++earlier)
    strands_.push_back({&found_[earlier], (column.width - 1 - earlier) * scorer.labels()});
  Scratch scratch(scorer.layout(), nullptr);
  Learn(scratch);
}

void WordCache::MakeRoom(size_t count) {
  if (table_.size() + count <= room_) return;
  const size_t larger = std::min(std::bit_ceil(table_.size() + count), capacity_);
  if (larger > room_ && claim_.TryRaiseForCache(table_.BytesFor(larger)))
    table_.Reserve(room_ = larger, capacity_);
  if (table_.size() + count > room_) table_.ForgetWords();
  if (table_.size() + count <= room_) return;
  claim_.Raise(table_.BytesFor(room_ = table_.size() + count));
  table_.Reserve(room_);
}

void WordCache::Learn(Scratch& scratch) {
  const size_t first = table_.Learn(scratch.keys);
  const size_t count = table_.size() - first / table_.record_size();
  const size_t labels = scorer_.labels();
  scratch.hits.clear();
  scorer_.layout()
      .index(Scope::kWord)
      .Find(scratch.keys.keys, scorer_.packed().data(), scratch.hits);
  scratch.scores.Fill(count * column_.width, 0);
  AddRows(scorer_.packed().data(), scratch.hits, scorer_.stride(), scratch.scores.At(0));
  for (size_t word = 0; word < count; ++word) {
    float* const payload = table_.payloads() + first + word * table_.record_size();
    for (size_t slot = 0; slot < column_.width; ++slot)
      std::copy_n(scratch.scores.At(word * column_.width + slot), labels, payload + slot * labels);
  }
}

void WordCache::Score(const InputBatch& batch, Scratch& scratch, ScoreMatrix& states,
                      Extraction& context) {
  const size_t spill = column_.width - 1;
  uint32_t* const found = &found_[spill];
  for (size_t first = 0; first < batch.layout.places; first += at_once_) {
    const Extent places{first, std::min(at_once_, batch.layout.places - first)};
    MakeRoom(places.length);
    if (const auto words = table_.Find(batch, places, found); !words.empty()) {
      size_t bytes = 0;
      for (const std::string_view word : words) bytes += word.size();
      scratch.claim.Raise(appetite_.ForText(bytes, words.size()) +
                          words.size() * (appetite_.per_place + table_.BytesFor(1)));
      Learn(scratch);
    }
    table_.Share(places, found, context);
    std::fill_n(found + places.length, spill + kStrandSlack, 0);
    AddStrands(table_.payloads(), strands_, scorer_.stride(), places.length + spill,
               states.At(first + column_.first_offset));
  }
}

}  // namespace chaintag
