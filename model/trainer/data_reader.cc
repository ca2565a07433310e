#include "model/corpus/data_file.h"
#include "model/dataset/data_builder.h"
#include "model/dataset/span_tally.h"
#include "model/trainer/splitting/tokenizer_choice.h"
#include "model/trainer/trainer.h"

namespace chaintag {
namespace {

// Reads a job's sequences. Raw text among them becomes tokens, and their tokens say how the model
// is to split raw text.
class Reader {
 public:
  Reader(const TrainOptions& options, const Model* init)
      : options_(options), init_(init), builder_(options, init) {}

  absl::StatusOr<TrainingData> Read() && {
    CHAINTAG_TRY(builder_.Begin());
    for (const std::string& path : options_.data) CHAINTAG_TRY(ReadFile(path));
    CHAINTAG_TRY(ReadMemory(options_.sequences, "sequences"));
    const bool only_spans = builder_.examples().size() == 0 && !annotated_.empty();
    if (only_spans) {
      CHAINTAG_TRY(Use(ChooseTokenizerForSpans(annotated_, options_, init_)));
    } else if (builder_.examples().size() != 0) {
      CHAINTAG_TRY(builder_.Describe());
      if (!choice_ && (builder_.input().tokenizer != Tokenizer::kNone || !annotated_.empty()))
        CHAINTAG_TRY(Use(ChooseTokenizer(texts_, builder_.input().tokenizer, options_, init_)));
    }
    CHAINTAG_TRY(AddAnnotated());
    if (choice_) CHAINTAG_TRY(ChooseSentenceSplitter(texts_, options_, init_, *choice_));
    if (options_.sentences == true && !(choice_ && choice_->learned.sentences))
      return Invalid("--sentences is for a model that takes raw text");
    texts_ = std::vector<WordedText>();
    // Spans are wanted even if none is longer than one position.
    CHAINTAG_TRY(
        builder_.EndTraining(only_spans && init_ == nullptr ? SchemeOfSpans() : options_.scheme));
    if (choice_) choice_->SetIn(builder_.input());

    reads_dev_ = true;
    if (!options_.dev.empty()) CHAINTAG_TRY(ReadFile(options_.dev));
    CHAINTAG_TRY(ReadMemory(options_.dev_sequences, "dev_sequences"));
    CHAINTAG_TRY(AddAnnotated());
    TrainingData data = std::move(builder_).Finish();
    if (choice_) data.model.splitting = choice_->learned;
    data.dev_texts = std::move(dev_texts_);
    return data;
  }

 private:
  absl::Status ReadFile(const std::string& path) {
    CHAINTAG_ASSIGN(
        DataFile file,
        DataFile::Open(path, options_.reading,
                       {.earlier_input = init_ != nullptr ? &init_->info.input : nullptr,
                        .memory = guard_.limit()}));
    const Examples& examples = builder_.examples();
    const size_t before = examples.size();
    const size_t annotated_before = annotated_.size();
    if (before == 0 && annotated_before == 0)
      builder_.input().tab_separated =
          file.syntax().IsTabSeparated() || file.format() == Format::kJsonl;
    size_t spans = 0;
    CHAINTAG_ASSIGN(const size_t comments,
                    file.ForEachRecord(options_.threads, [&](const Record& record) {
                      if (record.spans) spans += record.spans->spans.size();
                      CHAINTAG_TRY(At(file.name(), record.line, Add(record, file.name())));
                      return builder_.SettleIfSampled();
                    }));
    if (examples.size() == before && annotated_.size() == annotated_before)
      return Invalid("{}: no sequences", file.name());
    if (annotated_.size() != annotated_before) {
      options_.log.Info("{}: {} with {}", file.name(),
                        Counted(annotated_.size() - annotated_before, "text"),
                        Counted(spans, "span"));
    }
    if (examples.size() == before) return absl::OkStatus();
    const Example& last = examples[examples.size() - 1];
    options_.log.Info(
        "{}: {}, {}{}", file.name(), Counted(examples.size() - before, "sequence"),
        Counted(last.first + last.length - examples[before].first, "position"),
        comments == 0 ? "" : fmt::format(", {} skipped", Counted(comments, "comment")));
    return absl::OkStatus();
  }

  // An error names a sequence as it would a line.
  absl::Status ReadMemory(std::span<const Sequence> sequences, const std::string& name) {
    // Like those of JSON, their cells may hold spaces.
    if (builder_.examples().size() == 0 && !sequences.empty())
      builder_.input().tab_separated = true;
    for (Record record; const Sequence& sequence : sequences) {
      record.sequence = sequence.View();
      ++record.line;
      record.spans.reset();
      if (sequence.spans) {
        constexpr int kSurelyCodePoints = -1'000'000;
        const auto spans = sequence.text
                               ? PlaceSpans(*sequence.text, *sequence.spans, kSurelyCodePoints)
                               : Invalid("spans need text");
        CHAINTAG_TRY(At(name, record.line, spans.status()));
        record.spans = *spans;
      }
      CHAINTAG_TRY(At(name, record.line, Add(record, name)));
      CHAINTAG_TRY(builder_.SettleIfSampled());
    }
    return absl::OkStatus();
  }

