#include "model/dataset/vector_file.h"

#include <cmath>

#include "model/core/text.h"
#include "model/corpus/text_reader.h"
#include "model/dataset/vector_reducer.h"
#include "model/features/steps.h"

namespace chaintag {
namespace {

constexpr size_t kComponents = 64;

// Fills `numbers` from the end of the line, and returns the word, which in GloVe may hold spaces.
absl::StatusOr<std::string_view> ParseLine(std::string_view line, std::span<float> numbers) {
  constexpr float kLargest = 1e9;
  const char* end = line.data() + line.size();
  for (size_t index = numbers.size(); index-- > 0;) {
    const char* start = end;
    while (start != line.data() && !IsBlank(start[-1])) --start;
    if (start == line.data())
      return Invalid("expected a word and {}, as the first line has",
                     Counted(numbers.size(), "number"));
    const std::optional<double> number = ParseNumber<double>({start, end});
    if (!number || !(std::abs(*number) <= kLargest))
      return Invalid("{} is not a number within ±{:g}", Quoted({start, end}), kLargest);
    numbers[index] = static_cast<float>(*number);
    end = start - 1;
  }
  const std::string_view word(line.data(), end);
  const size_t space = word.rfind(' ');
  if (space != std::string_view::npos && word.find('.', space) != std::string_view::npos &&
      ParseNumber<double>(word.substr(space + 1)))
    return Invalid("it has more than the first line's {}", Counted(numbers.size(), "number"));
  return word;
}

class VectorFileReader {
 public:
  VectorFileReader(std::string name, ThreadTeam& team) : name_(std::move(name)), team_(team) {}

  absl::Status Add(std::string_view text, size_t first_line) {
    std::vector<std::pair<std::string_view, size_t>> lines;
    for (size_t number = first_line; !text.empty(); ++number) {
      const std::string_view line = TrimEnd(TakeUntil(text, '\n'));
      if (line.empty()) continue;
      const bool is_first = !reducer_;
      if (is_first) CHAINTAG_TRY(At(name_, number, Begin(line)));
      if ((!is_first || !promised_) && ++words_ <= WordVectors::kMostWords)
        lines.emplace_back(line, number);
      // Short lines of a bad file must not take a whole row each.
      if (lines.size() * dimension_ > kMostFloatsAtOnce)
        CHAINTAG_TRY(Parse(std::exchange(lines, {})));
    }
    return Parse(lines);
  }

  absl::StatusOr<WordVectors> Finish(const Log& log) && {
    if (promised_ > words_)
      return Invalid("{}: it is cut short, with {} of the {} that its first line promises", name_,
                     words_, Counted(*promised_, "word"));
    if (words_ < 2) return Invalid("{}: no word vectors", name_);
    if (words_ > WordVectors::kMostWords)
      log.Warn("{}: only the first {} words are read", name_, WordVectors::kMostWords);
    log.Info("{}: {} of {}, reduced to {}", name_, Counted(reducer_->size(), "vector"),
             Counted(dimension_, "dimension"), std::min(dimension_, kComponents));
    return std::move(*reducer_).Finish();
  }

 private:
  static constexpr size_t kMostFloatsAtOnce = size_t{4} << 20;

  // word2vec and fastText begin with the number of words and their dimension.
  absl::Status Begin(std::string_view line) {
    constexpr size_t kMostDimensions = 2'048;
    std::string_view rest = line;
    const std::optional<size_t> words = ParseNumber<size_t>(TakeUntil(rest, ' '));
    if (const std::optional<size_t> dimension = ParseNumber<size_t>(rest); words && dimension) {
      promised_ = words;
      dimension_ = *dimension;
    } else {
      dimension_ = std::ranges::count_if(line, IsBlank);
    }
    if (dimension_ == 0)
      return Invalid("expected a word and its numbers, with spaces between them");
    if (dimension_ > kMostDimensions)
      return TooLarge("{} dimensions, past the limit of {}", dimension_, kMostDimensions);
    reducer_.emplace(dimension_, kComponents, team_);
    return absl::OkStatus();
  }

  absl::Status Parse(std::span<const std::pair<std::string_view, size_t>> lines) {
    if (lines.empty()) return absl::OkStatus();
    const size_t stride = reducer_->stride();
    numbers_.assign(lines.size() * stride, 0);
    std::vector<uint64_t> hashes(lines.size());
    std::vector<absl::Status> faults(team_.size());
    team_.ParallelFor(faults.size(), [&](size_t part) {
      std::string scratch;
      for (size_t index = lines.size() * part / faults.size();
           index < lines.size() * (part + 1) / faults.size() && faults[part].ok(); ++index) {
        const absl::StatusOr<std::string_view> word =
            ParseLine(lines[index].first, {&numbers_[index * stride], dimension_});
        faults[part] = At(name_, lines[index].second, word.status());
        scratch.clear();
        if (word.ok()) hashes[index] = WordVectors::HashOf(compose_(*word, scratch));
      }
    });
    for (const absl::Status& fault : faults) CHAINTAG_TRY(fault);
    reducer_->Add(hashes, numbers_);
    return absl::OkStatus();
  }

  const std::string name_;
  ThreadTeam& team_;
  const TextFunction compose_ = *CompileTextStep({"nfc", ""});
  std::optional<size_t> promised_;
  size_t dimension_ = 0;
  size_t words_ = 0;
  std::optional<VectorReducer> reducer_;
  Buffer<float> numbers_;
};

}  // namespace

absl::StatusOr<WordVectors> ReadWordVectors(const std::string& path, const Log& log,
                                            ThreadTeam& team) {
  constexpr size_t kBytesAtOnce = size_t{4} << 20;
  CHAINTAG_ASSIGN(
      TextReader text,
      TextReader::Open(
          path, "UTF-8",
          "Word vectors must be in their text form, such as a .vec file, and not a .bin"));
  text.ReplaceFaults();
  VectorFileReader reader(text.name(), team);
  CHAINTAG_TRY(text.ForEachPart(kBytesAtOnce, std::bind_front(&VectorFileReader::Add, &reader)));
  return std::move(reader).Finish(log);
}

}  // namespace chaintag
