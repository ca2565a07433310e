#include "model/dataset/outside_knowledge.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/ranges.h>

#include <cmath>

#include "model/core/text.h"
#include "model/corpus/dictionary_file.h"
#include "model/dataset/list_files.h"
#include "model/dataset/vector_file.h"
#include "model/dataset/word_classes.h"
#include "model/features/steps.h"
#include "model/features/tokenizer.h"
#include "model/features/word_list.h"

namespace chaintag {
namespace {

class Teacher {
 public:
  Teacher(const DatasetOptions& options, std::span<const Sequence> sequences,
          const CompiledSplitting* splitting, TrainingData& data)
      : options_(options),
        sequences_(sequences),
        splitting_(splitting != nullptr
                       ? *splitting
                       : *CompiledSplitting::Compile({.tokenizer = Tokenizer::kWhitespace}, {})),
        data_(data),
        spec_(data.model.features),
        reads_characters_(data.model.info.input.tokenizer == Tokenizer::kCharacters) {}

  absl::Status AddDictionary(const std::string& path) {
    CHAINTAG_ASSIGN(const std::vector<DictionaryEntry> entries,
                    ReadDictionary(path, options_.dictionary_encoding, DictionaryUse::kFeatures));
    // Named by number, since a model must not give away where its files were.
    std::string name;
    for (size_t number = 1; spec_.lists.contains(name = fmt::format("dictionary{}", number));)
      ++number;
    CHAINTAG_ASSIGN(spec_.lists[name], ListOf(entries));
    CHAINTAG_TRY(ReportMatches(path, name));
    AddLines(PresetLinesFor(
        reads_characters_ ? Knowledge::kCharacterDictionary : Knowledge::kWordDictionary, name));
    return reads_characters_ ? AddPairs(entries, name + "-pairs") : absl::OkStatus();
  }

  absl::Status AddWordVectors() {
    if (spec_.vectors.dimension() != 0)
      return Invalid(
          "--init has word vectors, which its weights depend on; leave out --word-vectors");
    ThreadTeam team(options_.threads);
    CHAINTAG_ASSIGN(spec_.vectors, ReadWordVectors(options_.word_vectors, options_.log, team));
    ReportCoverage(options_.word_vectors);
    if (!data_.lines.HasStep(kVectorStep)) AddLines(PresetLinesFor(Knowledge::kWordVectors));
    return absl::OkStatus();
  }

  absl::Status AddWordClasses() {
    const std::string name = "word-classes";
    if (spec_.lists.contains(name))
      return Invalid(
          "--init has word classes, which its weights depend on; leave out --unlabelled");
    CHAINTAG_ASSIGN(spec_.lists[name], LearnWordClasses(options_, splitting_));
    CHAINTAG_TRY(ReportMatches("the word classes", name));
    AddLines(PresetLinesFor(Knowledge::kWordClasses, name));
    return absl::OkStatus();
  }

 private:
  // Each is tagged with the size of its count, as a power of ten.
  absl::Status AddPairs(std::span<const DictionaryEntry> entries, const std::string& name) {
    std::vector<DictionaryEntry> pairs;
    Column characters;
    for (const DictionaryEntry& entry : entries) {
      Tokenize(Tokenizer::kCharacters, entry.text, characters, 2);
      if (characters.size() == 2)
        pairs.push_back(
            {{entry.text, entry.count < 1
                              ? ""
                              : fmt::format("1e{:.0f}", std::floor(std::log10(entry.count)))}});
    }
    if (pairs.empty()) return absl::OkStatus();
    CHAINTAG_ASSIGN(spec_.lists[name], ListOf(pairs));
    AddLines(PresetLinesFor(Knowledge::kCharacterPairs, name));
    return absl::OkStatus();
  }

