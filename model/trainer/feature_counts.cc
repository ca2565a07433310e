#include "model/trainer/feature_counts.h"

#include <numeric>

namespace chaintag {

OccurrenceIndex::OccurrenceIndex(const TrainingData& data, std::span<const size_t> training)
    : starts(data.examples.entries().size() + 2) {
  const size_t gap = 2 * data.extractor.margin() + 1;
  for (const size_t index : training) {
    for (const Occurrence& occurrence : data.examples[index].occurrences)
      ++starts[occurrence.entry + 2];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  sightings.resize(starts.back());
  places.resize(gap);
  for (const size_t index : training) {
    const Example& example = data.examples[index];
    for (const Occurrence& occurrence : example.occurrences) {
      sightings[starts[occurrence.entry + 1]++] = {
          static_cast<uint32_t>(places.size() + occurrence.position), occurrence.value};
    }
    for (size_t position = 0; position < example.length; ++position) {
      const std::span<const Label> labels = data.examples.LabelsAt(example, position);
      if (labels.size() > 1) label_lists.push_back(labels.data());
      places.push_back({labels.size() == 1 ? labels[0] : static_cast<Label>(label_lists.size() - 1),
                        static_cast<uint16_t>(labels.size()), example.weight > 0, example.weight});
    }
    places.resize(places.size() + gap);
  }
}

// For edges the slots can be many, so a list that stays empty makes none.
void FeatureCounts::Begin() {
  slot_of_.resize(kind_ == FeatureKind::kState ? labels_ : labels_ * labels_, kNoSlot);
}

// Notes that the source being made occurs at a place.
inline void FeatureCounts::Count(const OccurrenceIndex& sightings, size_t at, float value,
                                 Source& source) {
  const Place& place = sightings.places[at];
  if (!place.inside || (kind_ == FeatureKind::kEdge && !sightings.places[at - 1].inside)) return;
  ++source.occurrences;
  source.weighted += place.weight;
  source.squares += place.weight * value * value;
  const auto tally = [&](uint32_t outcome) {
    if (slot_of_[outcome] == kNoSlot) {
      slot_of_[outcome] = tallies_.size();
      tallies_.push_back({outcome, 0, 0});
    }
    tallies_[slot_of_[outcome]].count += place.weight;
  };
  for (const Label label : sightings.LabelsAt(at)) {
    if (kind_ == FeatureKind::kState) {
      tally(label);
    } else {
      for (const Label previous : sightings.LabelsAt(at - 1)) tally(previous * labels_ + label);
    }
  }
}

void FeatureCounts::End(Source source) {
  for (const Tally& tally : std::span(tallies_).subspan(ended_tallies_))
    slot_of_[tally.outcome] = kNoSlot;
  source.tally_count = tallies_.size() - ended_tallies_;
  ended_tallies_ = tallies_.size();
  if (source.occurrences != 0 || source.is_transition || source.is_inherited)
    sources_.push_back(source);
}

void FeatureCounts::AddSeen(const OccurrenceIndex& sightings, Source source, size_t entry,
                            size_t slot) {
  Begin();
  for (const auto [place, value] : sightings.Of(entry))
    Count(sightings, place + slot, value, source);
  End(source);
}

void FeatureCounts::AddTransition(const OccurrenceIndex& sightings, std::string_view prefix) {
  Begin();
  Source source{.prefix = prefix, .body = {}, .is_transition = true};
  for (size_t place = 0; place < sightings.places.size(); ++place)
    Count(sightings, place, 1, source);
  End(source);
}

void FeatureCounts::AddInherited(Source source, std::span<const Tally> tallies) {
  Begin();
  tallies_.insert(tallies_.end(), tallies.begin(), tallies.end());
  source.is_inherited = true;
  End(source);
}

void FeatureCounts::Seal() {
  slot_of_ = std::vector<uint32_t>();
  const Tally* next = tallies_.data();
  for (Source& source : sources_) source.tallies = std::exchange(next, next + source.tally_count);
}

}  // namespace chaintag
