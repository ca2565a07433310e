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
  // Lists tend to be in order, so an entry begins with some of the last one's nodes.
  Buffer<std::pair<uint64_t, uint64_t>> nodes;
  std::array<size_t, kMaxTokensInEntry> path{};
  Column last_tokens;
  // Tokens recur, and steps cost more than a look-up.
  absl::flat_hash_map<uint64_t, TextHash> described;
  Column tokens;
  // Reserving takes no memory, and growing would.
  nodes.reserve(content.size() / 4);
  for (size_t number = 1; !content.empty(); ++number) {
    std::string_view line = Trim(TakeUntil(content, '\n'));
    Tokenize(tokenizer == Tokenizer::kCharacters ? tokenizer : Tokenizer::kWhitespace,
             TakeUntil(line, '\t'), tokens, kMaxTokensInEntry);
    if (tokens.empty()) continue;
    const std::string_view value = Trim(line);
    if (value.contains('\t')) {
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
    const size_t shared = std::ranges::mismatch(tokens, last_tokens).in1 - tokens.begin();
    for (size_t i = shared; i < tokens.size(); ++i) {
      const auto [token, is_new_token] = described.try_emplace(HashText(tokens[i]).id);
      if (is_new_token) token->second = describe(tokens[i]);
      if (i > 0) nodes[path[i - 1]].second |= kGoesOn;
      path[i] = nodes.size();
      nodes.emplace_back(Child(i == 0 ? kRoot : nodes[path[i - 1]].first, token->second), 0);
    }
    const Match match = tokens.size() << kLengthShift | kind->second;
    if (shared == tokens.size()) {
      nodes.emplace_back(nodes[path[shared - 1]].first, match);
    } else {
      nodes.back().second = match;
    }
    tokens.swap(last_tokens);
  }
  list.nodes_ = KeyTable(nodes.size());
  for (size_t index = 0; const auto& [key, news] : nodes) {
    constexpr size_t kAhead = 16;
    if (++index + kAhead < nodes.size())
      __builtin_prefetch(list.nodes_.view().AddressOf(nodes[index + kAhead].first));
    uint64_t& node = list.nodes_.Claim(key);
    node |= (node & ~kGoesOn) == 0 ? news : news & kGoesOn;
  }
  return list;
}

TextHash WordList::OpeningOf(const TextHash& token) const {
  const uint64_t key = Child(kRoot, token);
  uint64_t node = 0;
  nodes_.Find({&key, 1}, &node);
  return {key, node};
}

// One length after another, at all places at once: how far an entry goes cannot be predicted.
void WordList::FindAll(const BatchLayout& layout, const TextHash* tokens, const TextHash* openings,
                       Matches& matches) const {
  Longest* const longest = Scratch(matches.longest, layout.places);
  Matches::Rest* const rests = Scratch(matches.rests, layout.places);
  uint64_t* const keys = Scratch(matches.keys, layout.places);
  uint64_t* const nodes = Scratch(matches.nodes, layout.places);
  size_t count = 0;
  // Keeps the place if an entry of more than `length` tokens could start there.
  const auto visit = [&](Matches::Rest rest, size_t length, uint64_t key, uint64_t node) -> Match {
    rests[count] = rest;
    keys[count] = key;
    count += node / kGoesOn & (length < rest.length ? 1 : 0);
    return node & ~kGoesOn;
  };
  for (const auto [first, length] : layout.extents) {
    for (uint32_t place = first, left = length; left != 0; ++place, --left) {
      const auto [key, node] = openings[place];
      const Match match = visit({place, left}, 1, key, node);
      longest[place] = {match, 0, match};
    }
  }
  const BucketView table = nodes_.view();
  for (size_t last = 1; count != 0; ++last) {
    for (size_t i = 0; i < count; ++i)
      __builtin_prefetch(table.AddressOf(keys[i] = Child(keys[i], tokens[rests[i].place + last])));
    nodes_.Find({keys, count}, nodes);
    for (size_t i = 0, end = std::exchange(count, 0); i < end; ++i) {
      Longest* const first = longest + rests[i].place;
      const Match match = visit(rests[i], last + 1, keys[i], nodes[i]);
      first->starts = std::max(first->starts, match);
      first[last].ends = std::max(first[last].ends, match);
      for (size_t inner = 1; inner < last; ++inner) {
        Match& inside = first[inner].inside;
        inside = match >> kLengthShift > inside >> kLengthShift ? match : inside;
      }
    }
  }
}

std::string_view WordList::ValueOf(const TextHash& token) const {
  const auto [key, node] = OpeningOf(token);
  return kinds_[KindOf(node)].value;
}

}  // namespace chaintag
