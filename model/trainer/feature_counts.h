// Counts how often each feature is seen with each label.
#pragma once

#include <deque>
#include <span>

#include "model/dataset/training_data.h"

namespace chaintag {

// The training examples' positions end to end, with a gap between them that no row can bridge.
struct Place {
  Label label = 0;  // If there are several, the number of their list.
  uint16_t label_count = 0;
  bool inside = false;
  float weight = 0;
};

// Every occurrence, sorted by entry.
struct OccurrenceIndex {
  struct Sighting {
    uint32_t place;
    float value;
  };

  Buffer<Place> places;
  std::vector<const Label*> label_lists;
  std::vector<size_t> starts;
  Buffer<Sighting> sightings;

  OccurrenceIndex(const TrainingData& data, std::span<const size_t> training);

  std::span<const Label> LabelsAt(size_t at) const {
    const Place& place = places[at];
    return {place.label_count > 1 ? label_lists[place.label] : &place.label, place.label_count};
  }

  std::span<const Sighting> Of(size_t entry) const {
    return {sightings.data() + starts[entry], sightings.data() + starts[entry + 1]};
  }
};

struct Tally {
  uint32_t outcome;
  float count;
  float initial;
};

// What one line of the template, or the earlier model, knows of a feature.
struct Source {
  std::string_view prefix;
  std::string_view body;
  const Tally* tallies = nullptr;
  Source* next = nullptr;  // A later source of the same feature.
  uint32_t tally_count = 0;
  uint32_t occurrences = 0;
  float weighted = 0;
  float squares = 0;
  bool is_first = true;
  bool is_inherited = false;
  bool is_transition = false;
};

// Makes sources of one kind, and owns them. For one thread.
class alignas(64) FeatureCounts {
 public:
  FeatureCounts(FeatureKind kind, size_t labels) : kind_(kind), labels_(labels) {}

  // For a feature that occurs `slot` positions after each of an entry's sightings.
  void AddSeen(const OccurrenceIndex& sightings, Source source, size_t entry, size_t slot);
  void AddTransition(const OccurrenceIndex& sightings, std::string_view prefix);
  void AddInherited(Source source, std::span<const Tally> tallies);
  // Call after the last of those.
  void Seal();

  std::deque<Source>& sources() { return sources_; }

 private:
  static constexpr uint32_t kNoSlot = UINT32_MAX;

  void Begin();
  void Count(const OccurrenceIndex& sightings, size_t at, float value, Source& source);
  void End(Source source);

  const FeatureKind kind_;
  const size_t labels_;
  std::vector<uint32_t> slot_of_;  // For each outcome, its tally in the source being made.
  std::deque<Source> sources_;
  Buffer<Tally> tallies_;
  size_t ended_tallies_ = 0;
};

}  // namespace chaintag
