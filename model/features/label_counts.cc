#include "model/features/label_counts.h"

#include "model/core/text.h"

namespace chaintag {

LabelCounts::LabelCounts(std::string content) : content_(std::move(content)) {
  constexpr size_t kUsualLineSize = 16;
  pairs_.reserve(content_.size() / kUsualLineSize);
  for (std::string_view rest = content_; !rest.empty();) {
    std::string_view line = TakeUntil(rest, '\n');
    const uint64_t text = HashText(TakeUntil(line, '\t')).id;
    pairs_.try_emplace(text, line.data() - content_.data(), line.size());
  }
}

void LabelCounts::AppendUsualLabels(std::string_view text, std::string& out) const {
  // A label that a word has less often than once in this many is a slip, or as good as one.
  constexpr size_t kRarest = 20;
  const auto found = pairs_.find(HashText(text).id);
  if (found == pairs_.end()) return;
  const std::string_view pairs(&content_[found->second.first], found->second.second);
  size_t total = 0;
  EachCount(pairs, [&](std::string_view /*label*/, size_t count) { total += count; });
  EachCount(pairs, [&](std::string_view label, size_t count) {
    if (count * kRarest >= total) out.append(out.empty() ? "" : "|").append(label);
  });
}

void LabelCounts::EachCount(std::string_view pairs,
                            absl::FunctionRef<void(std::string_view, size_t)> visit) {
  while (!pairs.empty()) {
    const std::string_view label = TakeUntil(pairs, '\t');
    visit(label, ParseNumber<uint32_t>(TakeUntil(pairs, '\t')).value_or(0));
  }
}

}  // namespace chaintag
