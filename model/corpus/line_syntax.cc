// The formats with a sequence on each line: raw text, segmented text and JSONL.
#include "model/core/text.h"
#include "model/corpus/json_reader.h"
#include "model/corpus/syntax.h"
#include "model/features/tokenizer.h"

namespace chaintag {
namespace {

std::string_view TakeLine(Cursor& cursor, Record& record) {
  record.Clear();
  record.is_sequence = true;
  record.line = cursor.line++;
  return TakeUntil(cursor.rest, '\n');
}

// A segmenter's answer is the line with spaces between its words. Any other model's is a row for
// each token.
class TextSyntax : public Syntax {
 public:
  explicit TextSyntax(const ModelInfo* model) : model_(model) {}

  bool HoldsConfidence() const override { return !model_->IsSegmenter(); }

  absl::Status Parse(Cursor& cursor, Record& record) const override {
    const std::string_view line = TakeLine(cursor, record);
    record.sequence.text = line;
    return absl::OkStatus();
  }

  void Write(const Record& record, const Result& result, const ModelInfo& model,
             std::string& out) const final {
    const Sequence& sequence = record.sequence;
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

 private:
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
  using TextSyntax::TextSyntax;

  absl::Status Parse(Cursor& cursor, Record& record) const override {
    const std::string_view line = TakeLine(cursor, record);
    Sequence& sequence = record.sequence;
    sequence.columns.resize(1);
    Column& characters = sequence.columns[0];
    Tokenize(Tokenizer::kCharacters, line, characters);
    const auto joins_next = [&](size_t i) {
      return i + 1 < characters.size() && characters[i].end() == characters[i + 1].begin();
    };
    for (size_t i = 0; i < characters.size(); ++i) {
      const bool continues = i > 0 && joins_next(i - 1);
      sequence.labels.AddListOf(joins_next(i) ? (continues ? "M" : "B") : (continues ? "E" : "S"));
    }
    return absl::OkStatus();
  }
};

class JsonlSyntax final : public Syntax {
 public:
  explicit JsonlSyntax(bool needs_labels) : needs_labels_(needs_labels) {}

  // Texts whose offsets show their unit may be rare, so it reads on until it has some.
  absl::StatusOr<bool> Settle(Cursor& sample) override {
    constexpr int kEnoughEvidence = 20;
    constexpr size_t kMostBytes = size_t{16} << 20;
    if (!needs_labels_) return true;
    Record record;
    for (Cursor cursor = sample; !cursor.rest.empty();) {
      if (!ReadLabelledJsonLine(TakeLine(cursor, record), 0, record).ok()) continue;
      if (!record.spans) return true;
      utf16_evidence_ += record.spans->evidence;
    }
    return std::abs(utf16_evidence_) >= kEnoughEvidence ||
           (sampled_bytes_ += sample.rest.size()) >= kMostBytes;
  }

  absl::Status Parse(Cursor& cursor, Record& record) const override {
    const std::string_view line = Trim(TakeLine(cursor, record));
    record.is_sequence = !line.empty();
    if (record.is_sequence) {
      record.status = needs_labels_ ? ReadLabelledJsonLine(line, utf16_evidence_, record)
                                    : ReadJsonLine(line, record);
    }
    return absl::OkStatus();
  }

  // JsonWriter writes the results, as it does for every format.
  void Write(const Record& /*record*/, const Result& /*result*/, const ModelInfo& /*model*/,
             std::string& /*out*/) const override {}

 private:
  const bool needs_labels_;
  int utf16_evidence_ = 0;
  size_t sampled_bytes_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Syntax>> MakeJsonlSyntax(const DataOptions& /*options*/,
                                                        Purpose purpose) {
  return std::make_unique<JsonlSyntax>(purpose.needs_labels);
}

absl::StatusOr<std::unique_ptr<Syntax>> MakeSegmentedSyntax(const DataOptions& /*options*/,
                                                            Purpose purpose) {
  if (purpose.model != nullptr && !purpose.model->IsSegmenter()) {
    return Invalid(
        "segmented text is for a model that finds words among characters, which this one does not; "
        "use --format text");
  }
  return std::make_unique<SegmentedSyntax>(purpose.model);
}

absl::StatusOr<std::unique_ptr<Syntax>> MakeTextSyntax(const DataOptions& /*options*/,
                                                       Purpose purpose) {
  if (purpose.needs_labels)
    return Invalid(
        "raw text has no labels; for words with spaces between them, use --format segmented");
  Sequence text;
  text.text = "";
  CHAINTAG_TRY(purpose.model->input.Check(text));
  return std::make_unique<TextSyntax>(purpose.model);
}

}  // namespace chaintag
