#include "model/trainer/splitting/span_words.h"

#include "model/core/text.h"
#include "model/features/tokenizer.h"

namespace chaintag {
namespace {

constexpr size_t kMostBytesInAffix = 12;

// Calls visit(end, starts_span) for each end of a span that lies in the bytes [first, last).
template <class Visit>
void EachSpanEnd(const AnnotatedText& annotated, const char* first, const char* last,
                 const Visit& visit) {
  const char* const text = annotated.text.data();
  const std::vector<CharacterSpan>& spans = annotated.labels.spans;
  for (auto span = std::ranges::lower_bound(spans, static_cast<uint32_t>(first - text), {},
                                            &CharacterSpan::byte_end);
       span != spans.end() && text + span->byte_start < last; ++span) {
    if (text + span->byte_start >= first) visit(text + span->byte_start, true);
    if (text + span->byte_end < last) visit(text + span->byte_end, false);
  }
}

}  // namespace

// Calls visit(run, the joint before it). A chunk's first has a shape of 0 before it.
template <class Visit>
void SpanWords::EachRun(std::string_view text, const Visit& visit) {
  Column chunks;
  Tokenize(Tokenizer::kWhitespace, text, chunks);
  for (const std::string_view chunk : chunks) {
    const char* inner_end = chunk.begin();
    for (std::string_view rest = chunk; !rest.empty();) {
      if (TakeRun(rest).IsAlphanumeric()) inner_end = rest.begin();
    }
    char before = 0;
    bool is_inside = false;
    for (std::string_view rest = chunk; !rest.empty();) {
      const CharacterRun run = TakeRun(rest);
      const char shape = run.IsAlphanumeric() && run.shape != 'd' ? 'w' : run.shape;
      visit(run, Joint{!is_inside || run.text.begin() >= inner_end, before, shape});
      is_inside = is_inside || run.IsAlphanumeric();
      before = shape;
    }
  }
}

SpanWords::SpanWords(std::span<const AnnotatedText> texts) {
  size_t spans = 0;
  for (const AnnotatedText& annotated : texts) {
    spans += annotated.labels.spans.size();
    EachRun(annotated.text, [&](const CharacterRun& run, const Joint& joint) {
      EachSpanEnd(annotated, run.text.begin(), run.text.begin() + 1,
                  [&](const char* /*end*/, bool /*starts_span*/) { needed_joints_.insert(joint); });
      CountInnerEnds(annotated, run);
    });
  }
  has_affixes_ = inner_ends_.spaced > 1 + spans / 100;
  for (Affixes* affixes : {&prefixes_, &suffixes_})
    absl::erase_if(*affixes,
                   [this](const auto& affix) { return !has_affixes_ || affix.second < 2; });
}

void SpanWords::CountInnerEnds(const AnnotatedText& annotated, const CharacterRun& run) {
  const std::string_view letters = run.text;
  EachSpanEnd(annotated, letters.begin() + 1, letters.end(),
              [&](const char* end, bool starts_span) {
                if (IsUnspaced(run.script)) {
                  ++(run.shape == 'L' ? inner_ends_.unspaced : inner_ends_.syllabic);
                  return;
                }
                ++inner_ends_.spaced;
                const std::string_view affix = starts_span ? std::string_view(letters.begin(), end)
                                                           : std::string_view(end, letters.end());
                if (affix.size() <= kMostBytesInAffix)
                  ++(starts_span ? prefixes_ : suffixes_)[affix];
              });
}

// It takes off affix after affix, so that a word has the same pieces with one more as without.
void SpanWords::Peel(const Affixes& affixes, bool from_start, std::string_view run,
                     std::vector<const char*>& cuts) {
  if (affixes.empty()) return;
  std::vector<bool> is_reached(run.size());
  is_reached[0] = true;
  for (size_t taken = 0; taken < run.size(); ++taken) {
    for (size_t size = 1;
         is_reached[taken] && size <= kMostBytesInAffix && taken + size < run.size(); ++size) {
      const size_t start = from_start ? taken : run.size() - taken - size;
      if (!affixes.contains(run.substr(start, size))) continue;
      is_reached[taken + size] = true;
      cuts.push_back(run.begin() + start + (from_start ? size : 0));
    }
  }
}

WordedText SpanWords::Of(const AnnotatedText& annotated) const {
  WordedText worded{.text = annotated.text, .words = {}, .is_original = true};
  std::vector<TextRange>& words = worded.words.tokens;
  const auto byte_of = [&](const char* place) {
    return static_cast<uint32_t>(place - annotated.text.data());
  };
  std::vector<const char*> cuts;
  Column pieces;
  bool follows_unspaced = false;
  EachRun(annotated.text, [&](const CharacterRun& run, const Joint& joint) {
    // Punctuation comes off the ends of a chunk, but for a repeated mark, a handle and a hashtag.
    const auto [is_outer, left, right] = joint;
    const bool holds = left == right || ((left == '@' || left == '#') && right == 'w');
    const bool is_unspaced = IsUnspaced(run.script);
    if (left == 0 || (is_outer && !holds) || is_unspaced || follows_unspaced ||
        needed_joints_.contains(joint))
      words.push_back({.byte_start = byte_of(run.text.begin())});
    follows_unspaced = is_unspaced;

    cuts.clear();
    if (is_unspaced) {
      Tokenize(Tokenizer::kWords, run.text, pieces);
      for (size_t piece = 1; piece < pieces.size(); ++piece) cuts.push_back(pieces[piece].begin());
      EachSpanEnd(annotated, run.text.begin() + 1, run.text.end(),
                  [&](const char* end, bool /*starts_span*/) { cuts.push_back(end); });
    } else {
      Peel(prefixes_, true, run.text, cuts);
      Peel(suffixes_, false, run.text, cuts);
    }
    std::sort(cuts.begin(), cuts.end());
    cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
    for (const char* cut : cuts) {
      words.back().byte_end = byte_of(cut);
      words.push_back({.byte_start = byte_of(cut)});
    }
    words.back().byte_end = byte_of(run.text.end());
  });
  return worded;
}

}  // namespace chaintag
