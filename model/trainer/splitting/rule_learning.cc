#include "model/trainer/splitting/rule_learning.h"

#include <absl/strings/ascii.h>

#include "model/features/tokenizer.h"
#include "model/trainer/splitting/word_starts.h"

namespace chaintag {
namespace {

// How often something was seen, and how often it then went against a rule.
struct Share {
  size_t seen = 0;
  size_t against = 0;

  void Add(bool is_against, size_t count = 1) {
    seen += count;
    against += is_against ? count : 0;
  }
  bool Reaches(double share) const {
    return against != 0 && static_cast<double>(against) >= share * static_cast<double>(seen);
  }
};

// Whether that many distinct chunks, so seldom against a rule, are enough to settle others by it.
bool Settles(const Share& chunks) {
  constexpr size_t kFewestChunks = 10;
  constexpr double kTooOften = 0.01;
  return chunks.seen >= kFewestChunks && !chunks.Reaches(kTooOften);
}

// One way in which a chunk was split.
struct Sighting {
  std::string_view chunk;
  std::string shapes;
  // Between its runs, as in ChunkRuleLists. A t is a cut within a multiword token.
  std::string cuts;
  // For each run: 1 if a word starts inside it, x if it is expanded, and otherwise 0.
  std::string insides;

  bool operator==(const Sighting&) const = default;
  template <class State>
  friend State AbslHashValue(State state, const Sighting& sighting) {
    return State::combine(std::move(state), sighting.chunk, sighting.cuts, sighting.insides);
  }
};

template <class Visit>
void EachRun(const Sighting& sighting, const Visit& visit) {
  std::string_view rest = sighting.chunk;
  for (const char inside : sighting.insides) {
    if (const CharacterRun run = TakeRun(rest); run.IsAlphanumeric()) visit(run, inside);
  }
}

class RuleLearner {
 public:
  void Add(const WordedText& text) {
    const WordStarts starts(text);
    Tokenize(Tokenizer::kWhitespace, text.text, chunks_);
    char last_shape = 0;
    for (size_t index = 0; index < chunks_.size(); ++index) {
      Sighting sighting{chunks_[index], {}, {}, {}};
      for (std::string_view rest = sighting.chunk; !rest.empty();) {
        const CharacterRun run = TakeRun(rest);
        const WordStart start = starts.At(run.text);
        if (!sighting.shapes.empty())
          sighting.cuts += start == WordStart::kNone ? '0' : start == WordStart::kTied ? 't' : '1';
        sighting.shapes += run.shape;
        sighting.insides += starts.Cuts(run.text) ? '1' : start == WordStart::kExpanded ? 'x' : '0';
      }
      if (index > 0 && ChunkRules::IsOneSpace({chunks_[index - 1].end(), chunks_[index].begin()})) {
        spaces_[{last_shape, sighting.shapes[0]}].Add(starts.At(sighting.chunk) ==
                                                      WordStart::kNone);
      }
      last_shape = sighting.shapes.back();
      ++sightings_[std::move(sighting)];
    }
    AddExpansions(text);
  }

  ChunkRuleLists Finish(std::span<const WordedText> texts) && {
    constexpr double kOftenJoined = 0.02;
    for (const auto& [shapes, share] : spaces_) {
      if (share.Reaches(kOftenJoined)) rules_.spaces.insert(shapes);
    }
    LearnExpansions(texts);
    LearnScripts();
    LearnRuns();
    LearnEndsWithMarks();
    LearnCuts();
    LearnCutsOfMarks();
    LearnDoubts();
    return std::move(rules_);
  }

 private:
  template <class Counts>
  static const typename Counts::value_type& Commonest(const Counts& counts) {
    return *std::ranges::max_element(counts, {}, &Counts::value_type::second);
  }

