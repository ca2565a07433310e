#include "model/features/word_list.h"

#include "model/core/text.h"
#include "model/features/tokenizer.h"

namespace chaintag {
namespace {

constexpr uint64_t kRoot = 0;

// No byte counts as this much in a hash, so it marks where a token ends.
constexpr uint64_t kEndOfToken = 257;

uint64_t Child(uint64_t node, const TextHash& token) { return token.Before(node + kEndOfToken); }

}  // namespace

absl::StatusOr<WordList> WordList::Parse(std::string_view content, std::string_view name,
                                         Tokenizer tokenizer,
                                         absl::FunctionRef<TextHash(std::string_view)> describe) {
  WordList list;
  list.values_ = {""};
  absl::flat_hash_map<std::string_view, uint32_t> value_ids{{"", 0}};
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
    const auto [value_id, is_new] = value_ids.emplace(value, list.values_.size());
    if (is_new) list.values_.emplace_back(value);
    uint64_t key = kRoot;
    for (size_t i = 0; i < tokens.size(); ++i) {
      key = Child(key, describe(tokens[i]));
      Node& node = list.nodes_[key];
      if (i + 1 < tokens.size()) {
        node.goes_on = 1;
      } else if (node.is_entry == 0) {
        node.is_entry = 1;
        node.value = value_id->second;
      }
    }
  }
  for (const std::string& value : list.values_) list.value_hashes_.push_back(HashText(value));
  return list;
}

void WordList::FindAll(std::span<const TextHash> tokens, std::vector<Matches>& matches) const {
  matches.assign(tokens.size(), {});
  for (size_t start = 0; start < tokens.size(); ++start) {
    uint64_t key = kRoot;
    for (size_t last = start; last < tokens.size(); ++last) {
      key = Child(key, tokens[last]);
      const auto found = nodes_.find(key);
      if (found == nodes_.end()) break;
      const Node node = found->second;
      if (node.is_entry != 0) {
        const auto length = static_cast<uint16_t>(last - start + 1);
        const auto offer = [&](Match& longest, size_t position) {
          if (length > longest.length)
            longest = {length, static_cast<uint16_t>(position - start), node.value};
        };
        offer(matches[start].starts, start);
        for (size_t position = start + 1; position < last; ++position)
          offer(matches[position].inside, position);
        offer(matches[last].ends, last);
      }
      if (node.goes_on == 0) break;
    }
  }
}

std::string_view WordList::ValueOf(const TextHash& token) const {
  const auto found = nodes_.find(Child(kRoot, token));
  return values_[found == nodes_.end() ? 0 : found->second.value];
}

}  // namespace chaintag
