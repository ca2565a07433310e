// brat's standoff format: a text, and beside it a file of spans. Each line of the text is a
// sequence, unless a span runs on into the next.
#include "model/corpus/format_choice.h"
#include "model/corpus/text_reader.h"

namespace chaintag {
namespace {

// "T1<tab>PER 0 12<tab>Ada Lovelace". One in pieces, "0 5;16 23", gives a span for each.
absl::Status AddSpans(std::string_view line, std::vector<WrittenSpan>& spans) {
  TakeUntil(line, '\t');
  std::string_view places = TakeUntil(line, '\t');
  const std::string_view type = TakeUntil(places, ' ');
  const bool is_whole = !places.contains(';');
  do {
    std::string_view place = TakeUntil(places, ';');
    const std::optional<uint64_t> start = ParseNumber<uint64_t>(TakeUntil(place, ' '));
    const std::optional<uint64_t> end = ParseNumber<uint64_t>(Trim(place));
    if (!start || !end)
      return Invalid("expected an id, a tab, a type with its start and end, a tab and the text");
    spans.push_back({*start, *end, type, is_whole ? line : ""});
  } while (!places.empty());
  return absl::OkStatus();
}

class BratSyntax final : public Syntax {
 public:
  explicit BratSyntax(const DataSource& source)
      : needs_labels_(source.purpose.needs_labels), keeps_longest_(source.options.keeps_longest) {}

  // Relations, events, attributes and notes are left out.
  absl::Status ReadSpans(const std::string& path, const std::string& encoding) {
    spans_path_ = path;
    CHAINTAG_ASSIGN(annotations_, ReadTextFile(path, encoding));
    size_t number = 1;
    for (std::string_view rest = annotations_; !rest.empty(); ++number) {
      const std::string_view line = TakeUntil(rest, '\n');
      if (line.starts_with('T')) CHAINTAG_TRY(At(path, number, AddSpans(line, written_)));
    }
    return absl::OkStatus();
  }

  Framing framing() const override { return Framing::kParser; }
  bool HoldsLabels() const override { return false; }

  absl::Status Feed(Cursor& text, bool is_last, std::vector<Record>& records) override {
    text_ += text.rest;
    if (!is_last) return absl::OkStatus();
    text.line = 1;
    const absl::StatusOr<CharacterSpans> placed =
        PlaceSpans(text_, written_, {.keeps_longest = keeps_longest_});
    CHAINTAG_TRY(At(spans_path_, placed.status()));
    auto span = placed->spans.begin();
    for (size_t start = 0, end = 0; start < text_.size(); start = end + 1) {
      Record record;
      record.line = text.line;
      CharacterSpans& own = record.spans.emplace();
      for (end = text_.find('\n', start); span != placed->spans.end() && span->byte_start < end;
           ++span) {
        if (span->byte_end > end) end = text_.find('\n', span->byte_end);
        own.spans.push_back({static_cast<uint32_t>(span->byte_start - start),
                             static_cast<uint32_t>(span->byte_end - start), span->type});
      }
      const std::string_view lines = std::string_view(text_).substr(start, end - start);
      text.line += std::ranges::count(lines, '\n') + 1;
      if (TrimSpace(lines).empty()) continue;
      record.is_sequence = true;
      record.sequence.text = lines;
      if (records.empty()) own.overlapped = placed->overlapped;
      if (!needs_labels_) record.spans.reset();
      records.push_back(std::move(record));
    }
    return absl::OkStatus();
  }

 private:
  const bool needs_labels_;
  const bool keeps_longest_;
  std::string spans_path_;
  std::string annotations_;
  std::vector<WrittenSpan> written_;
  std::string text_;
};

}  // namespace

MadeSyntax MakeBratSyntax(const DataSource& source) {
  if (source.path == "-") return Invalid("brat's format is two files, so name the .ann");
  auto syntax = std::make_unique<BratSyntax>(source);
  if (source.purpose.needs_labels)
    CHAINTAG_TRY(syntax->ReadSpans(BratPath(source.path, ".ann"), source.options.encoding));
  return syntax;
}

}  // namespace chaintag
