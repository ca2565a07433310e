#include "model/trainer/splitting/splitter_training.h"

#include <fstream>

#include "model/features/tokenizer.h"
#include "model/tagger/sentences.h"
#include "model/text/passages.h"
#include "model/trainer/data_builder.h"
#include "model/trainer/splitting/rule_learning.h"
#include "model/trainer/splitting/word_starts.h"
#include "model/trainer/trainer.h"

namespace chaintag {
namespace {

// The columns are those of Passage.
constexpr std::string_view kAtomLines = R"(# defaults: --l1 0.02 --l2 0.05
Ubias
Uatom-2:%x[-2,0]
Uatom-1:%x[-1,0]
Uatom:%x[0,0]
Uatom+1:%x[1,0]
Uatom+2:%x[2,0]
Upair-2:%x[-2,0] %x[-1,0]
Upair-1:%x[-1,0] %x[0,0]
Upair+1:%x[0,0] %x[1,0]
Upair+2:%x[1,0] %x[2,0]
Ushapes-2:%x[-2,1]%x[-1,1]
Ushapes-1:%x[-1,1]%x[0,1]
Ushapes+1:%x[0,1]%x[1,1]
Ushapes+2:%x[1,1]%x[2,1]
Ukinds-1:%x[-2,2]%x[-1,2]%x[0,2]
Ukinds:%x[-1,2]%x[0,2]%x[1,2]
Ukinds+1:%x[0,2]%x[1,2]%x[2,2]
B
)";

// For chunks of a word or two.
constexpr std::string_view kChunkLines = R"(Uhead:%x[0,3]
Utail:%x[0,4]
Uhead-shape:%x[0,5]
Utail-shape:%x[0,6]
Uchunk-shape:%x[0,5]|%x[0,6]
Uhead,tail-shape:%x[0,3]|%x[0,6]
Ubefore:%x[0,7]
Uafter:%x[0,8]
)";

// For words that are mostly several atoms long.
constexpr std::string_view kLexiconLines = R"(Ulabels-2:%x[-2,0|labels]
Ulabels-1:%x[-1,0|labels]
Ulabels:%x[0,0|labels]
Ulabels+1:%x[1,0|labels]
Ulabels+2:%x[2,0|labels]
Ulexicon-2:%x[-2,0|list]
Ulexicon-1:%x[-1,0|list]
Ulexicon:%x[0,0|list]
Ulexicon+1:%x[1,0|list]
Ulexicon+2:%x[2,0|list]
Ulexicon,atom:%x[0,0|list]%x[0,0]
)";

constexpr std::string_view kSentenceLines = R"(# defaults: --l1 0.3 --l2 0.1
Ubias
Uword-2:%x[-2,0|nfkc|lower]
Uword-1:%x[-1,0|nfkc|lower]
Uword:%x[0,0|nfkc|lower]
Uword+1:%x[1,0|nfkc|lower]
Ucased:%x[0,0|nfkc]
Upair-1:%x[-2,0|nfkc|lower] %x[-1,0|nfkc|lower]
Upair:%x[-1,0|nfkc|lower] %x[0,0|nfkc|lower]
Uword,shape:%x[-1,0|nfkc|lower] %x[0,1] %x[0,0|nfkc|shape|squeeze]
Ushapes:%x[-1,0|nfkc|shape|squeeze] %x[0,1] %x[0,0|nfkc|shape|squeeze]
Ushapes-2:%x[-2,0|nfkc|shape|squeeze] %x[-1,0|nfkc|shape|squeeze] %x[0,0|nfkc|shape|squeeze]
Ushapes+1:%x[-1,0|nfkc|shape|squeeze] %x[0,0|nfkc|shape|squeeze] %x[1,0|nfkc|shape|squeeze]
Uend-1:%x[-1,0|nfkc|suffix 1] %x[0,1]
Uend,shape:%x[-1,0|nfkc|suffix 1] %x[0,0|nfkc|shape|prefix 1]
Uspaces:%x[-1,1]%x[0,1]%x[1,1]
B
)";

std::string Env(const char* name, std::string_view usual) {
  const char* path = getenv(name);
  if (!path) return std::string(usual);
  std::ifstream in(path);
  return std::string(std::istreambuf_iterator<char>(in), {});
}
double EnvN(const char* name, double usual) { return getenv(name) ? atof(getenv(name)) : usual; }

absl::StatusOr<std::shared_ptr<const Model>> TrainOn(std::vector<Sequence> sequences,
                                                     std::string lines, Scheme scheme,
                                                     const TrainOptions& job) {
  TrainOptions options;
  options.template_text = std::move(lines);
  options.bias.emplace();
  options.tolerance = EnvN("TOL", 3e-3);
  options.weights = EnvN("ALL", 1) ? WeightSet::kAll : WeightSet::kSeen;
  options.threads = job.threads;
  options.max_memory = job.max_memory;
  options.logs = false;
  DataBuilder builder(options, nullptr);
  CHAINTAG_TRY(builder.Begin());
  Record record;
  for (Sequence& sequence : sequences) {
    record.sequence = std::move(sequence);
    CHAINTAG_TRY(builder.Add(record, ""));
  }
  CHAINTAG_TRY(builder.EndTraining(scheme));
  TrainingData data = std::move(builder).Finish();
  CHAINTAG_ASSIGN(Trained trained, Train(data, options, nullptr, {}));
  return std::make_shared<const Model>(std::move(trained.model));
}

