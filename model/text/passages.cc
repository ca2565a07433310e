#include "model/text/passages.h"

#include <absl/strings/ascii.h>

#include "model/features/ascii_words.h"
#include "model/features/tokenizer.h"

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

[[gnu::always_inline]] inline PassageFinder::Known& PassageFinder::Recall(std::string_view chunk) {
  const WordKey key = WordKey::Of(chunk);
  auto& [first, second] = known_[key.Spread() % kPairs];
  if (first.key == key) return first;
  if (second.key == key) return second;
  if (second.next_kind != 0 || first.next_kind == 0) first = second;
  const auto [cuts, status, first_shape, last_shape] = rules_.Judge(chunk, scratch_);
  return second = {key, cuts, 0, 0, status, first_shape, last_shape};
}

bool PassageFinder::Joins(size_t index, char last_shape) {
  return rules_.MayJoinAfter(last_shape) && index + 1 < chunks_.size() &&
         rules_.MayJoin(last_shape, {chunks_[index].end(), chunks_[index + 1].begin()},
                        Recall(chunks_[index + 1]).first_shape);
}

// A space for the end of the text, a, A or d, or p for all else.
char PassageFinder::KindAfter(size_t index) const {
  if (index + 1 == chunks_.size()) return ' ';
  std::string_view next = chunks_[index + 1];
  const CharacterRun first = TakeCharacter(next);
  return !first.IsAlphanumeric()                    ? 'p'
         : first.shape == 'A' || first.shape == 'd' ? first.shape
                                                    : 'a';
}

void PassageFinder::Split(std::string_view text, size_t limit, Column& words, Decide decide) {
  Tokenize(Tokenizer::kWhitespace, text, chunks_, limit);
  marks_.clear();
  words.clear();
  if (chunks_.size() > limit) return words.swap(chunks_);
  const char* letters_end = text.data();
  for (size_t index = 0; index < chunks_.size(); ++index) {
    const std::string_view chunk = chunks_[index];
    if (letters_end <= chunk.data())
      letters_end = text.data() + SkipLettersAndSpaces(text, chunk.data() - text.data());
    const std::string_view letters(chunk.data(),
                                   std::min<size_t>(chunk.size(), letters_end - chunk.data()));
    const bool is_word = !letters.empty() && rules_.IsSurelyOneWord(letters);
    if (is_word && letters.size() == chunk.size()) [[likely]] {
      words.push_back(chunk);
    } else if (is_word && letters.size() + 1 == chunk.size() &&
               rules_.IsSurelyCut(letters, chunk.back())) {
      words.push_back(letters);
      words.emplace_back(letters_end, 1);
    } else if (!TakeChunk(index, words, decide) || words.size() > limit) {
      return;
    }
  }
}

[[gnu::always_inline]] inline void PassageFinder::AddWordsOfChunk(std::string_view chunk,
                                                                  const Known& known,
                                                                  Column& words) {
  size_t start = 0;
  for (uint32_t cuts = known.cuts;; cuts &= cuts - 1) {
    if (((known.tied | known.expanded) >> start & 1) != 0) {
      marks_.push_back({static_cast<uint32_t>(words.size()),
                        (known.tied >> start & 1) != 0 ? WordStart::kTied : WordStart::kExpanded});
    }
    if (cuts == 0) break;
    const size_t end = std::countr_zero(cuts);
    words.emplace_back(chunk.data() + start, end - start);
    start = end;
  }
  words.emplace_back(chunk.data() + start, chunk.size() - start);
}

[[gnu::noinline]] bool PassageFinder::TakeChunk(size_t& index, Column& words, Decide decide) {
  const std::string_view chunk = chunks_[index];
  // A chunk of this size is one passage.
  constexpr size_t kMostBytesRemembered = 1'024;
  Known known = Recall(chunk);
  const bool is_ambiguous = known.status == Verdict::kAmbiguous;
  if (Joins(index, known.last_shape)) return TakePassage(index, is_ambiguous, words, decide);
  if (known.status == Verdict::kSettled || known.next_kind == KindAfter(index)) {
    AddWordsOfChunk(chunk, known, words);
    return true;
  }
  if (!TakePassage(index, is_ambiguous, words, decide)) return false;
  if (!remembers_ || is_ambiguous || chunk.size() > kMostBytesRemembered) return true;

  known.cuts = known.tied = known.expanded = 0;
  known.next_kind = KindAfter(index);
  for (size_t atom = 0; atom < passage_.atoms.size(); ++atom) {
    const size_t byte = passage_.atoms[atom].data() - chunk.data();
    const WordStart start = passage_.starts[atom];
    if (start == WordStart::kNone) continue;
    if (byte >= Verdict::kMostBytesCut) return true;
    const uint32_t bit = uint32_t{1} << byte;
    known.cuts |= atom > 0 ? bit : 0;
    known.tied |= start == WordStart::kTied ? bit : 0;
    known.expanded |= start == WordStart::kExpanded ? bit : 0;
  }
  Recall(chunk) = known;
  return true;
}

