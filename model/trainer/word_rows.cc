#include "model/trainer/word_rows.h"

#include <algorithm>

#include "model/optimize/vector_math.h"

namespace chaintag {
namespace {

struct Word {
  size_t count;
  size_t first_use;
  size_t column;
  uint32_t id;
};

// Those that are used more than once, the commonest first.
std::vector<Word> RecurringWords(const Examples& examples) {
  std::vector<Word> all;
  for (size_t column = 0; column < examples.vocabularies().size(); ++column) {
    std::vector<Word> words(examples.vocabularies()[column].words.size());
    for (size_t index = 0, use = 0; index < examples.size(); ++index) {
      for (const uint32_t id : examples.WordsOf(examples[index], column)) {
        if (words[id].count++ == 0) words[id] = {1, use, column, id};
        ++use;
      }
    }
    std::ranges::copy_if(words, std::back_inserter(all),
                         [](const Word& word) { return word.count > 1; });
  }
  std::ranges::sort(all, [](const Word& a, const Word& b) {
    return std::tie(b.count, a.column, a.first_use) < std::tie(a.count, b.column, b.first_use);
  });
  return all;
}

// In dense weights that could be added in the same time.
size_t CostOf(Row row) {
  constexpr size_t kForHit = 24;
  constexpr size_t kForSparseFloat = 4;
  return row.shape == 0 ? 0 : kForHit + row.size() * (row.sparse() ? kForSparseFloat : 1);
}

}  // namespace

WordRows::WordRows(const Examples& examples, std::span<const Row> entry_rows, bool sums,
                   size_t threads, Scorer& scorer)
    : stride_(scorer.stride()) {
  // A part should stay in the first-level cache.
  constexpr size_t kFloatsInPart = 4096;
  for (const Vocabulary& vocabulary : examples.vocabularies())
    rows_.emplace_back(vocabulary.words.size());
  if (!sums) return;
  // A row also goes through memory: when it is summed and read, and in each thread's gradient.
  const size_t trips = 3 * (1 + threads);
  size_t end = scorer.packed().size();
  const size_t limit = std::min<size_t>(2 * end + (size_t{1} << 20), INT32_MAX);
  for (const auto& [count, first_use, column, id] : RecurringWords(examples)) {
    const Vocabulary& vocabulary = examples.vocabularies()[column];
    const size_t size = vocabulary.width * stride_;
    size_t cost = 0;
    for (const Occurrence& own : vocabulary.words[id]) cost += CostOf(entry_rows[own.entry]);
    if ((count - 1) * cost <= (count + trips) * size || end + size > limit) continue;
    if (parts_.empty() || parts_.back().size >= kFloatsInPart) parts_.push_back({end});
    Part& part = parts_.back();
    for (const auto [entry, slot, value] : vocabulary.words[id]) {
      if (entry_rows[entry].shape != 0)
        part.hits.push_back(
            {entry_rows[entry], static_cast<int32_t>(part.size / stride_) + slot, value});
    }
    rows_[column][id] = {static_cast<uint32_t>(end), static_cast<uint32_t>(size)};
    part.size += size;
    end += size;
  }
  scorer.Extend(end);
}

void WordRows::AddHits(const Examples& examples, const Example& example, size_t first_place,
                       std::span<const Row> entry_rows, Buffer<Hit>& hits) const {
  for (size_t column = 0; const Vocabulary& vocabulary : examples.vocabularies()) {
    int32_t place = static_cast<int32_t>(first_place) + vocabulary.first_offset;
    for (const uint32_t id : examples.WordsOf(example, column)) {
      if (const Row row = rows_[column][id]; row.shape != 0) {
        hits.push_back({row, place, 1});
      } else {
        for (const auto [entry, slot, value] : vocabulary.words[id]) {
          if (entry_rows[entry].shape != 0)
            hits.push_back({entry_rows[entry], place + slot, value});
        }
      }
      ++place;
    }
    ++column;
  }
}

void WordRows::Sum(size_t part, float* packed) const {
  const auto& [begin, size, hits] = parts_[part];
  std::fill_n(packed + begin, size, 0.0F);
  AddRows(packed, hits, stride_, packed + begin);
}

void WordRows::MoveGradients(size_t part, float* from, float* to) const {
  const auto& [begin, size, hits] = parts_[part];
  AddScaled(1, from + begin, size, to + begin);
  std::fill_n(from + begin, size, 0.0F);
}

void WordRows::SpreadGradients(size_t part, const float* packed, float* gradient) const {
  const auto& [begin, size, hits] = parts_[part];
  AddRowGradients(packed, hits, stride_, gradient + begin, gradient);
  std::fill_n(gradient + begin, size, 0.0F);
}

}  // namespace chaintag