Sequence Labelled(const Passage& passage, const WordStarts& starts) {
  Sequence sequence = passage.sequence.Clone();
  const std::vector<std::string_view>& atoms = passage.atoms;
  std::string_view type;
  for (size_t atom = 0; atom < atoms.size(); ++atom) {
    const WordStarts::Kind start = starts.At(atoms[atom]);
    const bool is_first = atom == 0 || start != WordStarts::kNone;
    const bool is_last =
        atom + 1 == atoms.size() || starts.At(atoms[atom + 1]) != WordStarts::kNone;
    if (is_first)
      type = start == WordStarts::kTied       ? kTiedType
             : start == WordStarts::kExpanded ? kExpandedType
                                              : "";
    sequence.labels.AddListOf(
        sequence.storage.Keep(LabelSet::NameInSpan(Scheme::kBmes, type, is_first, is_last)));
  }
  return sequence;
}

// Calls `use` on runs of adjacent texts, and ends each where `is_complete` says.
template <class IsComplete, class Use>
void EachGroup(std::span<const WordedText> texts, const IsComplete& is_complete, const Use& use) {
  for (size_t first = 0, end = 1; end <= texts.size(); ++end) {
    if (end < texts.size() && !is_complete(end - first, texts[end])) continue;
    use(texts.subspan(first, end - first));
    first = end;
  }
}

}  // namespace

absl::StatusOr<Splitting> LearnTokenizer(std::span<const WordedText> texts,
                                         const TrainOptions& options) {
  // In pairs, so that it sees sentences end both at the end of a text and inside one.
  std::vector<WordedText> pairs;
  EachGroup(
      texts, [](size_t size, const WordedText& /*next*/) { return size == 2; },
      [&](std::span<const WordedText> group) { pairs.push_back(Concatenate(group)); });
  ChunkRuleLists lists = LearnChunkRules(pairs);
  Splitting splitting{.chunk_rules = lists.Text(), .words = {}, .sentences = {}};
  CHAINTAG_ASSIGN(const ChunkRules rules, ChunkRules::Parse(splitting.chunk_rules));
  // Some texts show it the settled chunks too, since rarer ones are made of the same parts.
  const size_t kOneIn = EnvN("ONEIN", 4);
  lists.cuts.clear();
  CHAINTAG_ASSIGN(const ChunkRules without_cuts, ChunkRules::Parse(lists.Text()));
  PassageFinder finder(rules);
  PassageFinder wider_finder(without_cuts);

  // It must be able to label a passage of one atom, whatever the data has.
  pairs.push_back({.text = "(a", .words = {.tokens = {{0, 1, 0, 1}, {1, 2, 1, 2}}}});
  std::vector<Sequence> passages;
  size_t open_chunks = 0;
  size_t open_words = 0;
  size_t words = 0;
  Column chunks;
  Column settled;
  for (size_t index = 0; index < pairs.size(); ++index) {
    const WordStarts starts(pairs[index]);
    Tokenize(Tokenizer::kWhitespace, pairs[index].text, chunks);
    const bool is_wider = (pairs.size() - 1 - index) % kOneIn == 0;
    settled.clear();
    (is_wider ? wider_finder : finder).Find(chunks, settled, [&](const Passage& passage) {
      passages.push_back(Labelled(passage, starts));
      open_chunks += std::ranges::count_if(passage.sequence.columns[Passage::kShape],
                                           [](std::string_view shape) { return shape[0] == ' '; });
      return true;
    });
    words += pairs[index].size();
    open_words += pairs[index].size() - std::min(settled.size(), pairs[index].size());
  }

  constexpr size_t kMostWordsInShortChunk = 4;
  std::string lines = Env("ATOM", kAtomLines);
  if (open_words <= kMostWordsInShortChunk * open_chunks) lines += Env("CHUNK", kChunkLines);
  if (2 * open_words > words) lines += Env("LEX", kLexiconLines);
  CHAINTAG_ASSIGN(splitting.words, TrainOn(std::move(passages), lines, Scheme::kBmes, options));
  return splitting;
}

absl::StatusOr<std::shared_ptr<const Model>> LearnSentences(std::span<const WordedText> texts,
                                                            TextSplitter& splitter,
                                                            const TrainOptions& options) {
  constexpr size_t kEnoughWords = 250'000;
  constexpr size_t kMostInParagraph = 10;
  // Some treebanks mark nearly every sentence as a paragraph.
  const size_t marked = std::ranges::count_if(texts, &WordedText::starts_paragraph);
  const bool has_paragraphs = EnvN("PAR", 1) && 3 * marked < 2 * texts.size();
  std::vector<Sequence> paragraphs;
  size_t total = 0;
  absl::Status status;
  const auto add = [&](std::span<const WordedText> sentences) {
    if (total >= kEnoughWords) return;
    const WordedText paragraph = Concatenate(sentences);
    Column words;
    Tokenization found;
    status.Update(splitter.SplitWords(paragraph.text, words, found));
    Sequence sequence;
    DescribeForSentences(paragraph.text, found, sequence);
    size_t next = 0;
    for (const TextRange& word : found.tokens) {
      const bool starts =
          next < paragraph.size() && paragraph.words.tokens[next].byte_start <= word.byte_start;
      sequence.labels.AddListOf(starts ? kStartsSentence : kContinuesSentence);
      if (!starts) continue;
      next += sentences.front().size();
      sentences = sentences.subspan(1);
    }
    total += words.size();
    paragraphs.push_back(sequence.Clone());
  };
  EachGroup(
      texts,
      [&](size_t size, const WordedText& next) {
        return size == kMostInParagraph || (has_paragraphs && next.starts_paragraph);
      },
      add);
  CHAINTAG_TRY(status);
  if (total == 0) return Invalid("--sentences: the tokeniser finds no words in the data");
  return TrainOn(std::move(paragraphs), Env("SENT", kSentenceLines), Scheme::kNone, options);
}

}  // namespace chaintag
