#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "model/interop/crfsuite_format.h"
#include "model/interop/export.h"
#include "model/scoring/scorer.h"
#include "model/tagger/compiled_model.h"

namespace chaintag {
namespace {

template <class T>
void Append(const T& value, std::string& out) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class T>
void Overwrite(const T& value, size_t offset, std::string& out) {
  std::memcpy(&out[offset], &value, sizeof value);
}

// Bob Jenkins's lookup3 with a seed of 0, by which CRFsuite finds a string.
uint32_t Lookup3(std::string_view bytes) {
  std::array<uint32_t, 3> state;
  state.fill(0xDEAD'BEEF + static_cast<uint32_t>(bytes.size()));
  while (true) {
    std::array<uint32_t, 3> words{};
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(words.data()), sizeof words));
    for (size_t i = 0; i < 3; ++i) state[i] += words[i];
    if (bytes.empty()) break;
    for (size_t turn = 0; const int bits : {4, 6, 8, 16, 19, 4}) {
      uint32_t& source = state[(turn + 2) % 3];
      state[turn % 3] = (state[turn % 3] - source) ^ std::rotl(source, bits);
      source += state[++turn % 3];
    }
  }
  for (size_t turn = 2; const int bits : {14, 11, 25, 16, 4, 14, 24}) {
    const uint32_t source = state[(turn + 2) % 3];
    state[turn % 3] = (state[turn % 3] ^ source) - std::rotl(source, bits);
    ++turn;
  }
  return state[2];
}

std::string StringTable(std::span<const std::string> strings) {
  struct Pair {
    uint32_t first;
    uint32_t second;
  };
  crfsuite::TableHeader header;
  std::string table(sizeof header + crfsuite::kHashTables * sizeof(Pair), '\0');
  std::vector<std::vector<Pair>> hashed(crfsuite::kHashTables);  // Hash and offset.
  std::string offsets;
  for (uint32_t id = 0; id < strings.size(); ++id) {
    const std::string_view text(strings[id].c_str(), strings[id].size() + 1);
    const Pair entry{Lookup3(text), static_cast<uint32_t>(table.size())};
    hashed[entry.first % crfsuite::kHashTables].push_back(entry);
    Append(entry.second, offsets);
    Append(crfsuite::StringHeader{id, static_cast<uint32_t>(text.size())}, table);
    table += text;
  }
  for (size_t index = 0; index < hashed.size(); ++index) {
    std::vector<Pair> slots(2 * hashed[index].size());
    if (slots.empty()) continue;
    for (const Pair& entry : hashed[index]) {
      size_t slot = (entry.first >> 8) % slots.size();
      while (slots[slot].second != 0) slot = (slot + 1) % slots.size();
      slots[slot] = entry;
    }
    Overwrite(Pair{static_cast<uint32_t>(table.size()), static_cast<uint32_t>(slots.size())},
              sizeof header + index * sizeof(Pair), table);
    for (const Pair& slot : slots) Append(slot, table);
  }
  header.count = strings.size();
  header.offsets_at = strings.empty() ? 0 : table.size();
  table += offsets;
  header.size = table.size();
  Overwrite(header, 0, table);
  return table;
}

// For each label or attribute, the numbers of its features, which are those in [ends[i], ends[i +
// 1]).
uint32_t AppendReferences(crfsuite::Tag tag, std::span<const uint32_t> ends, size_t spare_entries,
                          std::string& out) {
  out.resize((out.size() + 3) / 4 * 4);
  const size_t start = out.size();
  crfsuite::ChunkHeader header{tag, 0, static_cast<uint32_t>(ends.size() - 1 + spare_entries)};
  out.resize(start + sizeof header + header.count * sizeof(uint32_t));
  for (size_t i = 0; i + 1 < ends.size(); ++i) {
    Overwrite(static_cast<uint32_t>(out.size()), start + sizeof header + i * sizeof(uint32_t), out);
    Append(ends[i + 1] - ends[i], out);
    for (uint32_t feature = ends[i]; feature < ends[i + 1]; ++feature) Append(feature, out);
  }
  header.size = out.size() - start;
  Overwrite(header, start, out);
  return start;
}

absl::Status CheckCarried(const CompiledModel& compiled, bool without_template) {
  const Model& model = compiled.model();
  const auto is_used = [](std::span<const float> row) {
    return std::any_of(row.begin(), row.end(), [](float weight) { return weight != 0; });
  };
  const auto& groups = compiled.extractor().groups();
  const bool has_state_lines = std::any_of(groups.begin(), groups.end(), [](const Group& group) {
    return group.kind == FeatureKind::kState && group.role == Group::Role::kTemplate;
  });
  const auto has_zero_byte = [](const StringArray& strings) {
    return std::count(strings.bytes.begin(), strings.bytes.end(), '\0') != 0;
  };
  std::vector<std::string_view> lost;
  if (has_state_lines && !without_template)
    lost.emplace_back(
        "its template (add --without-template to pass the expanded features yourself)");
  if (compiled.extractor().has_edge_keys())
    lost.emplace_back("transition features that depend on the input");
  if (model.info.input.dimension != 0) lost.emplace_back("vectors");
  if (!model.phrases.empty()) lost.emplace_back("stored phrases");
  if (is_used(model.weights.start) || is_used(model.weights.stop))
    lost.emplace_back("start and stop weights (train with --no-start-stop)");
  if (model.info.scheme_enforced)
    lost.emplace_back("an enforced label scheme (train with --scheme none)");
  if (is_used(model.weights.bias)) lost.emplace_back("a label bias (train with --bias none)");
  if (has_zero_byte(model.weights.states.prefixes) || has_zero_byte(model.weights.states.bodies))
    lost.emplace_back("feature names that hold a zero byte");
  return lost.empty() ? absl::OkStatus()
                      : Invalid("CRFsuite's format cannot carry {}", fmt::join(lost, "; nor "));
}

absl::Status CheckSize(size_t bytes) {
  return bytes <= UINT32_MAX ? absl::OkStatus()
                             : TooLarge(
                                   "the file would be past CRFsuite's limit of 4 GiB; train with "
                                   "--l1, or use --to json");
}

// Names share their parts, so a small model can have very many bytes of them.
size_t LeastSizeOf(const FeatureTable& table) {
  size_t bytes = table.weights.size() * sizeof(crfsuite::Feature);
  for (const FeatureTable::Entry& entry : table.entries)
    bytes += table.prefixes[entry.prefix].size() + table.bodies[entry.body].size();
  return bytes;
}

}  // namespace

