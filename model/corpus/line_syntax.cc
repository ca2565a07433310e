// The formats with a sequence on each line: raw, segmented and tagged text.
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "model/core/text.h"
#include "model/corpus/row_syntax.h"
#include "model/features/tokenizer.h"

namespace chaintag {
namespace {

std::string_view TakeLine(Cursor& cursor, Record& record) {
  record.Clear();
  record.is_sequence = true;
  record.line = cursor.line++;
  return TakeUntil(cursor.rest, '\n');
}

// Those between white space or, if there is one, the separator.
void SplitWords(std::string_view text, const std::string& separator, Column& words) {
  if (separator.empty()) return Tokenize(Tokenizer::kWhitespace, text, words);
  words.clear();
  while (!text.empty()) {
    const std::string_view line = TakeUntil(text, '\n');
    for (const absl::string_view word :
         absl::StrSplit(absl::string_view(line.data(), line.size()), separator)) {
      if (const std::string_view kept = TrimSpace({word.data(), word.size()}); !kept.empty())
        words.push_back(kept);
    }
  }
}

// Where the tag of word/TAG begins, less one; or npos.
size_t SlashOf(std::string_view word) {
  const size_t slash = word.rfind('/');
  return slash == 0 || slash + 1 == word.size() ? std::string_view::npos : slash;
}

// A segmenter's answer is the line with spaces between its words. Any other model's is a row for
// each token.
class TextSyntax : public Syntax {
 public:
  explicit TextSyntax(const DataSource& source)
      : separator_(source.options.word_separator), model_(source.purpose.model) {}

  bool HoldsConfidence() const override { return !model_->IsSegmenter(); }

  absl::Status Parse(Cursor& cursor, Record& record) const override {
    const std::string_view line = TakeLine(cursor, record);
    record.sequence.text = line;
    return absl::OkStatus();
  }

  void Remember(InputSpec& /*input*/) const override {}

  void Write(const Record& record, const Result& result, const ModelInfo& model,
             std::string& out) const final {
    if (separator_.empty() || !model.IsSegmenter())
      return WriteWithSpaces(record.sequence, result, model, out);
    std::string spaced;
    WriteWithSpaces(record.sequence, result, model, spaced);
    out += absl::StrReplaceAll(spaced, {{" ", separator_}});
  }

 protected:
  const std::string separator_;

 private:
  static void WriteWithSpaces(const Sequence& sequence, const Result& result,
                              const ModelInfo& model, std::string& out) {
    if (sequence.text && result.expanded_words.empty()) {
      return WriteSentences(
          [text = sequence.text->data(), ranges = result.tokens.data()](size_t position) {
            return std::string_view(text + ranges[position].byte_start,
                                    text + ranges[position].byte_end);
          },
          result, model, out);
    }
    if (!sequence.text) {
      return WriteSentences([&](size_t position) { return sequence.columns[0][position]; }, result,
                            model, out);
    }
    thread_local Ragged<char> words;
    words.Clear();
    for (size_t position = 0; position < result.labels.size(); ++position) {
      const std::string_view word = result.WordAt(*sequence.text, position);
      words.items.insert(words.items.end(), word.begin(), word.end());
      words.EndList();
    }
    words.items.resize(words.items.size() + kSlack);
    WriteSentences(
        [](size_t position) {
          return std::string_view(words[position].data(), words[position].size());
        },
        result, model, out);
  }

  template <class Token>
  static void WriteSentences(Token token, const Result& result, const ModelInfo& model,
                             std::string& out) {
    if (result.sentences.empty())
      return WriteTokens(token, result.labels, result.confidence, model, out);
    for (const Span& sentence : result.sentences) {
      const size_t size = sentence.end - sentence.start;
      const std::span<const float> confidence = result.confidence;
      WriteTokens([&](size_t position) { return token(sentence.start + position); },
                  std::span(result.labels).subspan(sentence.start, size),
                  confidence.empty() ? confidence : confidence.subspan(sentence.start, size), model,
                  out);
    }
  }

  // The tokens lie in order in one line.
  template <class Token>
  [[gnu::flatten]] static void WriteTokens(Token token, std::span<const Label> labels,
                                           std::span<const float> confidence,
                                           const ModelInfo& model, std::string& out) {
    const size_t line = labels.empty() ? 0 : token(labels.size() - 1).end() - token(0).begin();
    const size_t most = line + 1 + kSlack +
                        labels.size() * (model.labels.longest_name() + 2 +
                                         (confidence.empty() ? 0 : kConfidenceSize + 1));
    out.resize(out.size() + most);
    char* next = out.data() + out.size() - most;
    if (model.IsSegmenter()) {
      for (size_t position = 0; position < labels.size(); ++position) {
        *next = ' ';
        next +=
            position > 0 && !model.labels.Continues(labels[position - 1], labels[position]) ? 1 : 0;
        next = CopyWithSlack(token(position), next);
      }
    } else {
      for (size_t position = 0; position < labels.size(); ++position) {
        next = CopyWithSlack(token(position), next);
        *next++ = '\t';
        next = CopyWithSlack(model.labels.WithSlack(labels[position]), next);
        if (!confidence.empty()) {
          *next++ = '\t';
          next = std::copy_n(ConfidenceText(confidence[position]).begin(), kConfidenceSize, next);
        }
        *next++ = '\n';
      }
    }
    *next++ = '\n';
    out.resize(next - out.data());
  }

