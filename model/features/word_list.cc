#include "model/features/word_list.h"

#include <absl/container/flat_hash_map.h>

#include "model/core/text.h"
#include "model/features/tokenizer.h"

namespace chaintag {
namespace {

constexpr uint64_t kRoot = 0;
constexpr uint64_t kGoesOn = uint64_t{1} << 63;

// No byte counts as this much in a hash, so it marks where a token ends.
constexpr uint64_t kEndOfToken = 257;

uint64_t Child(uint64_t node, const TextHash& token) { return token.Before(node + kEndOfToken); }

}  // namespace

absl::StatusOr<WordList> WordList::Parse(std::string_view content, std::string_view name,
                                         Tokenizer tokenizer,
                                         absl::FunctionRef<TextHash(std::string_view)> describe) {
  WordList list;
  list.kinds_.emplace_back();
  absl::flat_hash_map<std::pair<size_t, std::string_view>, uint32_t> kind_ids;
  absl::flat_hash_map<uint64_t, uint64_t> nodes;
  Column tokens;
  for (size_t number = 1; !content.empty(); ++number) {
    std::string_view line = Trim(TakeUntil(content, '\n'));
    Tokenize(tokenizer == Tokenizer::kCharacters ? tokenizer : Tokenizer::kWhitespace,
             TakeUntil(line, '\t'), tokens, kMaxTokensInEntry);
    if (tokens.empty()) continue;
    const std::string_view value = Trim(line);
    if (value.find('\t') != std::string_view::npos) {
      return At(
          name, number,
          Invalid("more than two fields; a line is an entry, then perhaps a tab and its value"));
    }
    if (tokens.size() > kMaxTokensInEntry) {
      return At(name, number,
                TooLarge("the entry has more than the limit of {} tokens", kMaxTokensInEntry));
    }
    const auto [kind, is_new] = kind_ids.try_emplace({tokens.size(), value}, list.kinds_.size());
    if (is_new) list.kinds_.push_back({tokens.size(), std::string(value)});
    uint64_t key = kRoot;
    for (size_t i = 0; i < tokens.size(); ++i) {
      key = Child(key, describe(tokens[i]));
      uint64_t& node = nodes[key];
      if (i + 1 < tokens.size()) {
        node |= kGoesOn;
      } else if ((node & ~kGoesOn) == 0) {
        node |= tokens.size() << 32 | kind->second;
      }
    }
  }
  list.nodes_ = KeyTable(nodes.size());
  for (const auto& [key, node] : nodes) list.nodes_.Claim(key) = node;
  return list;
}

// One length after another, at all places at once: how far an entry goes cannot be predicted.
void WordList::FindAll(std::span<const TextHash> tokens, Matches& matches) const {
  size_t count = tokens.size();
  Match* const starts = Scratch(matches.starts, count);
  Match* const inside = Scratch(matches.inside, count);
  Match* const ends = Scratch(matches.ends, count);
  uint32_t* const places = Scratch(matches.places, count);
  uint64_t* const keys = Scratch(matches.keys, count);
  uint64_t* const nodes = Scratch(matches.nodes, count);
  const KeyLines table = nodes_.lines();
  for (uint32_t place = 0; place < count; ++place) {
    starts[place] = inside[place] = ends[place] = 0;
    places[place] = place;
    table.Prefetch(keys[place] = Child(kRoot, tokens[place]));
  }
  for (size_t length = 1; count != 0; ++length) {
    nodes_.Find({keys, count}, nodes);
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i) {
      const size_t start = places[i];
      const size_t last = start + length - 1;
      const Match match = nodes[i] & ~kGoesOn;
      starts[start] = std::max(starts[start], match);
      ends[last] = std::max(ends[last], match);
      for (size_t position = start + 1; position < last; ++position)
        inside[position] = LengthOf(match) > LengthOf(inside[position]) ? match : inside[position];
      places[kept] = start;
      keys[kept] = keys[i];
      kept += nodes[i] / kGoesOn;
    }
    count = kept - (kept != 0 && places[kept - 1] + length == tokens.size() ? 1 : 0);
    for (size_t i = 0; i < count; ++i)
      table.Prefetch(keys[i] = Child(keys[i], tokens[places[i] + length]));
  }
}

std::string_view WordList::ValueOf(const TextHash& token) const {
  uint64_t node = 0;
  nodes_.Find(std::array{Child(kRoot, token)}, &node);
  return kinds_[KindOf(node)].value;
}

}  // namespace chaintag
