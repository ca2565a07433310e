#include "model/features/extractor.h"

#include <algorithm>

#include "model/core/limits.h"

namespace chaintag {
namespace {

using Source = Attribute::Source;

// A part of a group, as a run of keys reads it.
struct PartReader {
  const TextHash* hashes;
  size_t step;
  TextHash following;
};

// A body is hashed from its end.
template <bool kPlain, class Parts>
void MakeKeys(const Parts parts, uint64_t seed, const KeyLines table, int position,
              std::span<Key> keys) {
  for (size_t i = 0; i < keys.size(); ++i) {
    size_t index = parts.size();
    uint64_t hash = kPlain ? parts[--index].hashes[i].id : kEmptyText.id;
    while (index-- > 0)
      hash = parts[index].hashes[kPlain ? i : i * parts[index].step].Before(
          parts[index].following.LooselyBefore(hash));
    keys[i] = {hash + seed, position++, 1};
    table.Prefetch(hash + seed);
  }
}

void AddKey(const Group& group, const Key& key, Extraction& out) {
  out.tables[static_cast<size_t>(group.space)].Prefetch(key.hash);
  out.Append(1)[0] = key;
}

}  // namespace

absl::StatusOr<Extractor> Extractor::Create(const FeatureSpec& spec, const InputSpec& input) {
  CHAINTAG_ASSIGN(const Template lines, ParseTemplate(spec.text, spec.name));
  Extractor extractor;
  CHAINTAG_ASSIGN(extractor.groups_, GroupLines(lines, spec, input, extractor.attributes_));
  extractor.attributes_.MakePadding();
  for (const Group& group : extractor.groups_) {
    extractor.margin_ = std::max(extractor.margin_, group.slots - 1);
    if (extractor.HasNgrams(group)) {
      extractor.margin_ =
          std::max(extractor.margin_, std::abs(group.parts[0].offset) + group.slots - 1);
    }
    extractor.has_edge_keys_ |=
        group.kind == FeatureKind::kEdge && group.role == Group::Role::kTemplate;
  }
  extractor.PlanWords(lines.Width());
  for (const WordPlan& plan : extractor.word_plans_) {
    extractor.margin_ =
        std::max<size_t>(extractor.margin_, std::max(-plan.first_position, plan.end_position - 1));
  }
  return extractor;
}

void Extractor::PlanWords(size_t columns) {
  word_plans_.resize(columns);
  std::vector<bool> shared(attributes_.size());
  for (size_t id = 0; id < attributes_.size(); ++id) {
    const Attribute& attribute = attributes_[id];
    WordPlan& plan = word_plans_[attribute.column];
    if (attribute.NeedsContext()) {
      shared[attribute.parent] = true;
      if (attribute.list) shared[attribute.second] = true;
      continue;
    }
    plan.attributes.push_back(id);
    plan.remembered = plan.has_steps = plan.has_steps || attribute.source != Source::kCell;
  }
  // A word's memory holds one hash an attribute, so it cannot hold numbers, nor n-grams for edges.
  for (const Group& group : groups_) {
    for (const GroupPart& part : group.parts) {
      const Attribute& attribute = attributes_[part.attribute];
      if (attribute.source == Source::kNumber ||
          (HasNgrams(group) && group.kind == FeatureKind::kEdge)) {
        word_plans_[attribute.column].remembered = false;
      }
    }
  }
  for (Group& group : groups_) {
    const size_t column = group.parts.empty() ? 0 : attributes_[group.parts[0].attribute].column;
    const bool reads_one_word =
        group.kind == FeatureKind::kState && !group.parts.empty() &&
        word_plans_[column].remembered &&
        std::all_of(group.parts.begin(), group.parts.end(), [&](const GroupPart& part) {
          const Attribute& attribute = attributes_[part.attribute];
          return !part.absolute && part.offset == group.parts[0].offset &&
                 attribute.column == column && !attribute.NeedsContext();
        });
    const bool has_values =
        std::any_of(group.parts.begin(), group.parts.end(), [&](const GroupPart& part) {
          return attributes_[part.attribute].source == Source::kNumber;
        });
    const bool is_state = group.kind == FeatureKind::kState && group.role == Group::Role::kTemplate;
    if (group.kind == FeatureKind::kEdge) group.space = KeySpace::kEdges;
    if (!reads_one_word && !(is_state && group.parts.empty()) &&
        group.role != Group::Role::kTransition) {
      if (is_state && !has_values && !HasNgrams(group)) group.space = KeySpace::kRegular;
      (group.space == KeySpace::kRegular ? regular_groups_ : other_groups_)
          .push_back(word_columns_.size());
    }
    word_columns_.push_back(reads_one_word ? column : kNoColumn);
    if (reads_one_word) {
      WordPlan& plan = word_plans_[column];
      const int first = -group.parts[0].offset;
      plan.first_position = std::min(plan.first_position, first);
      plan.end_position = std::max(plan.end_position, first + static_cast<int>(group.slots));
    } else {
      for (const GroupPart& part : group.parts) shared[part.attribute] = true;
    }
  }
  for (WordPlan& plan : word_plans_) {
    std::copy_if(plan.attributes.begin(), plan.attributes.end(), std::back_inserter(plan.shared),
                 [&](size_t id) { return shared[id]; });
  }
}

Extractor::Appetite Extractor::AppetiteFor(bool every_key) const {
  // While a vector doubles, it is held twice.
  constexpr size_t kKeyBytes = 2 * sizeof(Key) + sizeof(uint32_t);
  constexpr size_t kValueBytes = sizeof(TextHash) + sizeof(std::string_view) + sizeof(float);
  Appetite appetite;
  std::vector<bool> is_long(attributes_.size());  // Whether its text grows with the cell.
  for (size_t id = 0; id < attributes_.size(); ++id) {
    const Attribute& attribute = attributes_[id];
    const WordPlan& plan = word_plans_[attribute.column];
    is_long[id] = attribute.source == Source::kJoined
                      ? is_long[attribute.parent] || is_long[attribute.second]
                  : attribute.source == Source::kText
                      ? is_long[attribute.parent] && !GivesShortText(attribute.step)
                      : attribute.source == Source::kCell;
    if (attribute.list) appetite.per_position += sizeof(WordList::Longest);
    if (!every_key && plan.remembered) {
      if (attribute.NeedsContext() || std::count(plan.shared.begin(), plan.shared.end(), id) != 0)
        appetite.per_position += sizeof(TextHash);
      continue;
    }
    appetite.per_position += kValueBytes;
    if (attribute.source == Source::kNgrams) appetite.per_ngram += 2 * kValueBytes;
    if (attribute.source != Source::kCell && is_long[id]) appetite.per_byte += 2;
  }
  for (size_t index = 0; index < groups_.size(); ++index) {
    const Group& group = groups_[index];
    if (!every_key && word_columns_[index] != kNoColumn) continue;
    // An edge key's hit is found, and then listed by position.
    (HasNgrams(group) ? appetite.per_ngram : appetite.per_position) +=
        kKeyBytes * (group.kind == FeatureKind::kEdge ? 2 : 1);
  }
  return appetite;
}

bool Extractor::HasNgrams(const Group& group) const {
  return !group.parts.empty() && attributes_[group.parts[0].attribute].source == Source::kNgrams;
}

size_t Extractor::IndexOf(const GroupPart& part, int position, size_t length) const {
  const int row = !part.absolute    ? position + part.offset
                  : part.offset < 0 ? static_cast<int>(length) + part.offset
                                    : part.offset - 1;
  return attributes_[part.attribute].reach + row;
}

template <size_t kParts>
[[gnu::noinline]] void Extractor::MakeKeysOf(const Group& group, int begin, std::span<Key> keys,
                                             const Extraction& out) const {
  std::array<PartReader, kParts != 0 ? kParts : kMaxMacrosInLine> parts;
  const size_t size = kParts != 0 ? kParts : group.parts.size();
  for (size_t index = 0; index < size; ++index) {
    const GroupPart& part = group.parts[index];
    parts[index] = {&out.attributes.values[part.attribute].hashes[IndexOf(part, begin, out.length)],
                    part.absolute ? 0U : 1U, part.following_hash};
  }
  const KeyLines table = out.tables[static_cast<size_t>(group.space)];
  if constexpr (kParts != 0) return MakeKeys<true>(parts, group.seed, table, begin, keys);
  MakeKeys<false>(std::span(parts).first(size), group.seed, table, begin, keys);
  for (size_t index = 0; index < size; ++index) {
    const GroupPart& part = group.parts[index];
    if (attributes_[part.attribute].source != Source::kNumber) continue;
    const float* numbers =
        &out.attributes.values[part.attribute].numbers[IndexOf(part, begin, out.length)];
    for (size_t i = 0; i < keys.size(); ++i)
      keys[i].value =
          std::clamp(keys[i].value * numbers[i * parts[index].step], -kMaxValue, kMaxValue);
  }
}

[[gnu::always_inline]] inline void Extractor::AddKeys(const Group& group, int begin, int end,
                                                      Extraction& out) const {
  if (begin >= end) return;
  const std::span<Key> keys = out.Append(end - begin);
  switch (group.is_plain ? group.parts.size() : 0) {
    case 1:
      return MakeKeysOf<1>(group, begin, keys, out);
    case 2:
      return MakeKeysOf<2>(group, begin, keys, out);
    case 3:
      return MakeKeysOf<3>(group, begin, keys, out);
    default:
      return MakeKeysOf<0>(group, begin, keys, out);
  }
}

[[gnu::always_inline]] inline void Extractor::AddTemplateKeys(const Group& group,
                                                              Extraction& out) const {
  const int begin = group.kind == FeatureKind::kEdge ? 1 : 1 - static_cast<int>(group.slots);
  AddKeys(group, begin, static_cast<int>(out.length), out);
}

void Extractor::AddNgramKeys(const Group& group, Extraction& out) const {
  const GroupPart& part = group.parts[0];
  const AttributeValues& values = out.attributes.values[part.attribute];
  const uint64_t tail = part.following_hash.id;
  for (size_t i = 0; i < values.hashes.size(); ++i) {
    AddKey(group,
           {values.hashes[i].Before(tail) + group.seed,
            static_cast<int>(values.positions[i]) - part.offset, 1},
           out);
  }
}

absl::Status Extractor::FillColumn(size_t column, std::span<const std::string_view> cells,
                                   bool with_texts, AttributeScratch& scratch) const {
  for (const size_t id : word_plans_[column].attributes) {
    attributes_.Prepare(id, cells.size(), with_texts, scratch);
    CHAINTAG_TRY(attributes_.Fill(id, cells, with_texts, scratch));
  }
  return absl::OkStatus();
}

void Extractor::RecallColumn(size_t column, const Column& cells, WordMemory& memory,
                             AttributeScratch& scratch) const {
  const WordPlan& plan = word_plans_[column];
  scratch.runs.resize(plan.shared.size());
  for (size_t index = 0; const size_t id : plan.shared) {
    attributes_.Prepare(id, cells.size(), false, scratch);
    scratch.runs[index++] = &scratch.values[id].hashes[attributes_[id].reach];
  }
  memory.Recall(column, cells, scratch.runs);
}

void Extractor::AddAllKeys(const Group& group, const FeatureInput& input, Extraction& out) const {
  const auto length = static_cast<int>(input.length);
  if (group.role == Group::Role::kNamed) {
    for (int position = 0; position < length; ++position) {
      for (const NamedFeature& feature : (*input.features)[position])
        AddKey(group, {group.KeyOf(HashText(feature.name)), position, feature.value}, out);
    }
  } else if (HasNgrams(group)) {
    AddNgramKeys(group, out);
  } else if (group.role == Group::Role::kTemplate) {
    AddTemplateKeys(group, out);
  }
  if (group.kind == FeatureKind::kState) out.state_end = out.size;
}

absl::Status Extractor::Run(const FeatureInput& input, WordMemory* memory, Extraction& out) const {
  AttributeScratch& scratch = out.attributes;
  scratch.values.resize(attributes_.size());
  scratch.texts.Clear();
  for (size_t column = 0; column < word_plans_.size(); ++column) {
    const WordPlan& plan = word_plans_[column];
    if (memory != nullptr && plan.remembered) {
      RecallColumn(column, input.columns[column], *memory, scratch);
    } else {
      CHAINTAG_TRY(
          FillColumn(column, input.columns[column], memory == nullptr || plan.has_steps, scratch));
    }
  }
  attributes_.FillFromContext(input.length, memory == nullptr, scratch);

  out.size = 0;
  out.group_ends.clear();
  out.length = input.length;
  out.regular_end = out.state_end = 0;
  if (memory == nullptr) {
    for (const Group& group : groups_) {
      AddAllKeys(group, input, out);
      out.group_ends.push_back(out.size);
    }
  } else {
    for (const size_t index : regular_groups_) AddTemplateKeys(groups_[index], out);
    out.regular_end = out.state_end = out.size;
    for (const size_t index : other_groups_) AddAllKeys(groups_[index], input, out);
  }
  return absl::OkStatus();
}

absl::Status Extractor::Extract(const FeatureInput& input, Extraction& out) const {
  return Run(input, nullptr, out);
}

absl::Status Extractor::ExtractWith(WordMemory& memory, const FeatureInput& input,
                                    Extraction& out) const {
  return Run(input, &memory, out);
}

void Extractor::ExtractWord(size_t column, std::string_view word, Extraction& out,
                            TextHash* shared) const {
  AttributeScratch& scratch = out.attributes;
  scratch.values.resize(attributes_.size());
  scratch.texts.Clear();
  for (const size_t id : word_plans_[column].attributes) {
    if (scratch.values[id].texts.empty()) attributes_.Prepare(id, 1, true, scratch);
    // Only a number can fail, and a remembered column has none.
    attributes_.Fill(id, {&word, 1}, true, scratch).IgnoreError();
  }
  for (const size_t id : word_plans_[column].shared)
    *shared++ = scratch.values[id].hashes[attributes_[id].reach];
  out.size = 0;
  out.length = 1;
  for (size_t index = 0; index < groups_.size(); ++index) {
    if (word_columns_[index] != column) continue;
    const Group& group = groups_[index];
    if (HasNgrams(group)) {
      AddNgramKeys(group, out);
    } else {
      AddKeys(group, -group.parts[0].offset, 1 - group.parts[0].offset, out);
    }
  }
  out.state_end = out.size;
}

void Extractor::ExtractFixed(Fixed which, Extraction& out) const {
  out.attributes.values.resize(attributes_.size());
  for (size_t id = 0; id < attributes_.size(); ++id)
    attributes_.Prepare(id, 0, false, out.attributes);
  out.size = 0;
  out.length = 0;
  for (size_t index = 0; index < groups_.size(); ++index) {
    const Group& group = groups_[index];
    if (which == Fixed::kEverywhere) {
      if (group.kind == FeatureKind::kState && group.role == Group::Role::kTemplate &&
          group.parts.empty())
        AddKeys(group, 0, 1, out);
    } else if (word_columns_[index] != kNoColumn && !HasNgrams(group)) {
      const int first_word = -group.parts[0].offset;
      if (which == Fixed::kBeforeStart)
        AddKeys(group, 1 - static_cast<int>(group.slots), first_word, out);
      if (which == Fixed::kAfterEnd) AddKeys(group, first_word, 0, out);
    }
  }
  out.state_end = out.size;
}

void Extractor::Body(const FeatureInput& input, const Extraction& extraction, size_t group,
                     size_t index, std::string& body) const {
  body.clear();
  if (groups_[group].role == Group::Role::kNamed) body = input.features->items[index].name;
  const int position = extraction.KeysOf(group)[index].position;
  for (const GroupPart& part : groups_[group].parts) {
    const size_t value = HasNgrams(groups_[group]) ? index : IndexOf(part, position, input.length);
    body.append(extraction.attributes.values[part.attribute].texts[value]).append(part.following);
  }
}

}  // namespace chaintag
