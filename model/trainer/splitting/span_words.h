#pragma once

#include <absl/container/flat_hash_map.h>

#include <set>
#include <span>

#include "model/dataset/span_tally.h"
#include "model/text/runs.h"

namespace chaintag {

// Words to learn a tokeniser from, for texts that have only spans. They end where the spans do, and
// alike everywhere else, so that the tokeniser need not know the spans: if some end before `'s` or
// start after a Hebrew ב, then every such piece is a word. Text with no spaces starts from ICU's
// words.
class SpanWords {
 public:
  // The texts must outlive it.
  explicit SpanWords(std::span<const AnnotatedText> texts);

  WordedText Of(const AnnotatedText& annotated) const;

  // The ends of spans that fall between two letters, by the kind of script.
  struct InnerEnds {
    size_t spaced = 0;
    // Of Chinese and Japanese, in which a character means something by itself.
    size_t syllabic = 0;
    size_t unspaced = 0;  // Of the others with no spaces, such as Thai.
  };
  const InnerEnds& inner_ends() const { return inner_ends_; }
  // Whether those in spaced scripts are too many to be slips.
  bool has_affixes() const { return has_affixes_; }

 private:
  // The place between two runs: whether all of the chunk on one side is punctuation, and their
  // shapes.
  using Joint = std::tuple<bool, char, char>;
  using Affixes = absl::flat_hash_map<std::string_view, size_t>;

  template <class Visit>
  static void EachRun(std::string_view text, const Visit& visit);
  void CountInnerEnds(const AnnotatedText& annotated, const CharacterRun& run);
  static void Peel(const Affixes& affixes, bool from_start, std::string_view run,
                   std::vector<const char*>& cuts);

  std::set<Joint> needed_joints_;
  Affixes prefixes_;
  Affixes suffixes_;
  InnerEnds inner_ends_;
  bool has_affixes_ = false;
};

}  // namespace chaintag
