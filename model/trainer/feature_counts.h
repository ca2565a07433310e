// Counts how often each feature is seen with each label.
#pragma once

#include <span>

#include "model/trainer/occurrence_index.h"

namespace chaintag {

struct Tally {
  uint32_t outcome : 31;
  uint32_t is_held_out : 1;  // Whether all that were counted are.
  float amount;   // A weighted count; for a source that is inherited, the earlier weight.
  float sum = 0;  // Of the weighted values.
};

// What one line of the template, or the earlier model, knows of a feature.
struct Source {
  uint32_t body = 0;  // An entry, or one of the earlier model's bodies.
  uint16_t prefix = 0;
  bool is_first : 1 = true;
  bool is_inherited : 1 = false;
  bool is_transition : 1 = false;
  uint32_t tally_count = 0;
  uint32_t occurrences = 0;
  float weighted = 0;
  float squares = 0;
  const Tally* tallies = nullptr;  // In the order of their outcomes.
  Source* next = nullptr;          // A later source of the same feature.
};

// Makes sources of one kind, and owns them. For one thread.
class alignas(64) FeatureCounts {
 public:
  FeatureCounts(FeatureKind kind, size_t labels) : kind_(kind), labels_(labels) {}

  // For a feature that occurs `slot` places after each of some others.
  void AddSeen(const OccurrenceIndex& index, Source source,
               std::span<const OccurrenceIndex::Located> occurrences, size_t slot);
  // For a key of some words, given a source for each slot of each word.
  void AddSum(std::span<const Source> word_slots, Source source,
              std::span<const OccurrenceIndex::Located> occurrences, size_t slot);
  void AddTransition(const OccurrenceIndex& index, Source source);
  void AddInherited(Source source, std::span<const Tally> tallies);
  // Call after the last of those.
  void Seal();

  std::vector<Source>& sources() { return sources_; }

 private:
  static constexpr uint32_t kNoTally = UINT32_MAX;

  void Begin();
  void Add(Tally tally);
  void Count(const OccurrenceIndex& index, size_t at, float value, Source& source);
  void End(Source source);

  const FeatureKind kind_;
  const size_t labels_;
  std::vector<uint32_t> tally_of_;  // For each outcome, in the source being made.
  std::vector<Source> sources_;
  std::vector<Tally> tallies_;
  size_t ended_tallies_ = 0;
};

}  // namespace chaintag
