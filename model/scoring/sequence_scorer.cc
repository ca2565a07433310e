#include "model/scoring/sequence_scorer.h"

#include <algorithm>

namespace chaintag {
namespace {

// Enough keys for their memory reads to overlap, and few enough to stay in the cache.
constexpr size_t kKeysAtOnce = 1024;

}  // namespace

SequenceScorer::SequenceScorer(const Extractor& extractor, const Scorer& scorer,
                               const Weights& weights)
    : extractor_(extractor), scorer_(scorer), weights_(weights) {
  constexpr size_t kWordMemoryBytes = size_t{24} << 20;
  extraction_.tables = word_extraction_.tables = {scorer.index(FeatureKind::kState).lines(),
                                                  scorer.index(FeatureKind::kEdge).lines()};
  const auto& plans = extractor.word_plans();
  const size_t remembered =
      std::count_if(plans.begin(), plans.end(), [](const auto& plan) { return plan.remembered; });

  for (const Extractor::WordPlan& plan : plans) {
    Words& words = words_.emplace_back();
    if (!plan.remembered) continue;
    words.first_position = plan.first_position;
    words.slots = plan.end_position - plan.first_position;
    words.row_size = words.slots * scorer.stride();
    words.rows.assign(words.row_size, 0);
    const size_t word_bytes =
        words.row_size * sizeof(float) + (plan.shared.size() + 2) * sizeof(TextHash);
    words.capacity = kWordMemoryBytes / remembered / word_bytes + 1;
  }
  SumFixedRows();
}

void SequenceScorer::SumFixedRows() {
  using Fixed = Extractor::Fixed;
  const size_t stride = scorer_.stride();
  const size_t margin = scorer_.margin();
  // Each end has room for what spills over it, and for a sequence of one position.
  const size_t first = 1 + margin;
  const size_t past_last = first + 3 * margin + 2;
  fixed_.assign((past_last + 2 * margin) * stride, 0);
  for (const auto& [which, row] : {std::pair{Fixed::kEverywhere, size_t{0}},
                                   {Fixed::kBeforeStart, first},
                                   {Fixed::kAfterEnd, past_last}}) {
    extractor_.ExtractFixed(which, word_extraction_);
    AddKeyRows(word_extraction_.StateKeys(), &fixed_[row * stride]);
  }
  hits_.clear();
  scorer_.AddBoundaryHits(first, past_last - first, hits_);
  AddRows(scorer_.cells().data(), hits_, stride, fixed_.data());
  size_t reach = 1;
  for (const Words& words : words_) reach = std::max(reach, words.slots);
  reach = std::min(reach, margin + 1);
  const auto rows_from = [=](size_t row) {
    return Row{static_cast<uint32_t>(row * stride), static_cast<uint32_t>(reach * stride)};
  };
  ends_ = {
      {{rows_from(first), 0, 1}, {rows_from(past_last - reach), -static_cast<int32_t>(reach), 1}}};
}

void SequenceScorer::AddKeyRows(std::span<const Key> keys, float* scores) {
  const float* cells = scorer_.cells().data();
  Hit* hits = Scratch(hits_, kKeysAtOnce);
  for (size_t first = 0; first < keys.size(); first += kKeysAtOnce) {
    const auto some = keys.subspan(first, std::min(kKeysAtOnce, keys.size() - first));
    const size_t count = scorer_.index(FeatureKind::kState).FindHits(some, cells, hits);
    AddRows(cells, {hits, count}, scorer_.stride(), scores);
  }
}

void SequenceScorer::AddWordRows(Words& words) {
  if (words.waiting.empty()) return;
  const size_t stride = scorer_.stride();
  const size_t spill = words.slots - 1;
  Strand* strands = Scratch(strands_, words.slots);
  for (size_t slot = 0; slot < words.slots; ++slot)
    strands[slot] = {&words.waiting[spill - slot], slot * stride};
  AddStrands(words.rows.data(), {strands, words.slots}, stride,
             words.waiting.size() - spill - kStrandSlack,
             StatesAt(words.waiting_from + words.first_position));
  words.waiting.clear();
}

void SequenceScorer::Learn(size_t column, std::string_view word, size_t id) {
  const Extractor::WordPlan& plan = extractor_.word_plans()[column];
  Words& words = words_[column];
  words.hashes.resize((id + 1) * plan.shared.size());
  words.rows.resize((id + 2) * words.row_size + scorer_.margin() * scorer_.stride());
  float* row = &words.rows[(id + 1) * words.row_size];
  std::fill_n(row, words.row_size, 0.0F);
  extractor_.ExtractWord(column, word, word_extraction_,
                         words.hashes.data() + id * plan.shared.size());
  AddKeyRows(word_extraction_.StateKeys(), row + -plan.first_position * scorer_.stride());
}

std::span<const TextHash* const> SequenceScorer::Recall(size_t column,
                                                        std::span<const std::string_view> cells,
                                                        size_t position) {
  constexpr size_t kWordsAtOnce = 64;
  const Extractor::WordPlan& plan = extractor_.word_plans()[column];
  const size_t shared = plan.shared.size();
  Words& words = words_[column];
  AddWordRows(words);
  const size_t count = std::min({cells.size(), kWordsAtOnce, words.capacity});
  if (words.ids.size() + count > words.capacity) words.ids.clear();
  std::array<uint64_t, kWordsAtOnce> ids;
  for (size_t i = 0; i < count; ++i) words.ids.prefetch(ids[i] = HashText(cells[i]).id);
  words.waiting.assign(count + 2 * (words.slots - 1) + kStrandSlack, 0);
  words.waiting_from = position;
  for (size_t i = 0; i < count; ++i) {
    const auto [entry, is_new] = words.ids.try_emplace(ids[i], words.ids.size());
    ids[i] = entry->second;
    if (is_new) Learn(column, cells[i], ids[i]);
    const size_t begin = (ids[i] + 1) * words.row_size;
    __builtin_prefetch(words.hashes.data() + ids[i] * shared);
    for (size_t cell = 0; cell < words.row_size; cell += 32)
      __builtin_prefetch(words.rows.data() + begin + cell);
    words.waiting[words.slots - 1 + i] = begin;
  }
  word_hashes_.resize(count);
  for (size_t i = 0; i < count; ++i) word_hashes_[i] = words.hashes.data() + ids[i] * shared;
  return word_hashes_;
}

void SequenceScorer::AddRegularGroups(size_t length) {
  const size_t stride = scorer_.stride();
  const float* cells = scorer_.cells().data();
  const std::span<const Key> keys(extraction_.keys.data(), extraction_.regular_end);
  uint32_t* begins = Scratch(dense_begins_, keys.size() + kStrandSlack);
  std::fill_n(begins + keys.size(), kStrandSlack, 0);
  std::span<Hit> sparse(Scratch(hits_, kKeysAtOnce), 0);
  for (size_t first = 0; first < keys.size(); first += kKeysAtOnce) {
    if (!sparse.empty()) AddRows(cells, sparse, stride, StatesAt(0));
    const auto some = keys.subspan(first, std::min(kKeysAtOnce, keys.size() - first));
    sparse = {
        sparse.data(),
        scorer_.index(FeatureKind::kState).FindRows(some, cells, begins + first, sparse.data())};
  }
  // In the order in which they were asked for, so that each has had time to arrive.
  for (Words& words : words_) AddWordRows(words);
  Strand* const strands = Scratch(strands_, extractor_.regular_lines());
  Strand* next = strands;
  for (const size_t index : extractor_.regular_groups()) {
    const Group& group = extractor_.groups()[index];
    for (const GroupMember& member : group.members)
      *next++ = {begins + (group.slots - 1 - member.slot), member.slot * stride};
    begins += length + group.slots - 1;
  }
  AddStrands(cells, {strands, next}, stride, length, StatesAt(0));
  AddRows(cells, sparse, stride, StatesAt(0));
}

void SequenceScorer::AddVectors(std::span<const float> vectors) {
  constexpr size_t kVectorsAtOnce = 32;
  const size_t dimension = weights_.vector_mean.size();
  float* standardized = Scratch(standardized_, kVectorsAtOnce * dimension);
  for (size_t position = 0; position * dimension < vectors.size(); position += kVectorsAtOnce) {
    const size_t count = std::min(kVectorsAtOnce, vectors.size() / dimension - position);
    Standardize(weights_, vectors.subspan(position * dimension, count * dimension), standardized);
    scorer_.AddVectorScores(scorer_.cells().data(), {standardized, count * dimension},
                            StatesAt(position));
  }
}

absl::StatusOr<Lattice> SequenceScorer::Score(const FeatureInput& input,
                                              std::span<const float> vectors,
                                              std::span<const float> blank_row) {
  const size_t stride = scorer_.stride();
  const size_t margin = scorer_.margin();
  // A crafted token could collide with a key of a wider group, so here and in the word memory the
  // end has room for any row.
  const size_t rows = input.length + 3 * margin + kStrandSlack;
  if (rows * stride > INT32_MAX) {
    return TooLarge("{} positions of {} labels need more than the limit of 8 GiB of scores",
                    input.length, scorer_.labels());
  }
  float* first_row = Scratch(first_row_, stride);
  std::transform(blank_row.begin(), blank_row.end(), fixed_.begin(), first_row, std::plus<>());
  FillRows(first_row, stride, input.length + 2 * margin + kStrandSlack,
           Scratch(states_, rows * stride));
  std::array ends = ends_;
  ends[1].position += static_cast<int32_t>(input.length);
  AddRows(fixed_.data(), ends, stride, StatesAt(0));
  for (Words& words : words_) words.waiting.clear();
  CHAINTAG_TRY(extractor_.ExtractWith(*this, input, extraction_));

  // With more labels than this, most rows are sparse, and strands would be mostly zeros.
  constexpr size_t kWidestForStrands = 64;
  const bool in_strands = stride <= kWidestForStrands;
  if (in_strands) AddRegularGroups(input.length);
  AddKeyRows(extraction_.StateKeys().subspan(in_strands ? extraction_.regular_end : 0),
             StatesAt(0));
  for (Words& words : words_) AddWordRows(words);

  if (!vectors.empty()) AddVectors(vectors);

  Lattice lattice{
      .transitions = &scorer_.transitions(), .states = StatesAt(0), .length = input.length};
  if (extractor_.has_edge_keys()) {
    edge_hits_.Clear();
    hits_.clear();
    scorer_.FindHits(FeatureKind::kEdge, extraction_.EdgeKeys(), hits_);
    AppendByPosition(hits_, input.length, edge_hits_);
    edges_ = EdgeHits(scorer_.cells().data(), stride, edge_hits_, 0);
    lattice.edges = &edges_;
  }
  return lattice;
}

}  // namespace chaintag