absl::StatusOr<std::string> ExportCrfsuite(const Model& model, bool without_template) {
  CHAINTAG_ASSIGN(const auto compiled, CompiledModel::Compile(model));
  CHAINTAG_TRY(CheckCarried(*compiled, without_template));
  CHAINTAG_TRY(CheckSize(LeastSizeOf(model.weights.states)));
  crfsuite::Header header;
  crfsuite::ChunkHeader chunk;
  std::string out(sizeof header + sizeof chunk, '\0');
  const FeatureTable& states = model.weights.states;
  std::vector<std::string> attributes;
  std::vector<uint32_t> attribute_ends{0};
  for (uint32_t feature = 0; feature < states.size(); ++feature) {
    attributes.push_back(states.Name(feature));
    for (size_t i = states.Begin(feature); i < states.End(feature); ++i, ++chunk.count) {
      Append(crfsuite::Feature{0, feature, states.Outcome(feature, i), states.weights[i]}, out);
    }
    attribute_ends.push_back(chunk.count);
  }
  const Transitions& transitions = compiled->scorer().transitions();
  std::vector<uint32_t> label_ends{chunk.count};
  for (Label previous = 0; previous < transitions.labels(); ++previous) {
    for (Label label = 0; label < transitions.labels(); ++label) {
      const float weight = transitions.scores()[previous * transitions.stride() + label];
      if (weight == 0) continue;
      Append(crfsuite::Feature{1, previous, label, weight}, out);
      ++chunk.count;
    }
    label_ends.push_back(chunk.count);
  }
  chunk.size = out.size() - sizeof header;
  header.label_count = transitions.labels();
  header.attribute_count = attributes.size();
  header.features_at = sizeof header;
  header.labels_at = out.size();
  out += StringTable(model.info.labels.names());
  header.attributes_at = out.size();
  out += StringTable(attributes);
  header.label_references_at = AppendReferences({'L', 'F', 'R', 'F'}, label_ends, 2, out);
  header.attribute_references_at = AppendReferences({'A', 'F', 'R', 'F'}, attribute_ends, 0, out);
  CHAINTAG_TRY(CheckSize(out.size()));
  header.size = out.size();
  Overwrite(header, 0, out);
  Overwrite(chunk, sizeof header, out);
  return out;
}

}  // namespace chaintag
