#include <fmt/ranges.h>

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
  // With `show`, it only shows the sequences, and keeps no more of them than a sample.
  Reader(const TrainOptions& options, const Model* init, const ShowSequence* show = nullptr)
      : options_(options), init_(init), show_(show), builder_(options, init) {}

  absl::Status ReadTraining() {
    CHAINTAG_TRY(builder_.Begin());
    for (const std::string& path : options_.data) CHAINTAG_TRY(ReadFile(path));
    CHAINTAG_TRY(ReadMemory(options_.sequences, "sequences"));
    if (show_ != nullptr && annotated_.empty()) return absl::OkStatus();
    const bool only_spans = builder_.examples().size() == 0 && !annotated_.empty();
    if (only_spans) {
      // Spans are wanted even if none is longer than one position.
      if (!scheme_ && init_ == nullptr)
        scheme_ = AreLabelledWords(annotated_) ? Scheme::kRuns : Scheme::kBio;
      CHAINTAG_TRY(Use(ChooseTokenizerForSpans(annotated_, options_, init_)));
    } else if (builder_.examples().size() != 0) {
      CHAINTAG_TRY(builder_.Describe());
      if (!choice_ && (builder_.input().tokenizer != Tokenizer::kNone || !annotated_.empty()))
        CHAINTAG_TRY(Use(ChooseTokenizer(texts_, builder_.input().tokenizer, options_, init_)));
    }
    return AddAnnotated();
  }

  absl::StatusOr<TrainingData> Read() && {
    CHAINTAG_TRY(ReadTraining());
    if (choice_) CHAINTAG_TRY(ChooseSentenceSplitter(texts_, options_, init_, *choice_));
    if (options_.sentences == true && !(choice_ && choice_->learned.sentences))
      return Invalid("--sentences is for a model that takes raw text");
    texts_ = std::vector<WordedText>();
    if (scheme_ == Scheme::kRuns && !options_.scheme)
      options_.log.Info("scheme: runs, since each word is an element of its own");
    CHAINTAG_TRY(builder_.EndTraining(
        scheme_, choice_ && choice_->name.kind != Tokenizer::kNone ? &splitting_ : nullptr));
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
    // Later files are read to give what the first did.
    const bool is_first = sequences_ == 0 && annotated_.empty();
    const InputSpec so_far = builder_.input();
    const InputSpec* earlier = sequences_ != 0    ? &so_far
                               : init_ != nullptr ? &init_->info.input
                                                  : nullptr;
    CHAINTAG_ASSIGN(DataFile file,
                    DataFile::Open(path, options_.reading,
                                   {.earlier_input = earlier,
                                    .memory = guard_.limit(),
                                    .template_columns = builder_.template_columns(),
                                    .is_for_wapiti = options_.dialect == Dialect::kWapiti,
                                    .log = FirstWarnings()}));
    if (std::exchange(reading_, file.Describe()) != file.Describe())
      options_.log.Info("{}: read as {}", file.name(), reading_);
    if (is_first) file.syntax().Remember(builder_.input());
    const size_t sequences_before = sequences_;
    const size_t positions_before = positions_;
    const size_t texts_before = annotated_.size();
    size_t spans = 0;
    CHAINTAG_ASSIGN(const DataFile::LeftOut left_out,
                    file.ForEachRecord(options_.threads, [&](const Record& record) {
                      if (record.spans) spans += record.spans->spans.size();
                      CHAINTAG_TRY(At(file.name(), record.line, Add(record, file.name())));
                      return SettleIfSampled();
                    }));

    std::vector<std::string> parts;
    if (annotated_.size() != texts_before)
      parts.push_back(fmt::format("{} with {}", Counted(annotated_.size() - texts_before, "text"),
                                  Counted(spans, "span")));
    if (sequences_ != sequences_before)
      parts.insert(parts.end(), {Counted(sequences_ - sequences_before, "sequence"),
                                 Counted(positions_ - positions_before, "position")});
    // A tool's export has a file for each document, which may be empty.
    if (parts.empty() && file.format() != Format::kBrat)
      return Invalid("{}: no sequences", file.name());
    if (parts.empty()) return absl::OkStatus();
    if (left_out.comments != 0) parts.push_back(Counted(left_out.comments, "comment") + " skipped");
    if (left_out.texts != 0)
      parts.push_back(Counted(left_out.texts, "rejected or unlabelled text") + " skipped");
    options_.log.Info("{}: {}", file.name(), fmt::join(parts, ", "));
    return absl::OkStatus();
  }

  // They come from any thread, and a file may have one for every line.
  Log FirstWarnings() {
    return {[this](Log::Level /*level*/, std::string_view text) {
      constexpr size_t kMostShown = 10;
      const std::lock_guard lock(mutex_);
      if (++warnings_ <= kMostShown)
        options_.log.Warn("{}{}", text,
                          warnings_ == kMostShown ? ". Any more such are not shown" : "");
    }};
  }

  // `text` is where its tokens came from, if that is known.
  absl::Status AddTokens(const Record& record, const WordedText* text, const std::string& file) {
    if (show_ == nullptr || positions_ < DataBuilder::kSamplePositions)
      CHAINTAG_TRY(builder_.Add(record, file));
    if (show_ != nullptr) CHAINTAG_TRY((*show_)(record, text));
    sequences_ += record.sequence.labels.empty() ? 0 : 1;
    positions_ += record.sequence.labels.size();
    return absl::OkStatus();
  }

  absl::Status SettleIfSampled() {
    return show_ != nullptr ? absl::OkStatus() : builder_.SettleIfSampled();
  }

  // An error names a sequence as it would a line.
  absl::Status ReadMemory(std::span<const Sequence> sequences, const std::string& name) {
    // Like those of JSON, their cells may hold spaces.
    if (builder_.examples().size() == 0 && !sequences.empty())
      builder_.input().tab_separated = true;
    for (Record record; const Sequence& sequence : sequences) {
      const size_t number = record.line + 1;
      CHAINTAG_TRY(At(name, number, MakeRecord(sequence, number, record)));
      CHAINTAG_TRY(At(name, record.line, Add(record, name)));
      CHAINTAG_TRY(SettleIfSampled());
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
    CHAINTAG_TRY(AddTokens(record, nullptr, file));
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
    CHAINTAG_TRY(AddTokens(tokens_, &text, file));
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
    const Marking marking = MarkingOfSpans();
    for (const AnnotatedText& annotated : annotated_) {
      const auto add = [&] {
        CHAINTAG_ASSIGN(WordedText text,
                        tally.Label(annotated, *splitter_, marking, tokens_.sequence));
        tokens_.line = annotated.line;
        CHAINTAG_TRY(AddTokens(tokens_, &text, annotated.file));
        if (WantsText()) Keep(std::move(text), tokens_, annotated.file);
        return absl::OkStatus();
      };
      CHAINTAG_TRY(At(annotated.file, annotated.line, add()));
      CHAINTAG_TRY(SettleIfSampled());
    }
    tally.Report(options_.log);
    if (std::ranges::all_of(annotated_,
                            [](const AnnotatedText& each) { return each.labels.spans.empty(); }))
      options_.log.Warn(
          "{}: no text has a span. If they are under another key, name it with --label-column",
          annotated_[0].file);
    annotated_ = std::vector<AnnotatedText>();
    return absl::OkStatus();
  }

  Marking MarkingOfSpans() const {
    if (reads_dev_) return builder_.marking();
    if (scheme_) return {*scheme_};
    return init_ != nullptr ? init_->info.labels.marking() : Marking{Scheme::kBio};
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
  const ShowSequence* show_;
  std::optional<Scheme> scheme_ = options_.scheme;
  size_t sequences_ = 0;
  size_t positions_ = 0;
  std::mutex mutex_;
  size_t warnings_ = 0;
  std::string reading_;  // How the last file was read.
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

absl::Status ShowTrainingData(const TrainOptions& options, const ShowSequence& show) {
  return Reader(options, nullptr, &show).ReadTraining();
}

}  // namespace chaintag