  void AddExpansions(const WordedText& text) {
    const std::vector<TextRange>& ranges = text.words.tokens;
    for (const Span& token : text.words.multiword_tokens) {
      if (ranges[token.start].byte_start != ranges[token.start + 1].byte_start) continue;
      std::vector<std::string> words;
      size_t bytes = 0;
      for (size_t position = token.start; position < token.end; ++position)
        bytes += words.emplace_back(Folded(text.WordAt(position))).size();
      if (words.size() <= ChunkRules::kMostWordsInToken && bytes <= kMostBytesFolded)
        ++expansions_[Folded(Slice(text.text, ranges[token.start]))][words];
    }
  }

  void LearnExpansions(std::span<const WordedText> texts) {
    constexpr double kOftenPlain = 0.03;
    if (expansions_.empty()) return;
    absl::flat_hash_map<std::string, Share> shares;
    for (const auto& [token, counts] : expansions_) {
      rules_.expansions[token] = Commonest(counts).first;
      for (const auto& [words, count] : counts) shares[token].Add(false, count);
    }
    for (const WordedText& text : texts) {
      for (size_t position = 0; position < text.size(); ++position) {
        const auto share = shares.find(Folded(text.WordAt(position)));
        if (share != shares.end()) share->second.Add(true);
      }
    }
    for (const auto& [token, share] : shares) {
      if (!share.Reaches(kOftenPlain)) rules_.always.insert(token);
    }
  }

  bool IsDivided(const CharacterRun& run) const {
    return rules_.scripts.contains(uscript_getShortName(run.script));
  }

  // Distinct runs stand for the new ones that will come, here and for the cuts.
  void LearnScripts() {
    constexpr double kOftenCut = 0.15;
    constexpr size_t kFewestRuns = 5;
    std::map<UScriptCode, Share> scripts;
    for (const auto& [sighting, count] : sightings_) {
      EachRun(sighting, [&](const CharacterRun& run, char inside) {
        if (std::string_view rest = run.text; TakeCharacter(rest).text != run.text)
          scripts[run.script].Add(inside == '1');
      });
    }
    for (const auto& [script, share] : scripts) {
      if (share.Reaches(kOftenCut) && (share.against >= kFewestRuns || IsUnspaced(script)))
        rules_.scripts.insert(uscript_getShortName(script));
    }
  }

  void LearnRuns() {
    constexpr double kOftenCut = 0.1;
    constexpr size_t kFewestRuns = 3;
    absl::flat_hash_map<std::string, Share> runs;
    for (const auto& [sighting, count] : sightings_) {
      EachRun(sighting, [&, count = count](const CharacterRun& run, char inside) {
        if (!IsDivided(run) && run.text.size() <= kMostBytesFolded)
          runs[Folded(run.text)].Add(inside == '1', count);
      });
    }
    struct Ending {
      Share share;
      Share runs;
    };
    absl::flat_hash_map<std::string_view, Ending> endings;
    for (const auto& [run, share] : runs) {
      if (share.against != 0) rules_.divided.insert(run);
      for (const size_t length : ChunkRules::kEndingLengths) {
        Ending& ending = endings[ChunkRules::EndingOf(run, length)];
        ending.share = {ending.share.seen + share.seen, ending.share.against + share.against};
        ending.runs.Add(share.against != 0);
      }
    }
    for (const auto& [text, ending] : endings) {
      if (!text.empty() && ending.runs.against >= kFewestRuns && ending.runs.Reaches(kOftenCut) &&
          ending.share.Reaches(kOftenCut))
        rules_.endings.emplace(text);
    }
  }

  void LearnEndsWithMarks() {
    constexpr double kOftenCut = 0.3;
    std::map<std::string, Share> ends;
    std::string key;
    for (const auto& [sighting, count] : sightings_) {
      EachRun(sighting,
              [&, chunk = sighting.chunk, count = count](const CharacterRun& run, char inside) {
                ChunkRules::EndWithMark(run, {run.text.end(), chunk.end()}, key);
                if (!key.empty() && !IsDivided(run)) ends[key].Add(inside == '1', count);
              });
    }
    for (const auto& [end, share] : ends) {
      if (share.Reaches(kOftenCut)) rules_.divided.insert(end);
    }
  }

