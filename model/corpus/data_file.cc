#include "model/corpus/data_file.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <mutex>

#include "model/core/text.h"
#include "model/core/thread_team.h"

namespace chaintag {
namespace {

// The end of the last whole sequence that ends at or after `from`, or 0.
size_t EndOfSequences(std::string_view text, size_t from, bool sequence_per_line) {
  for (size_t end = text.size(); end > from; --end) {
    if (text[end - 1] != '\n') continue;
    if (sequence_per_line) return end;
    const std::string_view before = TrimEnd(text.substr(0, end - 1));
    if (before.empty() || before.back() == '\n') return end;
  }
  return 0;
}

}  // namespace

Format FormatOfPath(std::string_view path) {
  std::filesystem::path name = absl::AsciiStrToLower(std::string(path));
  if (name.extension() == ".gz" || name.extension() == ".zst") name = name.stem();
  const std::string extension = name.extension();
  if (extension == ".ndjson" || extension == ".json") return Format::kJsonl;
  return FromName<Format>(extension.empty() ? "" : extension.substr(1)).value_or(Format::kColumns);
}

absl::StatusOr<DataFile> DataFile::Open(const std::string& path, const DataOptions& options,
                                        Purpose purpose) {
  static constexpr std::array kMakers{MakeColumnSyntax,   MakeConlluSyntax, MakeIob2Syntax,
                                      MakeCrfsuiteSyntax, MakeJsonlSyntax,  MakeSegmentedSyntax,
                                      MakeTextSyntax};
  const Format format = options.format.value_or(FormatOfPath(path));
  if (!options.label_column.empty() && !HasLabelColumn(format)) {
    return Invalid("{}: --label-column is for columns and conllu, but this is read as {}", path,
                   NameOf(format));
  }
  CHAINTAG_ASSIGN(
      TextReader reader,
      TextReader::Open(path, options.encoding,
                       "Name its encoding with --encoding, such as latin1, gbk or utf-16le"));
  absl::StatusOr<std::unique_ptr<Syntax>> syntax =
      kMakers[static_cast<size_t>(format)](options, purpose);
  CHAINTAG_TRY(At(reader.name(), syntax.status()));
  DataFile file(std::move(reader), format, *std::move(syntax), purpose.memory);
  CHAINTAG_TRY(file.Settle());
  return file;
}

absl::Status DataFile::CheckSize(size_t bytes, size_t line) const {
  constexpr size_t kMostBytes = size_t{256} << 20;
  if (bytes <= kMostBytes) return absl::OkStatus();
  return At(name(), line,
            TooLarge("one sequence goes on past the limit of {} MiB{}", kMostBytes >> 20,
                     syntax_->HasSequencePerLine() ? "" : "; a blank line ends a sequence"));
}

absl::Status DataFile::Settle() {
  Block block;
  std::string text;
  for (bool settled = false; !settled;) {
    CHAINTAG_ASSIGN(const bool more, NextBlock(block));
    if (!more) break;
    Cursor sample = block.Start();
    text += sample.rest;
    CHAINTAG_TRY(CheckSize(text.size(), 1));
    const absl::StatusOr<bool> outcome = syntax_->Settle(sample);
    CHAINTAG_TRY(At(name(), sample.line, outcome.status()));
    settled = *outcome;
  }
  if (!text.empty()) first_block_ = {std::move(text.append(kSlack, '\n')), 1};
  return absl::OkStatus();
}

absl::StatusOr<bool> DataFile::NextBlock(Block& block) {
  if (!first_block_.text.empty()) {
    block = std::exchange(first_block_, {});
    return true;
  }
  std::string& text = block.text;
  text = pending_;
  size_t end = 0;
  while (end == 0) {
    const size_t searched = text.size();
    CHAINTAG_TRY(CheckSize(searched, pending_line_));
    // Each cell of a few bytes gets several views.
    constexpr size_t kParsedPerByte = 32;
    if (searched > memory_ / kParsedPerByte) {
      return At(
          name(), pending_line_,
          TooLarge("one sequence needs more memory than the {} MiB that there are{}", memory_ >> 20,
                   syntax_->HasSequencePerLine() ? "" : "; a blank line ends a sequence"));
    }
    CHAINTAG_ASSIGN(const bool more, reader_.ReadMore(text));
    if (!more && text.empty()) return false;
    ends_in_blank_line_ = more;
    end = more ? EndOfSequences(text, searched, syntax_->HasSequencePerLine()) : text.size();
  }
  pending_.assign(text, end);
  text.resize(end);
  text.append(kSlack, '\n');
  block.first_line = std::exchange(
      pending_line_, reader_.line() - std::count(pending_.begin(), pending_.end(), '\n'));
  return true;
}

absl::Status DataFile::Parse(Cursor& cursor, Record& record) const {
  const absl::Status status = syntax_->Parse(cursor, record);
  return At(name(), cursor.line, status);
}

absl::Status DataFile::ForEachBlock(size_t threads,
                                    absl::FunctionRef<absl::Status(size_t, const Block&)> work,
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

absl::StatusOr<size_t> DataFile::ForEachRecord(size_t threads,
                                               absl::FunctionRef<absl::Status(const Record&)> use) {
  struct Parsed {
    std::vector<Record> records;
    size_t count = 0;
  };
  std::vector<Parsed> parsed(threads);
  size_t comments = 0;
  CHAINTAG_TRY(ForEachBlock(
      threads,
      [&](size_t thread, const Block& block) {
        auto& [records, count] = parsed[thread];
        count = 0;
        for (Cursor cursor = block.Start(); !cursor.rest.empty(); ++count) {
          if (count == records.size()) records.emplace_back();
          CHAINTAG_TRY(Parse(cursor, records[count]));
        }
        return absl::OkStatus();
      },
      [&](size_t thread) {
        for (const Record& record : std::span(parsed[thread].records).first(parsed[thread].count)) {
          comments += record.comments;
          CHAINTAG_TRY(At(name(), record.line, record.status));
          if (record.is_sequence) CHAINTAG_TRY(use(record));
        }
        return absl::OkStatus();
      }));
  return comments;
}

}  // namespace chaintag
