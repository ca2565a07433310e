#include "model/scoring/sequence_scorer.h"

#include <algorithm>

namespace chaintag {

// With more labels than this, most rows are sparse, and strands would be mostly zeros.
constexpr size_t kWidestForStrands = 64;

SequenceScorer::SequenceScorer(const Extractor& extractor, const Scorer& scorer,
                               const Weights& weights, WordCache& words)
    : extractor_(extractor),
      scorer_(scorer),
      weights_(weights),
      words_(words),
      in_strands_(scorer.stride() <= kWidestForStrands),
      sparse_hits_(kKeysAtOnce) {
  extraction_.tables = scorer.tables();
  SumFixedRows();
  for (const size_t index : extractor.regular_groups()) {
    for (const GroupMember& member : extractor.groups()[index].members)
      strands_.push_back({nullptr, member.slot * scorer.stride()});
  }
}

void SequenceScorer::SumFixedRows() {
  using Fixed = Extractor::Fixed;
  const size_t stride = scorer_.stride();
  const size_t margin = scorer_.margin();
  // The ends lie far enough apart that nothing spills from one to the other.
  const size_t first = 1 + margin;
  const size_t past_last = first + 3 * margin + 2;
  fixed_.assign((past_last + 2 * margin) * stride, 0);
  for (const auto& [which, row] : {std::pair{Fixed::kEverywhere, size_t{0}},
                                   {Fixed::kBeforeStart, first},
                                   {Fixed::kAfterEnd, past_last}}) {
    extractor_.ExtractFixed(which, extraction_);
    scorer_.AddStateRows(KeySpace::kOtherStates, extraction_.StateKeys(), hits_,
                         &fixed_[row * stride]);
  }
  hits_.clear();
  scorer_.AddBoundaryHits(first, past_last - first, hits_);
  AddRows(scorer_.cells().data(), hits_, stride, fixed_.data());
  // Padding reaches no further into a sequence than a word's row does beyond the word.
  int reach = 1;
  for (const Extractor::WordPlan& plan : extractor_.word_plans())
    reach = std::max({reach, -plan.first_position, plan.end_position - 1});
  const auto rows_from = [=](size_t row) {
    return Row{static_cast<uint32_t>(row * stride), static_cast<uint32_t>(reach * stride)};
  };
  ends_ = {{{rows_from(first), 0, 1}, {rows_from(past_last - reach), -reach, 1}}};
}

void SequenceScorer::AddRegularGroups() {
  const uint32_t* begins = dense_begins_.data();
  Strand* next = strands_.data();
  for (const size_t index : extractor_.regular_groups()) {
    const Group& group = extractor_.groups()[index];
    for (const GroupMember& member : group.members)
      next++->row_begins = begins + (group.slots - 1 - member.slot);
    begins += extraction_.length + group.slots - 1;
  }
  const float* cells = scorer_.cells().data();
  AddStrands(cells, strands_, scorer_.stride(), extraction_.length, StatesAt(0));
  AddRows(cells, {sparse_hits_.data(), sparse_count_}, scorer_.stride(), StatesAt(0));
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

absl::Status SequenceScorer::MakeKeys(const FeatureInput& input, std::span<const float> blank_row) {
  const size_t stride = scorer_.stride();
  const size_t margin = scorer_.margin();
  // A key could collide with one of a wider group, so here and in the word cache the end has room
  // for any row.
  const size_t rows = input.length + 3 * margin + kStrandSlack;
  if (rows * stride > INT32_MAX) {
    return TooLarge("{} positions of {} labels need more than the limit of 8 GiB of scores",
                    input.length, scorer_.labels());
  }
  float* every_row = Scratch(every_row_, stride);
  std::transform(blank_row.begin(), blank_row.end(), fixed_.begin(), every_row, std::plus<>());
  FillRows(every_row, stride, input.length + 2 * margin + kStrandSlack,
           Scratch(states_, rows * stride));
  std::array ends = ends_;
  ends[1].position += static_cast<int32_t>(input.length);
  AddRows(fixed_.data(), ends, stride, StatesAt(0));
  words_.Begin(StatesAt(0), input.length);
  return extractor_.ExtractWith(words_, input, extraction_);
}

void SequenceScorer::FindRows() {
  words_.Finish();
  if (!in_strands_) return;
  const float* cells = scorer_.cells().data();
  const std::span<const Key> keys(extraction_.keys.data(), extraction_.regular_end);
  uint32_t* begins = Scratch(dense_begins_, keys.size() + kStrandSlack);
  std::fill_n(begins + keys.size(), kStrandSlack, 0);
  for (size_t first = 0; first < keys.size(); first += kKeysAtOnce) {
    if (first != 0)
      AddRows(cells, {sparse_hits_.data(), sparse_count_}, scorer_.stride(), StatesAt(0));
    const auto some = keys.subspan(first, std::min(kKeysAtOnce, keys.size() - first));
    sparse_count_ = scorer_.index(KeySpace::kRegular)
                        .FindRows(some, cells, begins + first, sparse_hits_.data());
  }
}

Lattice SequenceScorer::SumRows(std::span<const float> vectors) {
  const std::span<const Key> keys = extraction_.StateKeys();
  const size_t regular = extraction_.regular_end;
  if (!in_strands_) {
    scorer_.AddStateRows(KeySpace::kRegular, keys.first(regular), hits_, StatesAt(0));
  } else if (regular != 0) {
    AddRegularGroups();
  }
  if (regular != keys.size())
    scorer_.AddStateRows(KeySpace::kOtherStates, keys.subspan(regular), hits_, StatesAt(0));
  if (!vectors.empty()) AddVectors(vectors);

  const size_t length = extraction_.length;
  Lattice lattice{.transitions = &scorer_.transitions(), .states = StatesAt(0), .length = length};
  if (extractor_.has_edge_keys()) {
    edge_hits_.Clear();
    scorer_.FindHits(KeySpace::kEdges, extraction_.EdgeKeys(), hits_);
    AppendByPosition(hits_, length, edge_hits_);
    edges_ = EdgeHits(scorer_.cells().data(), scorer_.stride(), edge_hits_, 0);
    lattice.edges = &edges_;
  }
  return lattice;
}

}  // namespace chaintag
