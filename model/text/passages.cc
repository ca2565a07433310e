#include "model/text/passages.h"

#include <absl/strings/ascii.h>

namespace chaintag {
namespace {

std::string_view KindOf(char shape, bool starts_chunk, bool ends_chunk) {
  static constexpr std::array<std::string_view, 3> kKinds{" w ", " d ", " p "};
  const bool is_letter = absl::ascii_isalpha(shape) && shape != 'P' && shape != 'S';
  std::string_view kind = kKinds[shape == 'd' ? 1 : is_letter ? 0 : 2];
  kind.remove_prefix(starts_chunk ? 0 : 1);
  kind.remove_suffix(ends_chunk ? 0 : 1);
  return kind;
}

}  // namespace

[[gnu::always_inline]] inline Verdict PassageFinder::VerdictOn(std::string_view chunk) {
  const WordKey key = WordKey::Of(chunk);
  Remembered& slot = verdicts_[key.Spread() % kRemembered];
  if (slot.key != key) slot = {key, rules_.Judge(chunk, scratch_)};
  return slot.verdict;
}

bool PassageFinder::Joins(std::span<const std::string_view> chunks, size_t index,
                          const Verdict& verdict) {
  return rules_.joins_chunks() && index + 1 < chunks.size() &&
         rules_.MayJoin(verdict.last_shape, {chunks[index].end(), chunks[index + 1].begin()},
                        VerdictOn(chunks[index + 1]).first_shape);
}

void PassageFinder::Find(std::span<const std::string_view> chunks, Column& words,
                         absl::FunctionRef<bool(Passage&)> decide) {
  for (size_t index = 0; index < chunks.size(); ++index) {
    const std::string_view chunk = chunks[index];
    const Verdict verdict = VerdictOn(chunk);
    if (verdict.is_open || Joins(chunks, index, verdict)) {
      if (!TakePassage(chunks, index, decide)) return;
      continue;
    }
    size_t start = 0;
    for (uint32_t cuts = verdict.cuts; cuts != 0; cuts &= cuts - 1) {
      const size_t end = std::countr_zero(cuts);
      words.emplace_back(chunk.data() + start, end - start);
      start = end;
    }
    words.emplace_back(chunk.data() + start, chunk.size() - start);
  }
}

[[gnu::noinline]] bool PassageFinder::TakePassage(std::span<const std::string_view> chunks,
                                                  size_t& index,
                                                  absl::FunctionRef<bool(Passage&)> decide) {
  // To bound memory, a long passage ends where punctuation is followed by a word, or else anywhere.
  constexpr size_t kLong = 4'096;
  constexpr size_t kLongest = 16'384;
  Begin(index == 0 ? "" : chunks[index - 1]);
  for (bool goes_on = true; goes_on; index += goes_on ? 1 : 0) {
    if (!places_.empty()) {
      folded_ += ' ';
      shapes_ += ' ';
    }
    bool follows_punctuation = false;
    for (std::string_view rest = chunks[index]; !rest.empty();) {
      const Run run = TakeRun(rest);
      const bool is_divided = rules_.Divides(run, scratch_);
      size_t most = follows_punctuation && is_divided ? kLong : kLongest;
      for (std::string_view left = run.text; !left.empty(); most = kLongest) {
        if (places_.size() >= most) {
          if (!decide(Finish(""))) return false;
          Begin("");
        }
        AddAtom(is_divided ? TakeCharacter(left) : Run{std::exchange(left, {}), run.shape});
      }
      follows_punctuation = !run.IsAlphanumeric();
    }
    goes_on = Joins(chunks, index, VerdictOn(chunks[index]));
  }
  return decide(Finish(index + 1 == chunks.size() ? "" : chunks[index + 1]));
}

void PassageFinder::Begin(std::string_view chunk_before) {
  passage_.atoms.clear();
  places_.clear();
  folded_.clear();
  AppendFolded(chunk_before, folded_);
  folded_ += ' ';
  shapes_ = " ";
}

void PassageFinder::AddAtom(const Run& atom) {
  passage_.atoms.push_back(atom.text);
  places_.push_back({static_cast<uint32_t>(folded_.size()), static_cast<uint32_t>(shapes_.size())});
  AppendFolded(atom.text, folded_);
  shapes_ += atom.shape;
}

Passage& PassageFinder::Finish(std::string_view chunk_after) {
  constexpr size_t kMostAtomsInPart = 10;
  const size_t count = places_.size();
  folded_ += ' ';
  shapes_ += ' ';
  places_.push_back({static_cast<uint32_t>(folded_.size()), static_cast<uint32_t>(shapes_.size())});
  AppendFolded(chunk_after, folded_);
  shapes_ += chunk_after.empty() ? ' ' : VerdictOn(chunk_after).first_shape;

  const auto view = [](const std::string& text, size_t start, size_t end) {
    return std::string_view(text.data() + start, end - start);
  };
  const auto starts_chunk = [&](size_t atom) { return shapes_[places_[atom].shape - 1] == ' '; };
  const auto folded_end = [&](size_t end) {
    return places_[end].folded - (starts_chunk(end) ? 1 : 0);
  };
  std::vector<Column>& columns = passage_.sequence.columns;
  columns.resize(Passage::kColumnCount);
  for (Column& column : columns) column.assign(count, {});
  for (size_t atom = 0, first = 0, end = 0; atom < count; ++atom) {
    if (atom == end) {
      for (first = end++; !starts_chunk(end);) ++end;
    }
    const auto [folded, shape] = places_[atom];
    const bool is_first = atom == first;
    const bool is_last = atom + 1 == end;
    columns[Passage::kAtom][atom] = view(folded_, folded, folded_end(atom + 1));
    columns[Passage::kShape][atom] =
        view(shapes_, shape - (is_first ? 1 : 0), shape + (is_last ? 2 : 1));
    columns[Passage::kKind][atom] = KindOf(shapes_[shape], is_first, is_last);
    if (atom - first <= kMostAtomsInPart) {
      columns[Passage::kHead][atom] = view(folded_, places_[first].folded - 1, folded);
      columns[Passage::kHeadShape][atom] = view(shapes_, places_[first].shape - 1, shape);
    }
    if (end - atom <= kMostAtomsInPart) {
      columns[Passage::kTail][atom] = view(folded_, folded, folded_end(end));
      columns[Passage::kTailShape][atom] = view(shapes_, shape, places_[end].shape + 1);
    }
  }
  columns[Passage::kWordBefore].front() = view(folded_, 0, places_[0].folded);
  columns[Passage::kWordAfter].back() = view(folded_, places_[count].folded - 1, folded_.size());
  return passage_;
}

}  // namespace chaintag
