#include "model/tagger/phrase_marks.h"

#include <fmt/ranges.h>

#include <ranges>
#include <set>

#include "model/corpus/dictionary_file.h"
#include "model/lattice/lattice.h"

namespace chaintag {
namespace {

// Those of its spans or, with no scheme, its labels.
std::set<std::string_view> TypesOf(const LabelSet& labels) {
  std::set<std::string_view> types;
  for (Label label = 0; label < labels.size(); ++label) {
    if (labels.scheme() == Scheme::kNone) types.insert(labels[label]);
    if (!labels.IsOutside(label)) types.insert(labels.TypeOf(label));
  }
  return types;
}

class Marker {
 public:
  Marker(const ModelInfo& model, size_t length, size_t stride, float* states)
      : model_(model), labels_(model.labels), length_(length), stride_(stride), states_(states) {}

  // A neighbour that is a forced phrase has its own labels.
  absl::Status Mark(const PhraseMatch& match, const PhraseMatch* before, bool is_followed) {
    const Phrase& phrase = *match.phrase;
    // jieba's dictionaries have tags, which a plain segmenter has no use for.
    const std::string_view type = labels_.MarksWords() ? "" : std::string_view(phrase.type);
    if (type.empty() && !labels_.MarksWords() && model_.input.tokenizer != Tokenizer::kCharacters)
      return absl::OkStatus();
    // IOB1 marks a start only to part two spans of one type.
    const bool marks_start = labels_.scheme() != Scheme::kIob1 ||
                             (before != nullptr && before->phrase->type == phrase.type);
    const std::set<std::string_view> types = type.empty() ? TypesOf(labels_) : std::set{type};
    for (size_t position = match.start; position < match.end; ++position) {
      own_.clear();
      for (const std::string_view each : types) {
        const std::string name = labels_.marking().NameInSpan(
            each, marks_start && position == match.start, position + 1 == match.end);
        if (const std::optional<Label> label = labels_.Find(name)) own_.push_back(*label);
      }
      if (phrase.weight) {
        for (const Label label : own_) states_[position * stride_ + label] += *phrase.weight;
        continue;
      }
      if (own_.empty())
        return Invalid("the model has no labels for a span of {}, such as the phrase {}",
                       Counted(match.end - match.start, "position"), Quoted(phrase.text));
      Forbid(position, [&](Label label) { return !std::ranges::contains(own_, label); });
      if (position == match.start && position > 0 && before == nullptr)
        Forbid(position - 1, [&](Label label) {
          return std::ranges::any_of(own_,
                                     [&](Label first) { return labels_.Continues(label, first); });
        });
    }
    if (!phrase.weight && match.end < length_ && !is_followed)
      Forbid(match.end, [&](Label label) {
        return std::ranges::any_of(own_,
                                   [&](Label last) { return labels_.Continues(last, label); });
      });
    return absl::OkStatus();
  }

 private:
  template <class Test>
  void Forbid(size_t position, const Test& is_forbidden) {
    for (Label label = 0; label < labels_.size(); ++label) {
      if (is_forbidden(label)) states_[position * stride_ + label] = kForbidden;
    }
  }

  const ModelInfo& model_;
  const LabelSet& labels_;
  const size_t length_;
  const size_t stride_;
  float* const states_;
  std::vector<Label> own_;
};

}  // namespace

absl::Status CheckPhrases(const Phrases& phrases, const ModelInfo& model) {
  constexpr size_t kMostListed = 12;
  if (!phrases.empty() && model.input.columns == 0)
    return Invalid("phrases need tokens or text, but the model expects {}", model.input.Describe());
  if (phrases.empty() || model.labels.MarksWords()) return absl::OkStatus();
  const std::set<std::string_view> types = TypesOf(model.labels);
  for (const std::string& type : phrases.types()) {
    const Tokenizer tokenizer = model.input.tokenizer;
    const bool takes_untyped =
        tokenizer == Tokenizer::kCharacters
            ? model.labels.CanEnforce() && model.labels.scheme() != Scheme::kIob1
            : tokenizer != Tokenizer::kNone;
    if (type.empty() ? takes_untyped : types.contains(type)) continue;
    std::vector<std::string> listed;
    for (const std::string_view each : types | std::views::take(kMostListed))
      listed.push_back(Quoted(each));
    return Invalid("{}; it has {}{}",
                   type.empty() ? "for this model each phrase needs a type"
                                : "the model has no type " + Quoted(type) + " for a phrase",
                   fmt::join(listed, ", "), types.size() > kMostListed ? " and more" : "");
  }
  return absl::OkStatus();
}

absl::Status StorePhrases(const std::string& path, Model& model) {
  CHAINTAG_ASSIGN(const Phrases phrases, ReadPhrases(path));
  CHAINTAG_TRY(At(path, CheckPhrases(phrases, model.info)));
  model.phrases = phrases.Text();
  return absl::OkStatus();
}

absl::Status MarkPhrases(std::span<const PhraseMatch> matches, const ModelInfo& model,
                         size_t length, size_t stride, float* states) {
  const auto is_forced = [&](size_t index) {
    return index < matches.size() && !matches[index].phrase->weight;
  };
  Marker marker(model, length, stride, states);
  for (size_t index = 0; index < matches.size(); ++index) {
    const PhraseMatch& match = matches[index];
    const bool follows = is_forced(index - 1) && matches[index - 1].end == match.start;
    CHAINTAG_TRY(marker.Mark(match, follows ? &matches[index - 1] : nullptr,
                             is_forced(index + 1) && matches[index + 1].start == match.end));
  }
  return absl::OkStatus();
}

}  // namespace chaintag