  absl::Status Add(const Record& record, const std::string& file) {
    const Sequence& sequence = record.sequence;
    if (record.spans) {
      // The tokeniser depends on them all.
      CHAINTAG_TRY(sequence.CheckedLength().status());
      if (!TrimSpace(*sequence.text).empty()) annotated_.emplace_back(record, file);
      return guard_.CheckEvery(sequence.text->size(), 0);
    }
    if (sequence.text) return AddLabelledText(record, file);
    CHAINTAG_TRY(builder_.Add(record, file));
    if (sequence.Width() == 1 && WantsText()) Keep(WordedTextOf(record), record, file);
    return absl::OkStatus();
  }

  // It has a label for each token of a tokeniser that must be known beforehand.
  absl::Status AddLabelledText(const Record& record, const std::string& file) {
    if (!choice_)
      CHAINTAG_TRY(Use(ChooseTokenizerForLabels(builder_.input().tokenizer, options_, init_)));
    WordedText text{.text = std::string(*record.sequence.text), .words = {}, .is_original = true};
    Column words;
    CHAINTAG_TRY(splitter_->SplitWords(text.text, words, text.words));
    CHAINTAG_TRY(record.sequence.CheckedLength(words.size()).status());
    tokens_.sequence = record.sequence.Clone();
    tokens_.sequence.text.reset();
    tokens_.sequence.columns = {words};
    tokens_.line = record.line;
    CHAINTAG_TRY(builder_.Add(tokens_, file));
    if (WantsText()) Keep(std::move(text), tokens_, file);
    return absl::OkStatus();
  }

  absl::Status AddAnnotated() {
    if (annotated_.empty()) return absl::OkStatus();
    if (!choice_ || choice_->name.kind == Tokenizer::kNone) {
      return At(annotated_[0].file, annotated_[0].line,
                Invalid("it has raw text, but the model will take tokens only"));
    }
    SpanTally tally;
    for (const AnnotatedText& annotated : annotated_) {
      const auto add = [&] {
        CHAINTAG_ASSIGN(WordedText text,
                        tally.Label(annotated, *splitter_, SchemeOfSpans(), tokens_.sequence));
        tokens_.line = annotated.line;
        CHAINTAG_TRY(builder_.Add(tokens_, annotated.file));
        if (WantsText()) Keep(std::move(text), tokens_, annotated.file);
        return absl::OkStatus();
      };
      CHAINTAG_TRY(At(annotated.file, annotated.line, add()));
      CHAINTAG_TRY(builder_.SettleIfSampled());
    }
    tally.Report(options_.log);
    annotated_ = std::vector<AnnotatedText>();
    return absl::OkStatus();
  }

  Scheme SchemeOfSpans() const {
    if (reads_dev_) return builder_.scheme();
    if (options_.scheme) return *options_.scheme;
    return init_ != nullptr ? init_->info.labels.scheme() : Scheme::kBio;
  }

  absl::Status Use(absl::StatusOr<TokenizerChoice> choice) {
    CHAINTAG_ASSIGN(choice_, std::move(choice));
    CHAINTAG_ASSIGN(splitting_, choice_->Compile());
    splitter_.emplace(splitting_);
    if (builder_.input().tokenizer == Tokenizer::kNone)
      builder_.input().tokenizer = choice_->name.kind;
    return absl::OkStatus();
  }

  bool WantsText() {
    if (reads_dev_) return builder_.input().TakesTextAlone();
    constexpr size_t kEnoughToMeasure = 20'000;
    return kept_words_ < (MayLearnSplitting(options_) ? kEnoughWordsToLearn : kEnoughToMeasure);
  }

  void Keep(WordedText text, const Record& record, const std::string& file) {
    if (text.size() == 0) return;
    kept_words_ += text.size();
    if (reads_dev_) {
      dev_texts_.emplace_back(std::move(text), record.sequence.labels, file, record.line);
    } else {
      texts_.push_back(std::move(text));
    }
  }

  const TrainOptions& options_;
  const Model* init_;
  MemoryGuard guard_{options_};
  DataBuilder builder_;
  bool reads_dev_ = false;
  std::vector<AnnotatedText> annotated_;
  std::vector<WordedText> texts_;
  size_t kept_words_ = 0;
  std::vector<KnownText> dev_texts_;

  std::optional<TokenizerChoice> choice_;
  CompiledSplitting splitting_;
  std::optional<TextSplitter> splitter_;
  Record tokens_;
};

}  // namespace

absl::StatusOr<TrainingData> ReadTrainingData(const TrainOptions& options, const Model* init) {
  return Reader(options, init).Read();
}

}  // namespace chaintag