  void LearnCuts() {
    std::map<std::string, std::map<std::string, size_t>> by_shapes;
    for (const auto& [sighting, count] : sightings_) {
      if (!sighting.cuts.empty() && sighting.shapes.size() <= ChunkRules::kMostRunsInShape)
        ++by_shapes[sighting.shapes][sighting.cuts];
    }
    for (const auto& [shapes, counts] : by_shapes) {
      const std::string& usual = Commonest(counts).first;
      Share share;
      for (const auto& [cuts, count] : counts) share.Add(cuts != usual, count);
      if (Settles(share) && !usual.contains('t')) rules_.cuts[shapes] = usual;
    }
  }

  // Prose has many more mixes of quotes, brackets and stops around a word than any data shows. They
  // are settled too, if each mark nearly always comes off what it stands beside.
  void LearnCutsOfMarks() {
    constexpr size_t kMostRuns = 4;
    constexpr std::string_view kWords = "axAUX";
    std::map<std::string, Share> joints;
    std::set<std::string> contradicted;
    for (const auto& [sighting, count] : sightings_) {
      const std::string& shapes = sighting.shapes;
      if (sighting.cuts.find_first_not_of('1') != std::string::npos) contradicted.insert(shapes);
      if (std::ranges::count_if(shapes, absl::ascii_isalpha) != 1) continue;
      for (size_t joint = 0; joint < sighting.cuts.size(); ++joint)
        joints[shapes.substr(joint, 2)].Add(sighting.cuts[joint] != '1');
    }
    std::erase_if(joints, [](const auto& joint) { return !Settles(joint.second); });
    std::set<std::string> grown;
    for (const char word : kWords) grown.emplace(1, word);
    for (size_t runs = 2; runs <= kMostRuns; ++runs) {
      for (const std::string& shapes : std::exchange(grown, {})) {
        for (const auto& [joint, share] : joints) {
          if (joint[0] == shapes.back() && absl::ascii_ispunct(joint[1]))
            grown.insert(shapes + joint[1]);
          if (joint[1] == shapes.front() && absl::ascii_ispunct(joint[0]))
            grown.insert(joint[0] + shapes);
        }
      }
      for (const std::string& shapes : grown) {
        if (!contradicted.contains(shapes)) rules_.cuts.try_emplace(shapes, runs - 1, '1');
      }
    }
  }

  // What the rules so far would settle wrongly.
  void LearnDoubts() {
    constexpr double kOftenWrong = 0.03;
    constexpr size_t kFewestToLearnFrom = 3;
    absl::flat_hash_map<std::string, Share> shares;
    for (const auto& [sighting, count] : sightings_) {
      if (sighting.chunk.size() > kMostBytesFolded) continue;
      if (!sighting.cuts.empty()) {
        const auto rule = rules_.cuts.find(sighting.shapes);
        if (rule == rules_.cuts.end()) continue;
        shares[Folded(sighting.chunk)].Add(sighting.cuts != rule->second, count);
      }
      EachRun(sighting, [&, count = count](const CharacterRun& run, char inside) {
        if (!IsDivided(run)) shares[Folded(run.text)].Add(inside != '0', count);
      });
    }
    for (const auto& [text, share] : shares) {
      if (!share.Reaches(kOftenWrong) && !rules_.expansions.contains(text)) continue;
      rules_.doubted.insert(text);
      if (share.against >= kFewestToLearnFrom && !share.Reaches(1 - kOftenWrong))
        rules_.ambiguous.insert(text);
    }
  }

  Column chunks_;
  absl::flat_hash_map<Sighting, size_t> sightings_;
  std::map<std::string, Share> spaces_;
  std::map<std::string, std::map<std::vector<std::string>, size_t>> expansions_;
  ChunkRuleLists rules_;
};

}  // namespace

ChunkRuleLists LearnChunkRules(std::span<const WordedText> texts) {
  RuleLearner learner;
  for (const WordedText& text : texts) learner.Add(text);
  return std::move(learner).Finish(texts);
}

}  // namespace chaintag
