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

void DropFeatures(Example& example) {
  example.words = std::vector<uint32_t>();
  example.occurrences = std::vector<Occurrence>();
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

absl::Status Examples::Intern(const Extractor& extractor, const Extraction& keys,
                              std::span<Occurrence> occurrences) {
  occurrences_ += occurrences.size();
  for (const Occurrence& occurrence : occurrences)
    entry_ids_.prefetch(keys.keys[occurrence.entry].hash);
  uint32_t group = 0;
  for (Occurrence& occurrence : occurrences) {
    const uint64_t key = keys.keys[occurrence.entry].hash;
    const auto [found, is_new] = entry_ids_.try_emplace(key, entries_.size());
    if (is_new) {
      while (keys.group_ends[group] <= occurrence.entry) ++group;
      extractor.Body(keys, group, &keys.keys[occurrence.entry] - keys.KeysOf(group).data(), body_);
      if (bodies_.size() + body_.size() > kMaxNameBytes) return TooManyNameBytes();
      bodies_.insert(bodies_.end(), body_.begin(), body_.end());
      entries_.push_back({key, group, static_cast<uint32_t>(bodies_.size())});
    }
    occurrence.entry = found->second;
  }
  return absl::OkStatus();
}

absl::Status Examples::Adopt(const Extractor& extractor, const ExampleKeys::NewWords& made,
                             size_t column, std::vector<uint32_t>& ids) {
  Ragged<Occurrence>& words = vocabularies_[column].words;
  for (size_t word = 0; word < made.digests.size(); ++word) {
    const auto [found, is_new] = word_ids_.try_emplace({column, made.digests[word]}, words.size());
    ids.push_back(found->second);
    if (!is_new) continue;
    const std::span<const Occurrence> own = made.occurrences[word];
    words.items.insert(words.items.end(), own.begin(), own.end());
    words.EndList();
    CHAINTAG_TRY(Intern(extractor, made.keys, std::span(words.items).last(own.size())));
  }
  return absl::OkStatus();
}

absl::Status Examples::SetFeatures(std::span<const size_t> indexes, ExampleKeys& keys) {
  const Extractor& extractor = keys.extractor();
  for (size_t column = 0; ExampleKeys::Words& words : keys.words()) {
    if (column == vocabularies_.size())
      vocabularies_.push_back({words.column.first_offset, words.column.width});
    if (words.ids.size() == 1) CHAINTAG_TRY(Adopt(extractor, words.padding, column, words.ids));
    CHAINTAG_TRY(Adopt(extractor, words.fresh, column++, words.ids));
  }
  const size_t state_keys = keys.context().KeysOf(0, extractor.FirstGroup(Scope::kEdge)).size();
  for (size_t member = 0, first_place = 0; const size_t index : indexes) {
    Example& example = examples_[index];
    const size_t places = example.length + 2 * extractor.margin();
    example.words.reserve(places * vocabularies_.size());
    for (const ExampleKeys::Words& words : keys.words()) {
      for (const uint32_t number : std::span(words.numbers).subspan(first_place, places))
        example.words.push_back(words.ids[number]);
    }
    first_place += places;
    const std::span<const Occurrence> context = keys.ContextOf(member++);
    example.occurrences.assign(context.begin(), context.end());
    example.state_count =
        std::ranges::lower_bound(context, state_keys, {}, &Occurrence::entry) - context.begin();
    CHAINTAG_TRY(Intern(extractor, keys.context(), example.occurrences));
  }
  return absl::OkStatus();
}

size_t Examples::BytesToCount() const {
  // Occurrences are indexed. Each entry gets a source with a tally, and its place in order.
  constexpr size_t kPerOccurrence = 8;
  constexpr size_t kPerEntry = 64;
  return occurrences_ * kPerOccurrence + entries_.size() * kPerEntry;
}

void Examples::Seal() {
  entry_ids_ = decltype(entry_ids_)();
  word_ids_ = decltype(word_ids_)();
  examples_.shrink_to_fit();
  labels_.shrink_to_fit();
  lines_.shrink_to_fit();
}

void Examples::ReleaseFeatures() {
  for (Example& example : examples_) DropFeatures(example);
  vocabularies_.clear();
  occurrences_ = 0;
  entries_ = Buffer<Entry>();
  bodies_ = Buffer<char>();
  malloc_trim(0);
}

Examples Examples::WithoutFeatures() const {
  Examples copy;
  copy.examples_.reserve(size());
  for (Example example : examples_) {
    DropFeatures(example);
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