  const ModelInfo* model_;
};

// Words with white space between them, read as characters labelled B, M, E and S.
class SegmentedSyntax final : public TextSyntax {
 public:
  explicit SegmentedSyntax(const DataSource& source)
      : TextSyntax(source), needs_labels_(source.purpose.needs_labels) {}

  // Tags and other separators would be learned as letters.
  absl::StatusOr<bool> Settle(Cursor& sample, bool /*is_last*/) override {
    if (!needs_labels_) return true;
    Column words;
    SplitWords(sample.rest, separator_, words);
    const size_t tagged = std::ranges::count_if(words, [](std::string_view word) {
      return SlashOf(word) != std::string_view::npos &&
             absl::ascii_isalpha(word[SlashOf(word) + 1]);
    });
    if (2 * tagged > words.size())
      return Invalid(
          "its words have tags after them, which would be read as letters; use --format tagged");
    for (const char mark : {'|', '/'}) {
      if (separator_.empty() && std::ranges::count(sample.rest, mark) > std::ssize(words))
        return Invalid("{0} seems to lie between its words; say so with --word-separator '{0}'",
                       mark);
    }
    return !words.empty();
  }

  absl::Status Parse(Cursor& cursor, Record& record) const override {
    const std::string_view line = TakeLine(cursor, record);
    Sequence& sequence = record.sequence;
    sequence.columns.resize(1);
    Column& characters = sequence.columns[0];
    if (separator_.empty()) {
      Tokenize(Tokenizer::kCharacters, line, characters);
    } else {
      Column words;
      SplitWords(line, separator_, words);
      for (Column own; const std::string_view word : words) {
        Tokenize(Tokenizer::kCharacters, word, own);
        characters.insert(characters.end(), own.begin(), own.end());
      }
    }
    const auto joins_next = [&](size_t i) {
      return i + 1 < characters.size() && characters[i].end() == characters[i + 1].begin();
    };
    for (size_t i = 0; i < characters.size(); ++i) {
      const bool continues = i > 0 && joins_next(i - 1);
      sequence.labels.AddListOf(joins_next(i) ? (continues ? "M" : "B") : (continues ? "E" : "S"));
    }
    return absl::OkStatus();
  }

 private:
  const bool needs_labels_;
};

// word/TAG, as the Brown and People's Daily corpora have it.
class TaggedSyntax final : public Syntax {
 public:
  explicit TaggedSyntax(const DataSource& source)
      : options_(source.options), has_tags_(source.purpose.needs_labels) {}

  void Remember(InputSpec& input) const override {
    input.tab_separated = !options_.word_separator.empty();
  }

  absl::StatusOr<bool> Settle(Cursor& sample, bool /*is_last*/) override {
    Column words;
    SplitWords(sample.rest, options_.word_separator, words);
    const size_t bare = std::ranges::count(words, std::string_view::npos, SlashOf);
    has_tags_ |= 2 * bare < words.size();
    return !words.empty();
  }

  absl::Status Parse(Cursor& cursor, Record& record) const override {
    const std::string_view line = TakeLine(cursor, record);
    Sequence& sequence = record.sequence;
    sequence.columns.resize(1);
    Column& words = sequence.columns[0];
    SplitWords(line, options_.word_separator, words);
    std::string_view* opener = nullptr;
    for (size_t position = 0; has_tags_ && position < words.size(); ++position) {
      std::string_view& word = words[position];
      const size_t slash = SlashOf(word);
      if (slash == std::string_view::npos) {
        record.status = Invalid("{} should be a word, a slash and its tag", Quoted(word));
        break;
      }
      std::string_view tag = word.substr(slash + 1);
      word = word.substr(0, slash);
      // Brackets group the words of a name: [a/n b/n]nt.
      if (word.size() > 1 && word.starts_with('[')) opener = &word;
      const size_t closer = tag.find(']', 1);
      if (closer != std::string_view::npos && opener != nullptr)
        std::exchange(opener, nullptr)->remove_prefix(1);
      AddLabelCell(tag.substr(0, closer), options_, sequence);
    }
    return absl::OkStatus();
  }

  void Write(const Record& record, const Result& result, const ModelInfo& model,
             std::string& out) const override {
    for (size_t position = 0; position < result.labels.size(); ++position) {
      if (position > 0) out += options_.word_separator.empty() ? " " : options_.word_separator;
      out.append(record.sequence.columns[0][position])
          .append("/")
          .append(model.labels[result.labels[position]]);
    }
    out += '\n';
  }

 private:
  const DataOptions options_;
  bool has_tags_;
};

}  // namespace

MadeSyntax MakeSegmentedSyntax(const DataSource& source) {
  const ModelInfo* model = source.purpose.model;
  if (model != nullptr && !model->IsSegmenter()) {
    return Invalid(
        "segmented text is for a model that finds words among characters, which this one does not; "
        "use --format text");
  }
  return std::make_unique<SegmentedSyntax>(source);
}

MadeSyntax MakeTaggedSyntax(const DataSource& source) {
  return std::make_unique<TaggedSyntax>(source);
}

MadeSyntax MakeTextSyntax(const DataSource& source) {
  if (source.purpose.needs_labels)
    return Invalid(
        "raw text has no labels; for words with spaces between them, use --format segmented");
  Sequence text;
  text.text = "";
  CHAINTAG_TRY(source.purpose.model->input.Check(text));
  return std::make_unique<TextSyntax>(source);
}

}  // namespace chaintag
