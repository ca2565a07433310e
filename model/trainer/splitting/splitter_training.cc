#include "model/trainer/splitting/splitter_training.h"

#include "model/dataset/data_builder.h"
#include "model/dataset/memory_guard.h"
#include "model/tagger/sentences.h"
#include "model/text/passages.h"
#include "model/trainer/splitting/made_up_texts.h"
#include "model/trainer/splitting/rule_learning.h"
#include "model/trainer/splitting/word_starts.h"
#include "model/trainer/trainer.h"

namespace chaintag {
namespace {

// The columns are those of Passage.
constexpr std::string_view kAtomLines = R"(# defaults: --l1 0.08 --l2 0.1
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

// For languages in which most words need a decision.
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
Ustarts:%x[0,0|starts]
Uinside:%x[0,0|inside]
Uends:%x[-1,0|ends]
Uends,starts:%x[-1,0|ends] %x[0,0|starts]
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

absl::StatusOr<std::shared_ptr<const Model>> TrainOn(std::vector<Sequence> sequences,
                                                     std::string lines, Scheme scheme,
                                                     const DatasetOptions& job) {
  TrainOptions options;
  options.template_text = std::move(lines);
  options.bias.emplace();
  options.tolerance = 0.1;
  options.weights = WeightSet::kAll;
  options.threads = job.threads;
  options.max_memory = job.max_memory;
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

Sequence Labelled(const Passage& passage) {
  Sequence sequence = passage.sequence.Clone();
  const std::vector<WordStart>& starts = passage.starts;
  std::string_view type;
  for (size_t atom = 0; atom < starts.size(); ++atom) {
    const WordStart start = starts[atom];
    const bool is_first = atom == 0 || start != WordStart::kNone;
    const bool is_last = atom + 1 == starts.size() || starts[atom + 1] != WordStart::kNone;
    if (is_first)
      type = start == WordStart::kTied       ? kTiedType
             : start == WordStart::kExpanded ? kExpandedType
                                             : "";
    sequence.labels.AddListOf(
        sequence.storage.Keep(Marking{Scheme::kBmes}.NameInSpan(type, is_first, is_last)));
  }
  return sequence;
}

// For the counts and the sequences that are made before training can look for itself.
absl::Status CheckMemoryToLearn(std::span<const WordedText> texts, size_t most_words,
                                const DatasetOptions& options) {
  constexpr size_t kBytesPerWord = 200;
  size_t words = 0;
  for (const WordedText& text : texts) words += text.size();
  return MemoryGuard(options).Check(std::min(words, most_words) * kBytesPerWord);
}

// Calls `use` on each `size` adjacent texts, and on those that are left.
template <class Use>
void EachGroup(std::span<const WordedText> texts, size_t size, const Use& use) {
  for (size_t first = 0; first < texts.size(); first += size)
    use(texts.subspan(first, std::min(size, texts.size() - first)));
}

}  // namespace

absl::StatusOr<Splitting> LearnTokenizer(std::span<const WordedText> texts,
                                         const DatasetOptions& options) {
  CHAINTAG_TRY(CheckMemoryToLearn(texts, SIZE_MAX, options));
  // In pairs, so that it sees sentences end both at the end of a text and inside one.
  std::vector<WordedText> pairs;
  EachGroup(texts, 2,
            [&](std::span<const WordedText> group) { pairs.push_back(Concatenate(group)); });
  ChunkRuleLists lists = LearnChunkRules(pairs);
  Splitting splitting{.chunk_rules = lists.Text(), .words = {}, .sentences = {}};
  CHAINTAG_ASSIGN(const ChunkRules rules, ChunkRules::Parse(splitting.chunk_rules));
  // Some texts show it the settled chunks too, since rarer ones are made of the same parts.
  constexpr size_t kOneIn = 4;
  lists.cuts.clear();
  CHAINTAG_ASSIGN(const ChunkRules without_cuts, ChunkRules::Parse(lists.Text()));
  PassageFinder finder(rules, false);
  PassageFinder wider_finder(without_cuts, false);

  std::vector<Sequence> passages;
  size_t open_chunks = 0;
  size_t open_words = 0;
  size_t words = 0;
  Column found;
  const auto add = [&](const WordedText& text, PassageFinder& chosen) {
    const WordStarts starts(text);
    chosen.Split(text.text, SIZE_MAX, found, [&](Passage& passage) {
      passage.starts.clear();
      for (const std::string_view atom : passage.atoms) passage.starts.push_back(starts.At(atom));
      passages.push_back(Labelled(passage));
      open_chunks += std::ranges::count_if(passage.sequence.columns[Passage::kShape],
                                           [](std::string_view shape) { return shape[0] == ' '; });
      open_words += passage.atoms.size() - std::ranges::count(passage.starts, WordStart::kNone);
      return true;
    });
    words += found.size();
  };
  for (size_t index = 0; index < pairs.size(); ++index)
    add(pairs[index], index % kOneIn == kOneIn - 1 ? wider_finder : finder);

  constexpr size_t kMostWordsInShortChunk = 4;
  std::string lines(kAtomLines);
  if (open_words <= kMostWordsInShortChunk * open_chunks) lines += kChunkLines;
  constexpr size_t kFewestWordsForLexicon = 500;
  if (2 * open_words > std::max(words, kFewestWordsForLexicon)) lines += kLexiconLines;
  std::vector<WordedText> made_up = MakeUpTexts(texts);
  // Out of its context, a word that is sometimes expanded would mislead.
  std::erase_if(made_up, [&](const WordedText& text) {
    return std::ranges::any_of(text.words.tokens, [&](const TextRange& word) {
      return lists.ambiguous.contains(Folded(Slice(text.text, word)));
    });
  });
  for (const WordedText& text : made_up) add(text, wider_finder);
  EachGroup(made_up, 2,
            [&](std::span<const WordedText> group) { add(Concatenate(group), wider_finder); });
  CHAINTAG_ASSIGN(splitting.words, TrainOn(std::move(passages), lines, Scheme::kBmes, options));
  return splitting;
}

absl::StatusOr<std::shared_ptr<const Model>> LearnSentences(std::span<const WordedText> texts,
                                                            TextSplitter& splitter,
                                                            const DatasetOptions& options) {
  constexpr size_t kEnoughWords = 250'000;
  CHAINTAG_TRY(CheckMemoryToLearn(texts, kEnoughWords, options));
  constexpr size_t kSentencesInParagraph = 10;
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
  EachGroup(texts, kSentencesInParagraph, add);
  CHAINTAG_TRY(status);
  if (total == 0) return Invalid("--sentences: the tokeniser finds no words in the data");
  return TrainOn(std::move(paragraphs), std::string(kSentenceLines), Scheme::kNone, options);
}

}  // namespace chaintag
