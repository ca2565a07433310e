#pragma once

#include "model/features/extractor.h"
#include "model/features/word_key.h"

namespace chaintag {

// The distinct words of a column, so that what depends on one word alone is worked out once. Each
// has a record: its key, the hashes that it shares with its context, and a payload that is the
// owner's. These lie together, since the time goes on fetching them. A record is known by where it
// begins. The first is all zeros, and the next are for the places of the margins.
//
// For one thread. What it is given must outlive it.
class WordTable {
 public:
  // The margins' records are new. The payload is in floats.
  WordTable(const Extractor& extractor, const WordColumn& column, size_t payload_size);

  // With the first.
  size_t size() const { return records_.size() / record_size_; }
  size_t record_size() const { return record_size_; }
  // What it takes with room for so many records.
  size_t BytesFor(size_t count) const;
  // There must always be room for the words that Find is about to be given.
  // It is likely to need room for `most` in the end.
  void Reserve(size_t count, size_t most = 0);
  // Keeps the margins and the room.
  void ForgetWords();

  // Writes the record of each of some places of a batch. Returns the words that are new, which have
  // the last records, and must be learned before anything else is done.
  std::span<const std::string_view> Find(const InputBatch& batch, Extent places, uint32_t* found);
  // Makes the keys of the new words, and keeps what they share. Returns the first's record.
  uint32_t Learn(Extraction& keys);
  // Sets the shared attributes at those places, for Extractor::ExtractContext.
  void Share(Extent places, const uint32_t* found, Extraction& context) const;

  // Add a record to it, to get that record's payload.
  float* payloads() { return records_.data() + payload_start_; }

 private:
  WordKey KeyAt(uint32_t record) const;
  uint32_t& SlotOf(const WordKey& key);
  uint32_t FindOrAdd(std::string_view word, const WordKey& key);

  const Extractor& extractor_;
  const WordColumn& column_;
  const size_t payload_start_;
  const size_t record_size_;
  const size_t first_word_;  // Its record.
  Buffer<float> records_;
  Buffer<uint32_t> slots_;  // A record is at its key's slot, or the next that was free.
  size_t first_new_;
  Column new_words_;
  Column words_;  // Scratch, by place, as is the next.
  Buffer<WordKey> keys_;
};

}  // namespace chaintag
