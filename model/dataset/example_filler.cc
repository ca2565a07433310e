#include "model/dataset/example_filler.h"

namespace chaintag {

absl::Status ExampleFiller::Fill(size_t index, const FeatureInput& input) {
  batch_.Clear();
  batch_.Add(input, examples_[index].length);
  return FillBatch({&index, 1});
}

absl::Status ExampleFiller::Fill(std::span<const size_t> indexes,
                                 std::span<const Sequence> sequences) {
  constexpr size_t kPlacesInBatch = 1024;
  while (!indexes.empty()) {
    batch_.Clear();
    size_t count = 0;
    for (; count < indexes.size() && batch_.layout.places < kPlacesInBatch; ++count) {
      const Sequence& sequence = sequences[indexes[count]];
      batch_.Add({sequence.columns, &sequence.features}, examples_[indexes[count]].length);
    }
    absl::Status status = FillBatch(indexes.first(count));
    if (absl::IsResourceExhausted(status)) return status;
    // Which sequence it was.
    for (size_t member = 0; !status.ok() && member < count; ++member) {
      const size_t index = indexes[member];
      ExampleFiller alone(keys_.extractor(), guard_, examples_, mutex_);
      CHAINTAG_TRY(At(examples_.LineOf(examples_[index], 0),
                      alone.Fill(index, {sequences[index].columns, &sequences[index].features})));
    }
    CHAINTAG_TRY(status);
    indexes = indexes.subspan(count);
  }
  return absl::OkStatus();
}

absl::Status ExampleFiller::FillBatch(std::span<const size_t> indexes) {
  size_t keys_at_most = batch_.layout.places * keys_.extractor().groups().size();
  for (const FeatureInput& input : batch_.inputs) keys_at_most += input.features->items.size();
  CHAINTAG_TRY(guard_.CheckEvery(
      batch_.layout.places, bytes_to_count_ + keys_at_most * (sizeof(Key) + sizeof(Occurrence))));
  CHAINTAG_TRY(keys_.Extract(batch_));
  const std::lock_guard lock(mutex_);
  CHAINTAG_TRY(examples_.SetFeatures(indexes, keys_));
  bytes_to_count_ = examples_.BytesToCount();
  return absl::OkStatus();
}

}  // namespace chaintag
