#include "model/dataset/example_keys.h"

#include <numeric>

namespace chaintag {
namespace {

// Has the table learn its new words, and lists their keys word by word.
void Learn(ExampleKeys::Words& words, ExampleKeys::NewWords& made) {
  const size_t first = words.table.Learn(made.keys) / words.table.record_size();
  const size_t count = words.table.size() - first;
  for (size_t word = 0; word < count; ++word) {
    for (const size_t id : words.column.shared)
      words.texts.push_back(words.storage.Keep(made.keys.attributes.values[id].texts[word]));
  }
  const auto width = static_cast<uint32_t>(words.column.width);
  std::vector<size_t>& ends = made.occurrences.ends;
  ends.assign(count, 0);
  for (const Key& key : made.keys.keys) ++ends[key.place / width];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), size_t{0});
  made.occurrences.items.resize(made.keys.keys.size());
  made.digests.assign(count, 0);
  for (uint32_t index = 0; const Key& key : made.keys.keys) {
    const uint32_t word = key.place / width;
    made.occurrences.items[ends[word]++] = {index++, static_cast<int32_t>(key.place % width),
                                            key.value};
    made.digests[word] =
        WordKey{made.digests[word], key.hash + std::bit_cast<uint32_t>(key.value)}.Spread();
  }
}

}  // namespace

ExampleKeys::Words::Words(const Extractor& extractor, const WordColumn& of)
    : column(of), table(extractor, of, 0), texts(of.shared.size()) {
  Learn(*this, padding);
}

ExampleKeys::ExampleKeys(const Extractor& extractor) : extractor_(extractor) {
  context_.with_texts = true;
  for (const WordColumn& column : extractor.word_columns()) words_.emplace_back(extractor, column);
}

absl::Status ExampleKeys::Extract(const InputBatch& batch) {
  // Examples tells words apart by their keys, so one that is made again does no harm.
  constexpr size_t kMostWords = 50'000;
  if (std::ranges::any_of(words_,
                          [](const Words& each) { return each.table.size() > kMostWords; })) {
    words_.clear();
    for (const WordColumn& column : extractor_.word_columns())
      words_.emplace_back(extractor_, column);
  }
  extractor_.PrepareContext(batch, context_);
  for (Words& words : words_) FindWords(batch, words);
  CHAINTAG_TRY(extractor_.ExtractContext(batch, context_));
  DealOutContext(batch.layout);
  return absl::OkStatus();
}

void ExampleKeys::FindWords(const InputBatch& batch, Words& words) {
  const Extent places{0, batch.layout.places};
  WordTable& table = words.table;
  if (table.size() + places.length > words.room)
    table.Reserve(words.room = std::bit_ceil(table.size() + places.length));
  words.numbers.resize(places.length);
  table.Find(batch, places, words.numbers.data());
  Learn(words, words.fresh);
  table.Share(places, words.numbers.data(), context_);
  for (uint32_t& number : words.numbers) number /= static_cast<uint32_t>(table.record_size());
  const std::vector<size_t>& shared = words.column.shared;
  for (size_t index = 0; index < shared.size(); ++index) {
    std::string_view* texts = context_.attributes.values[shared[index]].texts.data();
    for (const uint32_t number : words.numbers)
      *texts++ = words.texts[number * shared.size() + index];
  }
}

// A group's keys are in the order of their places. Those that reach no position are dropped.
void ExampleKeys::DealOutContext(const BatchLayout& layout) {
  members_.resize(std::max(members_.size(), layout.extents.size()));
  for (size_t member = 0; member < layout.extents.size(); ++member) members_[member].clear();
  for (size_t group = 0; group < extractor_.groups().size(); ++group) {
    const auto slots = static_cast<int32_t>(extractor_.groups()[group].slots);
    const std::span<const Key> keys = context_.KeysOf(group);
    const Key* key = keys.data();
    for (size_t member = 0; const auto [first, length] : layout.extents) {
      const auto end = static_cast<int32_t>(first + length);
      for (; key != keys.data() + keys.size() && key->place < end; ++key) {
        const int32_t position = key->place - static_cast<int32_t>(first);
        if (position > -slots)
          members_[member].push_back(
              {static_cast<uint32_t>(key - context_.keys.data()), position, key->value});
      }
      ++member;
    }
  }
}

}  // namespace chaintag
