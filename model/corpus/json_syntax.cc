// JSON, with a sequence on each line or laid out in any other way. JsonWriter writes its results.
#include <re2/re2.h>

#include "model/corpus/json_reader.h"
#include "model/corpus/json_splitter.h"

namespace chaintag {
namespace {

// A bad line then costs only itself, and threads can share the parsing.
bool HasSequencePerLine(std::string_view start) {
  static const RE2 kSpreadOrList(
      R"re(^\s*(\[\s*[\[{\]]|[\[{][ \t]*\n|\{[^\n]*[,\[{][ \t]*\n[ \t]|)re"
      R"re(\{\s*"(classes|annotations)"\s*:\s*\[\s*["\[]))re");
  return !RE2::PartialMatch({start.data(), start.size()}, kSpreadOrList);
}

class JsonSyntax final : public Syntax {
 public:
  explicit JsonSyntax(const DataSource& source)
      : options_(source.options), purpose_(source.purpose) {
    if (purpose_.needs_labels) placing_ = {.keeps_longest = options_.keeps_longest};
    if (HasSequencePerLine(source.start)) return;
    sampler_.emplace(source.start);
    splitter_.emplace(source.start);
  }

  Framing framing() const override { return splitter_ ? Framing::kParser : Framing::kLine; }
  bool HoldsLabels() const override { return false; }

  std::string Describe() const override {
    if (!keys_ || !has_tokens_) return "";
    return fmt::format("tokens in {} and labels in {}", Quoted(keys_->tokens),
                       Quoted(keys_->labels));
  }

  void Remember(InputSpec& input) const override {
    input.tab_separated = true;
    input.token_column = options_.token_column;
  }

  // Texts whose offsets show their unit may be rare, so it reads on until it has some.
  absl::StatusOr<bool> Settle(Cursor& sample, bool is_last) override {
    constexpr int kEnoughEvidence = 20;
    constexpr size_t kMostBytes = size_t{16} << 20;
    absl::Status status;
    const auto look = [&](std::string_view json, size_t line) {
      if (!status.ok() || !may_have_spans_ || json.empty()) return;
      sample.line = line;
      status = LookAt(json);
    };
    sampled_bytes_ += sample.rest.size();
    if (sampler_) {
      // Feed will find the same fault.
      is_last |= !sampler_->Feed(sample.rest, false, look).ok();
    } else {
      for (Cursor cursor = sample; !cursor.rest.empty();)
        look(Trim(TakeUntil(cursor.rest, '\n')), cursor.line++);
    }
    CHAINTAG_TRY(status);
    if (!is_last && !(keys_ && (!may_have_spans_ || std::abs(evidence_) >= kEnoughEvidence ||
                                sampled_bytes_ >= kMostBytes)))
      return false;
    if (!keys_) keys_.emplace();
    if (placing_) placing_->file_evidence = evidence_;
    return true;
  }

  absl::Status Parse(Cursor& cursor, Record& record) const override {
    Read(Trim(TakeUntil(cursor.rest, '\n')), cursor.line++, record);
    return absl::OkStatus();
  }

  absl::Status Feed(Cursor& text, bool is_last, std::vector<Record>& records) override {
    const absl::Status status = splitter_->Feed(
        text.rest, is_last,
        [&](std::string_view json, size_t line) { Read(json, line, records.emplace_back()); });
    text.line = splitter_->line();
    return status;
  }

 private:
  absl::Status LookAt(std::string_view json) {
    if (!keys_) {
      CHAINTAG_ASSIGN(keys_, FindJsonKeys(json, options_, purpose_));
    }
    Record record;
    Read(json, 0, record);
    if (record.spans) evidence_ += record.spans->evidence;
    has_tokens_ = record.sequence.Width() != 0;
    may_have_spans_ = placing_ && (record.spans || !record.IsGoodSequence());
    return absl::OkStatus();
  }

  void Read(std::string_view json, size_t line, Record& record) const {
    record.Clear();
    record.line = line;
    record.is_sequence = !json.empty();
    if (record.is_sequence) record.status = ReadJsonData(json, *keys_, placing_, record);
  }

  const DataOptions options_;
  const Purpose purpose_;
  std::optional<JsonKeys> keys_;
  std::optional<Placing> placing_;
  std::optional<JsonSplitter> splitter_;

  // While it settles.
  std::optional<JsonSplitter> sampler_;
  bool has_tokens_ = false;
  bool may_have_spans_ = true;
  int evidence_ = 0;
  size_t sampled_bytes_ = 0;
};

}  // namespace

MadeSyntax MakeJsonSyntax(const DataSource& source) { return std::make_unique<JsonSyntax>(source); }

}  // namespace chaintag
