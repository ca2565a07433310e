#include "model/scoring/batch_scorer.h"

#include <algorithm>

namespace chaintag {

BatchScorer::BatchScorer(const Extractor& extractor, const Scorer& scorer, const Weights& weights,
                         MemoryMeter* meter)
    : extractor_(extractor), scorer_(scorer), weights_(weights) {
  for (const WordColumn& column : extractor.word_columns())
    caches_.emplace_back(extractor, column, scorer, meter);
}

absl::Status BatchScorer::Score(const InputBatch& batch, std::span<const float> bias,
                                Scratch& scratch) {
  if (batch.layout.places * scorer_.stride() > INT32_MAX) {
    return TooLarge("{} positions of {} labels need more than the limit of 8 GiB of scores",
                    batch.layout.Inner().length, scorer_.labels());
  }
  scratch.scores.states.Fill(batch.layout.places, bias);
  extractor_.PrepareContext(batch, scratch.context);
  for (WordCache& cache : caches_)
    cache.Score(batch, scratch.words, scratch.scores.states, scratch.context);
  CHAINTAG_TRY(extractor_.ExtractContext(batch, scratch.context));
  FindHits(batch, scratch);
  scorer_.Score(scratch.hits, scratch.scores);
  return absl::OkStatus();
}

// A regular group has a key at each place, so each of its lines is a strand.
void BatchScorer::FindRegularRows(Scratch& scratch) const {
  // With more labels than this, most rows are sparse, and strands would be mostly zeros.
  constexpr size_t kWidestForStrands = 64;
  BatchHits& hits = scratch.hits;
  const RowIndex& index = scorer_.layout().index(Scope::kRegular);
  const std::span<const Key> keys = extractor_.KeysIn(Scope::kRegular, scratch.context);
  if (scorer_.stride() > kWidestForStrands)
    return index.Find(keys, scorer_.packed().data(), hits.loose);
  const uint32_t* found = chaintag::Scratch(scratch.dense_begins, keys.size());
  index.Find(keys, scorer_.packed().data(), hits.loose, scratch.dense_begins.data());
  // Each group gets a run of all the places, after as many again as its first key can lie before.
  const size_t margin = hits.layout.margin;
  const size_t run = margin + hits.layout.places;
  const size_t groups =
      extractor_.FirstGroup(Scope::kIrregular) - extractor_.FirstGroup(Scope::kRegular);
  hits.row_begins.assign(groups * run + kStrandSlack, 0);
  for (size_t start = margin; const Group& group : extractor_.groups()) {
    if (group.scope != Scope::kRegular) continue;
    for (const auto [first, length] : hits.layout.stretches) {
      std::copy_n(found, length + group.slots - 1,
                  &hits.row_begins[start + first + 1 - group.slots]);
      found += length + group.slots - 1;
    }
    for (const GroupMember& member : group.members)
      hits.strands.push_back(
          {&hits.row_begins[start + margin - member.slot], member.slot * scorer_.stride()});
    start += run;
  }
}

void BatchScorer::FindHits(const InputBatch& batch, Scratch& scratch) const {
  const WeightLayout& layout = scorer_.layout();
  const auto find = [&](Scope scope, Buffer<Hit>& found) {
    layout.index(scope).Find(extractor_.KeysIn(scope, scratch.context), scorer_.packed().data(),
                             found);
  };
  BatchHits& hits = scratch.hits;
  hits.layout = batch.layout;
  hits.strands.clear();
  hits.loose.clear();
  FindRegularRows(scratch);
  find(Scope::kIrregular, hits.loose);
  layout.AddBoundaryHits(hits);
  if (extractor_.has_edge_keys()) {
    scratch.edge_hits.clear();
    find(Scope::kEdge, scratch.edge_hits);
    hits.SetEdges(scratch.edge_hits);
  }
  if (weights_.vector_mean.empty()) return;
  hits.vectors.clear();
  float* next =
      chaintag::Scratch(scratch.vectors, batch.layout.places * weights_.vector_mean.size());
  for (const FeatureInput& input : batch.inputs) {
    Standardize(weights_, input.vectors, next);
    next += hits.vectors.emplace_back(next, input.vectors.size()).size();
  }
}

}  // namespace chaintag
