#include "model/dataset/word_classes.h"

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "model/core/text.h"
#include "model/corpus/text_reader.h"
#include "model/dataset/exchange_clustering.h"
#include "model/dataset/memory_guard.h"
#include "model/features/steps.h"

namespace chaintag {
namespace {

constexpr size_t kMostTokens = 200'000'000;

// Unlabelled text, as the numbers of its words. Word 0 is the end of a line.
class Corpus {
 public:
  struct Word {
    std::string text;
    size_t count = 0;
    size_t inside_sentences = 0;
    size_t with_capital = 0;  // Of those.
  };

  Corpus(const CompiledSplitting& splitting, ThreadTeam& team) : team_(team) {
    for (size_t thread = 0; thread < team.size(); ++thread) parts_.emplace_back(splitting);
    spellings_[""] = {};
  }

  absl::Status Add(std::string_view lines) {
    for (size_t left = parts_.size(); Part& part : parts_) {
      part.lines =
          lines.substr(0, lines.empty() ? 0 : lines.find('\n', (lines.size() - 1) / left--) + 1);
      lines.remove_prefix(part.lines.size());
    }
    team_.ParallelFor(parts_.size(), [this](size_t index) { parts_[index].Split(); });
    for (const Part& part : parts_) {
      CHAINTAG_TRY(part.status);
      for (const std::string_view token : part.tokens) AddToken(token);
    }
    return absl::OkStatus();
  }

  const std::vector<uint32_t>& text() const { return text_; }
  const std::deque<Word>& words() const { return words_; }

 private:
  struct Part {
    explicit Part(const CompiledSplitting& splitting) : splitter(splitting) {}

    void Split() {
      tokens.clear();
      expanded.Clear();
      Column words;
      for (Tokenization places; status.ok() && !lines.empty();) {
        status = splitter.SplitWords(TakeUntil(lines, '\n'), words, places);
        for (const std::string_view word : words)
          tokens.push_back(places.expanded_words.empty() ? word : expanded.Keep(word));
        if (!words.empty()) tokens.emplace_back();
      }
    }

    TextSplitter splitter;
    std::string_view lines;
    Column tokens;
    Arena expanded;
    absl::Status status;
  };

  struct Spelling {
    uint32_t word = 0;
    bool has_capital = false;
    bool leaves_sentence_open = false;
  };

  void AddToken(std::string_view token) {
    const auto [found, is_new] =
        spellings_.try_emplace(absl::string_view(token.data(), token.size()));
    if (is_new) found->second = Learn(token);
    const Spelling& spelling = found->second;
    Word& word = words_[spelling.word];
    ++word.count;
    word.inside_sentences += is_inside_sentence_ ? 1 : 0;
    word.with_capital += is_inside_sentence_ && spelling.has_capital ? 1 : 0;
    is_inside_sentence_ = spelling.leaves_sentence_open;
    text_.push_back(spelling.word);
  }

  Spelling Learn(std::string_view token) {
    std::string composed_scratch;
    std::string lower_scratch;
    const std::string_view composed = compose_(token, composed_scratch);
    const std::string_view lower = lower_(composed, lower_scratch);
    const auto [id, is_new] = ids_.try_emplace(std::string(lower), words_.size());
    if (is_new) words_.push_back({std::string(lower)});
    size_t index = 0;
    return {id->second, lower != composed,
            token.ends_with(',') || u_isalnum(NextCodePoint(LastCodePoints(token, 1), index)) != 0};
  }

  const TextFunction compose_ = *CompileTextStep({"nfkc", ""});
  const TextFunction lower_ = *CompileTextStep({"lower", ""});
  ThreadTeam& team_;
  std::deque<Part> parts_;
  absl::flat_hash_map<std::string, Spelling> spellings_;
  absl::flat_hash_map<std::string, uint32_t> ids_;
  std::deque<Word> words_{Word()};
  std::vector<uint32_t> text_;
  bool is_inside_sentence_ = false;
};

// Hardly ever, less than half the time, more, or nearly always; or there is no telling.
char CapitalsOf(const Corpus::Word& word) {
  if (word.inside_sentences == 0) return '-';
  const size_t twentieths = 20 * word.with_capital / word.inside_sentences;
  return twentieths == 0 ? '0' : twentieths < 10 ? '1' : twentieths < 19 ? '2' : '3';
}

}  // namespace

absl::StatusOr<std::string> LearnWordClasses(const DatasetOptions& options,
                                             const CompiledSplitting& splitting) {
  constexpr size_t kBytesAtOnce = size_t{2} << 20;
  constexpr size_t kClasses = 128;
  constexpr size_t kMostListed = 300'000;
  constexpr size_t kLongestListed = 30;
  ThreadTeam team(options.threads);
  const MemoryGuard guard(options);
  Corpus corpus(splitting, team);
  for (const std::string& path : options.unlabelled) {
    CHAINTAG_ASSIGN(TextReader reader, TextReader::Open(path, options.reading.encoding,
                                                        "Name its encoding with --encoding"));
    const size_t before = corpus.text().size();
    CHAINTAG_TRY(reader.ForEachPart(kBytesAtOnce, [&](std::string_view lines, size_t first_line) {
      if (corpus.text().size() > kMostTokens)
        return At(path, first_line,
                  TooLarge("the unlabelled text goes on past the limit of {} words", kMostTokens));
      CHAINTAG_TRY(At(path, corpus.Add(lines)));
      return guard.Check(corpus.text().size() * sizeof(uint32_t));
    }));
    if (corpus.text().size() == before) return Invalid("{}: no words", path);
  }

  const std::deque<Corpus::Word>& words = corpus.words();
  const std::vector<uint32_t> classes = ClusterByExchange(
      corpus.text(), words.size(), std::min(kClasses, words.size() / 4 + 2), team);
  std::vector<uint32_t> listed;
  for (uint32_t word = 1; word < words.size(); ++word) {
    if (CountCodePoints(words[word].text) <= kLongestListed && !words[word].text.contains(' '))
      listed.push_back(word);
  }
  std::ranges::stable_sort(listed, std::greater(),
                           [&](uint32_t word) { return words[word].count; });
  listed.resize(std::min(listed.size(), kMostListed));
  std::string list;
  for (const uint32_t word : listed)
    list += fmt::format("{}\t{}{:03}\n", words[word].text, CapitalsOf(words[word]), classes[word]);
  return list;
}

}  // namespace chaintag
