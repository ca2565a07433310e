#include "model/features/extractor.h"

#include <algorithm>

#include "model/core/limits.h"

namespace chaintag {
namespace {

// Makes the keys of the `count` cells from `first` on, as the group's first part reads them. The
// cell at i gives a key at the place `shift` + i · `spacing`. A body is hashed from its end, a part
// at a time for all the keys.
void AddKeys(const Group& group, size_t first, size_t count, int shift, int spacing,
             Extraction& out) {
  out.keys.resize(out.keys.size() + count);
  const std::span<Key> keys = std::span(out.keys).last(count);
  const auto start = [&](const auto& hash_of) {
    int place = shift + static_cast<int>(first) * spacing;
    for (size_t i = 0; i < count; ++i, place += spacing) keys[i] = {hash_of(i), place, 1};
  };
  if (group.parts.empty()) start([&](size_t /*index*/) { return group.seed; });
  for (size_t index = group.parts.size(); index-- > 0;) {
    const GroupPart& part = group.parts[index];
    const AttributeValues& values = out.attributes.values[part.attribute];
    const size_t at = first + part.offset - group.Anchor();
    const TextHash* const hashes = values.hashes.data() + at;
    const TextHash following = part.following_hash;
    const uint64_t seed = index == 0 ? group.seed : 0;
    if (index + 1 == group.parts.size()) {
      start([=](size_t i) {
        return (following.IsEmpty() ? hashes[i].id : hashes[i].Before(following.id)) + seed;
      });
    } else {
      for (size_t i = 0; Key& key : keys)
        key.hash =
            hashes[i++].Before(following.IsEmpty() ? key.hash : following.LooselyBefore(key.hash)) +
            seed;
    }
    for (size_t i = 0; part.has_value && i < keys.size(); ++i)
      keys[i].value = std::clamp(keys[i].value * values.numbers[at + i], -kMaxValue, kMaxValue);
  }
}

// The same for all the many values of all the cells.
void AddManyKeys(const Group& group, int shift, int spacing, Extraction& out) {
  const AttributeValues& values = out.attributes.values[group.parts[0].attribute];
  const std::vector<uint32_t>& cells = values.places;
  AddKeys(group, 0, cells.size(), 0, 0, out);
  const std::span<Key> keys = std::span(out.keys).last(cells.size());
  for (size_t i = 0; i < keys.size(); ++i)
    keys[i].place = shift + static_cast<int>(cells[i]) * spacing;
  for (size_t i = 0; i < values.numbers.size(); ++i) keys[i].value = values.numbers[i];
}

void AddNamedKeys(const Group& group, const InputBatch& batch, Extraction& out) {
  for (size_t member = 0; const auto [first, length] : batch.layout.extents) {
    const Ragged<NamedFeature>& features = *batch.inputs[member++].features;
    out.keys.resize(out.keys.size() + features.items.size());
    Key* key = std::span(out.keys).last(features.items.size()).data();
    // A sequence of scores alone has none.
    for (size_t position = 0; position < std::min(length, features.size()); ++position) {
      for (const auto& [name, value] : features[position]) {
        *key++ = {group.KeyOf(HashText(name)), static_cast<int>(first + position), value};
        if (out.with_texts) out.names.push_back(name);
      }
    }
  }
}

}  // namespace

absl::StatusOr<Extractor> Extractor::Create(const FeatureSpec& spec, const InputSpec& input) {
  CHAINTAG_ASSIGN(const Template lines, ParseTemplate(spec.text, spec.name));
  return Create(lines, spec, input);
}

absl::StatusOr<Extractor> Extractor::Create(const Template& lines, const FeatureSpec& spec,
                                            const InputSpec& input, const Extractor* like) {
  Extractor extractor;
  Attributes& attributes = extractor.attributes_;
  if (like != nullptr) attributes.BorrowLists(like->attributes_);
  CHAINTAG_ASSIGN(extractor.groups_,
                  GroupLines(lines, spec, input, attributes, extractor.has_words_));
  for (const Group& group : extractor.groups_) {
    for (const GroupPart& part : group.parts) {
      const int last_offset = part.offset + 1 - static_cast<int>(group.slots);
      extractor.margin_ = std::max<size_t>(extractor.margin_, std::max(part.offset, -last_offset));
    }
    for (size_t scope = static_cast<size_t>(group.scope) + 1; scope <= kScopes; ++scope)
      ++extractor.first_groups_[scope];
    extractor.has_edge_keys_ |= group.scope == Scope::kEdge && group.role == Group::Role::kTemplate;
  }
  attributes.MakePadding(extractor.margin_);
  extractor.plain_attributes_.resize(input.columns);
  for (size_t id = 0; id < attributes.size(); ++id) {
    if (!attributes[id].NeedsContext())
      extractor.plain_attributes_[attributes[id].column].push_back(id);
  }
  extractor.FindWordColumns();
  return extractor;
}

void Extractor::FindWordColumns() {
  std::vector<bool> is_shared(attributes_.size());
  for (size_t id = 0; id < attributes_.size(); ++id) {
    const Attribute& attribute = attributes_[id];
    if (!attribute.NeedsContext()) continue;
    is_shared[attribute.parent] = true;
    if (attribute.list) is_shared[attribute.openings] = true;
  }
  for (const Group& group : std::span(groups_).subspan(FirstGroup(Scope::kRegular))) {
    for (const GroupPart& part : group.parts) is_shared[part.attribute] = true;
  }
  for (size_t column = 0; column < has_words_.size(); ++column) {
    if (!has_words_[column]) continue;
    WordColumn& words = word_columns_.emplace_back(WordColumn{column});
    std::copy_if(plain_attributes_[column].begin(), plain_attributes_[column].end(),
                 std::back_inserter(words.shared), [&](size_t id) { return is_shared[id]; });
    int end_offset = 1;
    for (const Group& group : groups_) {
      if (group.scope != Scope::kWord || group.column != column) continue;
      words.first_offset = std::min(words.first_offset, -group.Anchor());
      end_offset = std::max(end_offset, static_cast<int>(group.slots) - group.Anchor());
    }
    words.width = end_offset - words.first_offset;
  }
}

Extractor::Appetite Extractor::AppetiteFor(bool with_words) const {
  // While a vector doubles, it is held twice. Afterwards there is room for what the key finds.
  constexpr size_t kKeyBytes = 3 * sizeof(Key) + sizeof(uint32_t);
  constexpr size_t kValueBytes = sizeof(TextHash) + sizeof(std::string_view) + sizeof(float);
  Appetite appetite;
  for (const WordColumn& words : word_columns_)
    appetite.per_place += words.shared.size() * sizeof(TextHash);
  for (size_t id = 0; id < attributes_.size(); ++id) {
    const Attribute& attribute = attributes_[id];
    if (attribute.list) appetite.per_place += sizeof(WordList::Longest);
    if (!with_words && has_words_[attribute.column] && !attribute.NeedsContext()) continue;
    appetite.per_place += kValueBytes;
    if (attribute.derivation == Derivation::kNgrams) appetite.per_ngram += 2 * kValueBytes;
    if (attribute.derivation == Derivation::kVector)
      appetite.per_place += 2 * kValueBytes * attribute.count;
    if (attribute.derivation != Derivation::kCell && attribute.is_long) appetite.per_byte += 2;
  }
  for (const Group& group : groups_) {
    if (!with_words && group.scope == Scope::kWord) continue;
    const Attribute* many =
        group.has_many_values ? &attributes_[group.parts[0].attribute] : nullptr;
    const bool is_vector = many != nullptr && many->derivation == Derivation::kVector;
    // An edge key's hit is found, and then listed by place.
    (many != nullptr && !is_vector ? appetite.per_ngram : appetite.per_place) +=
        (is_vector ? many->count : 1) *
        (kKeyBytes + (group.scope == Scope::kEdge ? sizeof(Key) + sizeof(size_t) : 0));
  }
  return appetite;
}

void Extractor::Begin(Extraction& out) const {
  out.attributes.values.resize(attributes_.size());
  out.attributes.texts.Clear();
  out.keys.clear();
  out.group_ends.clear();
  out.is_of_words = false;
  out.names.clear();
}

absl::Status Extractor::Run(const InputBatch& batch, bool with_words, Extraction& out) const {
  const BatchLayout& layout = batch.layout;
  for (size_t column = 0; column < plain_attributes_.size(); ++column) {
    if (has_words_[column] && !with_words) continue;
    // Steps read their parents' texts.
    const bool with_texts = out.with_texts || plain_attributes_[column].size() > 1;
    for (const size_t id : plain_attributes_[column]) {
      attributes_.Prepare(id, layout.places, with_texts, out.attributes);
      for (size_t member = 0; const Extent extent : layout.extents) {
        attributes_.Pad(id, extent, with_texts, out.attributes);
        CHAINTAG_TRY(attributes_.Fill(id, batch.inputs[member++].columns[column], extent.first,
                                      with_texts, out.attributes));
      }
    }
  }
  attributes_.FillFromContext(layout, out.with_texts, out.attributes);
  for (const Group& group : groups_) {
    if (group.role == Group::Role::kTransition || (group.scope == Scope::kWord && !with_words)) {
      // It has no keys here.
    } else if (group.role == Group::Role::kNamed) {
      AddNamedKeys(group, batch, out);
    } else if (group.has_many_values) {
      AddManyKeys(group, -group.Anchor(), 1, out);
    } else {
      // The first key's last slot is the first position.
      for (const auto [first, length] : layout.stretches)
        AddKeys(group, first + 1 - group.slots + group.Anchor(), length + group.slots - 1,
                -group.Anchor(), 1, out);
    }
    out.group_ends.push_back(out.keys.size());
  }
  return absl::OkStatus();
}

absl::Status Extractor::Extract(const InputBatch& batch, Extraction& out) const {
  Begin(out);
  return Run(batch, true, out);
}

void Extractor::PrepareContext(const InputBatch& batch, Extraction& out) const {
  Begin(out);
  for (const WordColumn& words : word_columns_) {
    for (const size_t id : words.shared)
      attributes_.Prepare(id, batch.layout.places, out.with_texts, out.attributes);
  }
}

absl::Status Extractor::ExtractContext(const InputBatch& batch, Extraction& out) const {
  return Run(batch, false, out);
}

void Extractor::AddWordKeys(const WordColumn& column, size_t count, Extraction& out) const {
  for (const Group& group : groups_) {
    if (group.scope == Scope::kWord && group.column == column.column) {
      const int shift = -group.Anchor() - column.first_offset;
      const auto width = static_cast<int>(column.width);
      group.has_many_values ? AddManyKeys(group, shift, width, out)
                            : AddKeys(group, 0, count, shift, width, out);
    }
    out.group_ends.push_back(out.keys.size());
  }
  out.is_of_words = true;
}

void Extractor::ExtractWords(const WordColumn& column, std::span<const std::string_view> words,
                             Extraction& out) const {
  Begin(out);
  for (const size_t id : plain_attributes_[column.column]) {
    attributes_.Prepare(id, words.size(), true, out.attributes);
    // Only a number can fail, and words have none.
    attributes_.Fill(id, words, 0, true, out.attributes).IgnoreError();
  }
  AddWordKeys(column, words.size(), out);
}

void Extractor::ExtractPadding(const WordColumn& column, Extraction& out) const {
  Begin(out);
  for (const size_t id : plain_attributes_[column.column]) {
    attributes_.Prepare(id, 2 * margin_, true, out.attributes);
    attributes_.Pad(id, {margin_, 0}, true, out.attributes);
  }
  AddWordKeys(column, 2 * margin_, out);
}

void Extractor::Body(const Extraction& extraction, size_t group, size_t index,
                     std::string& body) const {
  body = groups_[group].role == Group::Role::kNamed ? extraction.names[index] : "";
  const size_t first = extraction.is_of_words || groups_[group].has_many_values
                           ? index - groups_[group].Anchor()
                           : extraction.KeysOf(group)[index].place;
  for (const GroupPart& part : groups_[group].parts)
    body.append(extraction.attributes.values[part.attribute].texts[first + part.offset])
        .append(part.following);
}

}  // namespace chaintag
