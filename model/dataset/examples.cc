#include "model/dataset/examples.h"

#include <malloc.h>
#include <unicode/uchar.h>

#include <algorithm>

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/dataset/digest.h"

namespace chaintag {

namespace {

// Pasted text brings such characters along, and they make a second label that looks like the first.
absl::Status CheckVisibleEnds(std::string_view label) {
  const bool is_one_character = CountCodePoints(label) == 1;
  for (size_t index = 0; !is_one_character && index < label.size();) {
    const bool is_first = index == 0;
    const UChar32 code_point = NextCodePoint(label, index);
    if ((is_first || index == label.size()) && code_point > 0x7F &&
        (U_GET_GC_MASK(code_point) & (U_GC_Z_MASK | U_GC_CF_MASK)) != 0)
      return Invalid("the label {} begins or ends with the invisible character U+{:04X}",
                     Quoted(label), code_point);
  }
  return absl::OkStatus();
}

uint64_t HashOfInput(const Sequence& sequence) {
  Digest digest;
  digest.AddNumbers<float>(sequence.vectors);
  for (const Column& column : sequence.columns) {
    for (const std::string_view cell : column) digest.Add(cell);
  }
  for (const auto& [name, value] : sequence.features.items) {
    digest.Add(name);
    digest.AddNumbers<float>({&value, 1});
  }
  digest.AddNumbers<size_t>(sequence.features.ends);
  return digest.value();
}

}  // namespace

absl::StatusOr<Label> Examples::AddLabel(std::string_view name) {
  const auto [found, is_new] =
      label_ids_.try_emplace(absl::string_view(name.data(), name.size()), label_names_.size());
  if (!is_new) return found->second;
  CHAINTAG_TRY(CheckLabelName(name));
  if (label_names_.size() == kMaxLabels) {
    return TooLarge(
        "{} takes the labels past the limit of {}. Are they in another column? See --label-column",
        Quoted(name), kMaxLabels);
  }
  label_names_.emplace_back(name);
  return found->second;
}

absl::Status Examples::Add(const Record& record, const std::string& file, size_t length) {
  constexpr double kHeaviest = 1e6;
  const Sequence& sequence = record.sequence;
  if (sequence.labels.empty()) return Invalid("the sequence has no labels");
  if (!sequence.allowed.empty())
    return Invalid("allowed is for tagging; in training, a label may be null or a list");
  if (!(sequence.weight >= 0 && sequence.weight <= kHeaviest))
    return Invalid("the weight must be from 0 to {:g}, but is {}", kHeaviest, sequence.weight);
  if (files_.empty() || files_.back() != file) files_.push_back(file);
  examples_.push_back({.first = labels_.size(),
                       .length = length,
                       .weight = static_cast<float>(sequence.weight),
                       .file = static_cast<uint32_t>(files_.size() - 1),
                       .input_hash = HashOfInput(sequence),
                       .vectors = sequence.vectors});
  std::vector<Label> set;
  for (size_t position = 0; position < length; ++position) {
    set.clear();
    for (const std::string_view name : sequence.labels[position]) {
      const size_t known = label_names_.size();
      CHAINTAG_ASSIGN(set.emplace_back(), AddLabel(name));
      if (label_names_.size() != known) CHAINTAG_TRY(CheckVisibleEnds(name));
    }
    std::sort(set.begin(), set.end());
    set.erase(std::unique(set.begin(), set.end()), set.end());
    labels_.push_back(set.size() == 1 ? set[0] : kInSet | label_sets_.size());
    lines_.push_back(record.LineOf(position));
    if (set.size() == 1) continue;
    label_sets_.items.insert(label_sets_.items.end(), set.begin(), set.end());
    label_sets_.EndList();
  }
  return absl::OkStatus();
}

absl::Status Examples::SetFeatures(size_t index, const Extractor& extractor,
                                   const FeatureInput& input, MemoryGuard& guard) {
  Example& example = examples_[index];
  const size_t keys_at_most =
      example.length * extractor.groups().size() + input.features->items.size();
  CHAINTAG_TRY(guard.CheckEvery(
      example.length, BytesToCount() + keys_at_most * (sizeof(Key) + sizeof(Occurrence))));
  InputBatch batch(extractor.margin());
  batch.Add(input, example.length);
  extraction_.with_texts = true;
  CHAINTAG_TRY(extractor.Extract(batch, extraction_));
  example.state_count = extraction_.KeysOf(0, extractor.FirstGroup(Scope::kEdge)).size();
  example.occurrences.reserve(extraction_.keys.size());
  occurrences_ += extraction_.keys.size();
  for (const Key& key : extraction_.keys) entry_ids_.prefetch(key.hash);
  std::string body;
  for (uint32_t group = 0; group < extractor.groups().size(); ++group) {
    const std::span<const Key> keys = extraction_.KeysOf(group);
    for (size_t i = 0; i < keys.size(); ++i) {
      const auto [found, is_new] = entry_ids_.try_emplace(keys[i].hash, entries_.size());
      if (is_new) {
        extractor.Body(extraction_, group, i, body);
        if (bodies_.size() + body.size() > kMaxNameBytes) return TooManyNameBytes();
        bodies_.insert(bodies_.end(), body.begin(), body.end());
        entries_.push_back({keys[i].hash, group, static_cast<uint32_t>(bodies_.size())});
      }
      example.occurrences.push_back(
          {found->second, keys[i].place - static_cast<int32_t>(extractor.margin()), keys[i].value});
    }
  }
  return absl::OkStatus();
}

absl::Status Examples::Extract(size_t index, const Extractor& extractor, const Sequence& sequence,
                               MemoryGuard& guard) {
  const Example& example = examples_[index];
  const absl::Status status =
      SetFeatures(index, extractor, {sequence.columns, &sequence.features}, guard);
  return status.ok() || absl::IsResourceExhausted(status) ? status : At(LineOf(example, 0), status);
}

size_t Examples::BytesToCount() const {
  // A sighting for each occurrence. For each entry, a source with a tally and its place in order.
  constexpr size_t kPerOccurrence = 8;
  constexpr size_t kPerEntry = 104;
  return occurrences_ * kPerOccurrence + entries_.size() * kPerEntry;
}

void Examples::Seal() {
  entry_ids_ = decltype(entry_ids_)();
  extraction_ = Extraction();
}

void Examples::ReleaseFeatures() {
  for (Example& example : examples_) example.occurrences = std::vector<Occurrence>();
  occurrences_ = 0;
  entries_ = Buffer<Entry>();
  bodies_ = Buffer<char>();
  malloc_trim(0);
}

Examples Examples::WithoutFeatures() const {
  Examples copy;
  copy.examples_.reserve(size());
  for (Example example : examples_) {
    example.occurrences = std::vector<Occurrence>();
    copy.examples_.push_back(std::move(example));
  }
  copy.files_ = files_;
  copy.label_names_ = label_names_;
  copy.labels_ = labels_;
  copy.lines_ = lines_;
  copy.label_sets_ = label_sets_;
  return copy;
}

std::span<const Label> Examples::LabelsAt(const Example& example, size_t position) const {
  const Label& label = labels_[example.first + position];
  return (label & kInSet) == 0 ? std::span(&label, 1) : label_sets_[label & ~kInSet];
}

uint64_t Examples::HashWithLabels(const Example& example) const {
  Digest digest;
  digest.AddNumbers<uint64_t>({&example.input_hash, 1});
  for (size_t position = 0; position < example.length; ++position)
    digest.AddNumbers(LabelsAt(example, position));
  return digest.value();
}

std::string Examples::LineOf(const Example& example, size_t position) const {
  return fmt::format("{}:{}", files_[example.file], lines_[example.first + position]);
}

}  // namespace chaintag