  absl::Status ReportMatches(const std::string& source, const std::string& list) const {
    const Macro before{.steps = {{"nfkc", ""}, {"lower", ""}}, .following = {}};
    CHAINTAG_ASSIGN(
        const size_t matches,
        CountMatches(list, before, spec_, data_.model.info.input.tokenizer, sequences_));
    options_.log.Info("{}: {} entries, which match at {} of the data's {}", source,
                      std::ranges::count(spec_.lists[list], '\n'), matches,
                      Counted(data_.training_positions, "position"));
    if (matches == 0)
      options_.log.Warn("{}: it matches nothing in the data, so nothing is learned from it",
                        source);
    return absl::OkStatus();
  }

  // Entries are split as the model splits text. Tags that are too many to learn from are left out.
  absl::StatusOr<std::string> ListOf(std::span<const DictionaryEntry> entries) {
    constexpr size_t kMostTags = 200;
    absl::flat_hash_set<std::string_view> tags;
    for (const Phrase& entry : entries) tags.insert(entry.type);
    const bool keeps_tags = tags.size() <= kMostTags;
    std::vector<std::string> lines;
    TextSplitter splitter(splitting_);
    Column tokens;
    Tokenization places;
    for (const Phrase& entry : entries) {
      CHAINTAG_TRY(splitter.SplitWords(entry.text, tokens, places));
      std::string line = fmt::to_string(fmt::join(tokens, reads_characters_ ? "" : " "));
      if (tokens.empty() ||
          std::max<size_t>(tokens.size(), std::ranges::count(line, ' ') + 1) > kMaxTokensInEntry)
        continue;
      if (keeps_tags && !entry.type.empty() && CheckLabelName(entry.type).ok())
        line.append("\t").append(entry.type);
      lines.push_back(std::move(line));
    }
    // In order, a list loads sooner. Of equal entries the first counts.
    const auto entry_of = [](std::string_view line) { return TakeUntil(line, '\t'); };
    std::ranges::stable_sort(lines, {}, entry_of);
    lines.erase(std::ranges::unique(lines, {}, entry_of).begin(), lines.end());
    return fmt::format("{}\n", fmt::join(lines, "\n"));
  }

  void ReportCoverage(std::string_view source) const {
    const WordVectors& vectors = spec_.vectors;
    const TextFunction lower = *CompileTextStep({"lower", ""});
    size_t found = 0;
    std::string scratch;
    for (const Sequence& sequence : sequences_) {
      for (const std::string_view word : sequence.columns[0])
        found += vectors.Find(word) != nullptr || vectors.Find(lower(word, scratch = "")) != nullptr
                     ? 1
                     : 0;
    }
    const std::string text = fmt::format("{} has the words of {} of the data's {}", source, found,
                                         Counted(data_.training_positions, "position"));
    if (2 * found >= data_.training_positions) return options_.log.Info("{}", text);
    options_.log.Warn("{}. Is it in the same language?", text);
  }

  void AddLines(std::string_view lines) { spec_.text.append("\n").append(lines); }

  const DatasetOptions& options_;
  const std::span<const Sequence> sequences_;
  const CompiledSplitting splitting_;
  TrainingData& data_;
  FeatureSpec& spec_;
  const bool reads_characters_;
};

}  // namespace

absl::Status AddOutsideKnowledge(const DatasetOptions& options, std::span<const Sequence> sequences,
                                 const CompiledSplitting* splitting, TrainingData& data) {
  const InputSpec& input = data.model.info.input;
  if (input.columns == 0)
    return Invalid("--dictionary, --word-vectors and --unlabelled need tokens, but the data has {}",
                   input.Describe());
  Teacher teacher(options, sequences, splitting, data);
  for (const std::string& path : options.dictionaries) CHAINTAG_TRY(teacher.AddDictionary(path));
  if (!options.word_vectors.empty()) CHAINTAG_TRY(teacher.AddWordVectors());
  if (!options.unlabelled.empty()) CHAINTAG_TRY(teacher.AddWordClasses());
  CHAINTAG_ASSIGN(data.lines, ParseTemplate(data.model.features.text, data.model.features.name));
  return absl::OkStatus();
}

}  // namespace chaintag
