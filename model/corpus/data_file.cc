#include "model/corpus/data_file.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>

#include "model/core/text.h"
#include "model/core/thread_team.h"

namespace chaintag {
namespace {

using Framing = Syntax::Framing;

// The end of the last whole sequence that ends at or after `from`, or 0.
size_t EndOfSequences(std::string_view text, size_t from, Framing framing) {
  if (framing == Framing::kParser) return text.size();
  for (size_t end = text.size(); end > from; --end) {
    if (text[end - 1] != '\n') continue;
    if (framing == Framing::kLine) return end;
    const std::string_view before = TrimEnd(text.substr(0, end - 1));
    if (before.empty() || before.back() == '\n') return end;
  }
  return 0;
}

}  // namespace

absl::StatusOr<DataFile> DataFile::Open(const std::string& path, const DataOptions& options,
                                        const Purpose& purpose) {
  DataOptions reading = options;
  if (FormatOfPath(path) == Format::kBrat && !options.format) reading.format = Format::kBrat;
  const std::string text_path = reading.format == Format::kBrat ? BratPath(path, ".txt") : path;
  CHAINTAG_ASSIGN(
      TextReader reader,
      TextReader::Open(text_path, options.encoding,
                       "Name its encoding with --encoding, such as latin1, gbk or utf-16le"));
  DataFile file(std::move(reader), purpose);
  file.needs_mark_ =
      file.reader_.had_byte_order_mark() || options.encoding != DataOptions().encoding;
  if (reading.label_names.empty() && purpose.KnownInput() != nullptr)
    reading.label_names = purpose.KnownInput()->label_names;
  for (const absl::string_view name : absl::StrSplit(reading.label_names, ',')) {
    if (reading.label_names.empty()) break;
    CHAINTAG_TRY(At("--label-names", CheckLabelName(file.label_names_.emplace_back(
                                         Trim({name.data(), name.size()})))));
  }
  CHAINTAG_TRY(file.ChooseSyntax(text_path, reading));
  CHAINTAG_TRY(file.Settle());
  return file;
}

absl::Status DataFile::ChooseSyntax(const std::string& path, const DataOptions& options) {
  static constexpr std::array kMakers{MakeColumnSyntax,   MakeConlluSyntax, MakeIob2Syntax,
                                      MakeCrfsuiteSyntax, MakeJsonSyntax,   MakeSegmentedSyntax,
                                      MakeTextSyntax,     MakeCsvSyntax,    MakeTaggedSyntax,
                                      MakeXmlSyntax,      MakeBratSyntax};
  for (bool more = true; more && !ShowsFormat(pending_, path, options);) {
    CHAINTAG_ASSIGN(more, reader_.ReadMore(pending_));
  }
  const DataSource source{path, pending_, options, purpose_};
  format_ = ChooseFormat(source);
  CHAINTAG_TRY(At(name(), CheckFlagsSuit(format_, options)));
  MadeSyntax syntax = kMakers[static_cast<size_t>(format_)](source);
  CHAINTAG_TRY(At(name(), syntax.status()));
  syntax_ = *std::move(syntax);
  return absl::OkStatus();
}

std::string DataFile::Describe() const {
  const std::string details = syntax_->Describe();
  return fmt::format("{}{}{}", NameOf(format_), details.empty() ? "" : ", with ", details);
}

absl::Status DataFile::CheckSize(size_t bytes, size_t line) const {
  constexpr size_t kMostBytes = size_t{256} << 20;
  // Each cell of a few bytes gets several views.
  constexpr size_t kParsedPerByte = 32;
  const std::string_view advice =
      syntax_->framing() == Framing::kBlankLine ? "; a blank line ends a sequence" : "";
  if (bytes > kMostBytes)
    return At(
        name(), line,
        TooLarge("one sequence goes on past the limit of {} MiB{}", kMostBytes >> 20, advice));
  if (bytes > purpose_.memory / kParsedPerByte)
    return At(name(), line,
              TooLarge("one sequence needs more memory than the {} MiB that there are{}",
                       purpose_.memory >> 20, advice));
  return absl::OkStatus();
}

absl::Status DataFile::Settle() {
  const size_t most_bytes = std::min(size_t{64} << 20, purpose_.memory / 4);
  size_t bytes = 0;
  for (bool settled = false, is_last = false; !settled && !is_last;) {
    Block block{std::string(kSlack, '\n'), pending_line_};
    CHAINTAG_ASSIGN(const bool more, NextText(block));
    Cursor sample =
        more ? sampled_.emplace_back(std::move(block)).Start() : Cursor{"", pending_line_};
    is_last = !more || (bytes += sample.rest.size()) > most_bytes;
    const absl::StatusOr<bool> outcome = syntax_->Settle(sample, is_last);
    CHAINTAG_TRY(At(name(), sample.line, outcome.status()));
    settled = *outcome;
    if (more && is_last && !settled)
      return TooLarge("{}: no sequence in its first {} MiB", name(), most_bytes >> 20);
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> DataFile::NextText(Block& block) {
  std::string& text = block.text;
  text = pending_;
  size_t end = EndOfSequences(text, 0, syntax_->framing());
  while (end == 0) {
    const size_t searched = text.size();
    CHAINTAG_TRY(CheckSize(searched, pending_line_));
    CHAINTAG_ASSIGN(const bool more, reader_.ReadMore(text));
    if (!more && text.empty()) return false;
    ends_in_blank_line_ = more;
    end = more ? EndOfSequences(text, searched, syntax_->framing()) : text.size();
  }
  pending_.assign(text, end);
  text.resize(end);
  text.append(kSlack, '\n');
  block.first_line =
      std::exchange(pending_line_, reader_.line() - std::ranges::count(pending_, '\n'));
  return true;
}

absl::StatusOr<bool> DataFile::NextBlock(Block& block) {
  bool more = !sampled_.empty();
  if (more) {
    block = std::move(sampled_.front());
    sampled_.pop_front();
  } else {
    CHAINTAG_ASSIGN(more, NextText(block));
  }
  if (syntax_->framing() != Framing::kParser || has_fed_all_) return more;

  has_fed_all_ = !more;
  block.fed.clear();
  Cursor text = more ? block.Start() : Cursor{"", pending_line_};
  CHAINTAG_TRY(CheckSize(unfinished_bytes_ += text.rest.size(), unfinished_line_));
  const absl::Status status = syntax_->Feed(text, !more, block.fed);
  CHAINTAG_TRY(At(name(), text.line, status));
  if (!block.fed.empty()) {
    unfinished_bytes_ = 0;
    unfinished_line_ = block.fed.back().line;
  }
  block.text.assign(kSlack, '\n');
  return true;
}

absl::Status DataFile::Parse(Cursor& cursor, Record& record) const {
  if (cursor.fed.empty()) {
    const absl::Status status = syntax_->Parse(cursor, record);
    CHAINTAG_TRY(At(name(), cursor.line, status));
  } else {
    record = std::move(cursor.fed.front());
    cursor.fed = cursor.fed.subspan(1);
  }
  if (record.empty_token_line != 0 && purpose_.needs_labels)
    purpose_.log.Warn("{}:{}: the row has no token, so it is left out", name(),
                      record.empty_token_line);
  if (!label_names_.empty()) record.status.Update(NameLabels(record.sequence));
  return absl::OkStatus();
}

absl::Status DataFile::NameLabels(Sequence& sequence) const {
  for (std::string_view& label : sequence.labels.items) {
    const std::optional<size_t> number = ParseNumber<size_t>(label);
    if (!number) continue;
    if (*number >= label_names_.size())
      return Invalid("the label {} has no name: --label-names has those of 0 to {}", *number,
                     label_names_.size() - 1);
    label = sequence.storage.Keep(label_names_[*number]);
  }
  return absl::OkStatus();
}

absl::Status DataFile::ForEachBlock(size_t threads,
                                    absl::FunctionRef<absl::Status(size_t, Block&)> work,
                                    absl::FunctionRef<absl::Status(size_t)> finish) {
  std::mutex reading;
  size_t blocks_read = 0;
  std::atomic<bool> done = false;
  std::mutex finishing;
  std::condition_variable turn;
  size_t blocks_finished = 0;
  absl::Status failure;
  // A thread that threw would never take its turn, and the others would wait for it.
  const auto guarded = [this](const auto& step) -> absl::Status {
    try {
      return step();
    } catch (const std::bad_alloc&) {
      return absl::ResourceExhaustedError(name() + ": out of memory");
    }
  };
  ThreadTeam(threads).ParallelFor(threads, [&](size_t thread) {
    Block block;
    while (true) {
      std::unique_lock read_lock(reading);
      if (done) return;
      bool more = false;
      absl::Status status = guarded([&] {
        CHAINTAG_ASSIGN(more, NextBlock(block));
        return absl::OkStatus();
      });
      if (!more) done = true;
      const size_t index = blocks_read++;
      read_lock.unlock();

      if (more) status = guarded([&] { return work(thread, block); });
      std::unique_lock finish_lock(finishing);
      turn.wait(finish_lock, [&] { return blocks_finished == index; });
      if (more && failure.ok()) failure = guarded([&] { return finish(thread); });
      failure.Update(status);
      if (!failure.ok()) done = true;
      ++blocks_finished;
      turn.notify_all();
    }
  });
  return failure;
}

absl::StatusOr<DataFile::LeftOut> DataFile::ForEachRecord(
    size_t threads, absl::FunctionRef<absl::Status(const Record&)> use) {
  struct Parsed {
    std::vector<Record> records;
    size_t count = 0;
  };
  std::vector<Parsed> parsed(threads);
  LeftOut left_out;
  CHAINTAG_TRY(ForEachBlock(
      threads,
      [&](size_t thread, Block& block) {
        auto& [records, count] = parsed[thread];
        count = 0;
        for (Cursor cursor = block.Start(); !cursor.AtEnd(); ++count) {
          if (count == records.size()) records.emplace_back();
          CHAINTAG_TRY(Parse(cursor, records[count]));
        }
        return absl::OkStatus();
      },
      [&](size_t thread) {
        for (const Record& record : std::span(parsed[thread].records).first(parsed[thread].count)) {
          left_out.comments += record.comments;
          left_out.texts += record.skipped;
          CHAINTAG_TRY(At(name(), record.line, record.status));
          if (record.is_sequence) CHAINTAG_TRY(use(record));
        }
        return absl::OkStatus();
      }));
  return left_out;
}

}  // namespace chaintag
