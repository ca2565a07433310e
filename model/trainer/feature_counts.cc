#include "model/trainer/feature_counts.h"

namespace chaintag {

// Edges can have many outcomes, so counts that stay empty make no room for them.
void FeatureCounts::Begin() {
  if (tally_of_.empty())
    tally_of_.resize(kind_ == FeatureKind::kState ? labels_ : labels_ * labels_, kNoTally);
}

inline void FeatureCounts::Add(Tally tally) {
  uint32_t& index = tally_of_[tally.outcome];
  if (index == kNoTally) {
    index = tallies_.size();
    tallies_.push_back(tally);
  } else {
    tallies_[index].is_held_out &= tally.is_held_out;
    tallies_[index].amount += tally.amount;
    tallies_[index].sum += tally.sum;
  }
}

// Notes that the source being made occurs at a place.
inline void FeatureCounts::Count(const OccurrenceIndex& index, size_t at, float value,
                                 Source& source) {
  const OccurrenceIndex::Place& place = index.places()[at];
  if (!place.inside || (kind_ == FeatureKind::kEdge && !index.places()[at - 1].inside)) return;
  ++source.occurrences;
  // A value of 0 calls for a weight, but says nothing of it.
  const float amount = value == 0 ? 0 : place.weight;
  source.weighted += amount;
  source.squares += place.weight * value * value;
  for (const Label label : index.LabelsAt(at)) {
    if (kind_ == FeatureKind::kState) {
      Add({label, place.is_held_out, amount, amount * value});
    } else {
      for (const Label previous : index.LabelsAt(at - 1))
        Add({static_cast<uint32_t>(previous * labels_ + label), place.is_held_out, amount,
             amount * value});
    }
  }
}

void FeatureCounts::End(Source source) {
  const std::span<Tally> own = std::span(tallies_).subspan(ended_tallies_);
  for (const Tally& tally : own) tally_of_[tally.outcome] = kNoTally;
  if (own.size() > 1)
    std::ranges::sort(own, [](Tally a, Tally b) { return a.outcome < b.outcome; });
  source.tally_count = own.size();
  ended_tallies_ = tallies_.size();
  sources_.push_back(source);
}

void FeatureCounts::AddSeen(const OccurrenceIndex& index, Source source,
                            std::span<const OccurrenceIndex::Located> occurrences, size_t slot) {
  Begin();
  for (const auto [place, value] : occurrences) Count(index, place + slot, value, source);
  End(source);
}

void FeatureCounts::AddSum(std::span<const Source> word_slots, Source source,
                           std::span<const OccurrenceIndex::Located> occurrences, size_t slot) {
  Begin();
  for (const OccurrenceIndex::Located& located : occurrences) {
    const Source& part = word_slots[located.place + slot];
    source.occurrences += part.occurrences;
    source.weighted += part.weighted;
    source.squares += part.squares * located.value * located.value;
    for (Tally tally : std::span(part.tallies, part.tally_count)) {
      tally.sum *= located.value;
      Add(tally);
    }
  }
  End(source);
}

void FeatureCounts::AddTransition(const OccurrenceIndex& index, Source source) {
  Begin();
  source.is_transition = true;
  for (size_t place = 0; place < index.places().size(); ++place) Count(index, place, 1, source);
  End(source);
}

void FeatureCounts::AddInherited(Source source, std::span<const Tally> tallies) {
  Begin();
  tallies_.insert(tallies_.end(), tallies.begin(), tallies.end());
  source.is_inherited = true;
  End(source);
}

void FeatureCounts::Seal() {
  tally_of_ = std::vector<uint32_t>();
  const Tally* next = tallies_.data();
  for (Source& source : sources_) source.tallies = std::exchange(next, next + source.tally_count);
}

}  // namespace chaintag