bool PassageFinder::TakePassage(size_t& index, bool is_ambiguous, Column& words, Decide decide) {
  // To bound memory, a long passage ends where punctuation is followed by a word, or else anywhere.
  constexpr size_t kLong = 4'096;
  Begin(is_ambiguous && index > 0 ? chunks_[index - 1] : "");
  for (bool goes_on = true; goes_on; index += goes_on ? 1 : 0) {
    if (!places_.empty()) {
      folded_ += ' ';
      shapes_ += ' ';
    }
    bool follows_punctuation = false;
    for (std::string_view rest = chunks_[index]; !rest.empty();) {
      const CharacterRun run = TakeRun(rest);
      const bool is_divided = rules_.Divides(run, rest, scratch_);
      size_t most = follows_punctuation && is_divided ? kLong : kMostAtoms;
      for (std::string_view left = run.text; !left.empty(); most = kMostAtoms) {
        if (places_.size() >= most) {
          FillColumns("", ' ');
          if (!AddWordsOfPassage(words, decide)) return false;
          Begin("");
        }
        AddAtom(is_divided ? TakeCharacter(left)
                           : CharacterRun{std::exchange(left, {}), run.shape});
      }
      follows_punctuation = !run.IsAlphanumeric();
    }
    goes_on = rules_.joins_chunks() && Joins(index, Recall(chunks_[index]).last_shape);
  }
  FillColumns(is_ambiguous && index + 1 < chunks_.size() ? chunks_[index + 1] : "",
              KindAfter(index));
  return AddWordsOfPassage(words, decide);
}

void PassageFinder::Begin(std::string_view chunk_before) {
  passage_.atoms.clear();
  places_.clear();
  folded_.clear();
  AppendFolded(chunk_before, folded_);
  folded_ += ' ';
  shapes_ = " ";
}

void PassageFinder::AddAtom(const CharacterRun& atom) {
  passage_.atoms.push_back(atom.text);
  places_.push_back({static_cast<uint32_t>(folded_.size()), static_cast<uint32_t>(shapes_.size())});
  AppendFolded(atom.text, folded_);
  shapes_ += atom.shape;
}

void PassageFinder::FillColumns(std::string_view chunk_after, char next_kind) {
  constexpr size_t kMostAtomsInPart = 10;
  const size_t count = places_.size();
  if (shapes_.back() != ' ') {
    folded_ += ' ';
    shapes_ += ' ';
  }
  places_.push_back({static_cast<uint32_t>(folded_.size()), static_cast<uint32_t>(shapes_.size())});
  AppendFolded(chunk_after, folded_);
  shapes_ += next_kind;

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
}

bool PassageFinder::AddWordsOfPassage(Column& words, Decide decide) {
  if (!decide(passage_)) return false;
  const std::vector<std::string_view>& atoms = passage_.atoms;
  for (size_t first = 0, end = 1; first < atoms.size(); first = end++) {
    while (end < atoms.size() && passage_.starts[end] == WordStart::kNone) ++end;
    const std::string_view word(atoms[first].begin(), atoms[end - 1].end());
    WordStart& start = passage_.starts[first];
    const bool is_tied =
        start == WordStart::kTied && first > 0 && atoms[first - 1].end() == word.begin();
    if (!is_tied) {
      start = start == WordStart::kExpanded || rules_.AlwaysExpands(word, scratch_)
                  ? WordStart::kExpanded
                  : WordStart::kPlain;
    }
    if (start != WordStart::kPlain) marks_.push_back({static_cast<uint32_t>(words.size()), start});
    words.push_back(word);
  }
  return true;
}

}  // namespace chaintag
