// Compiles macros to attributes. attribute_values.cc computes their values.
#include "model/features/attributes.h"

#include <algorithm>

#include "model/core/text.h"
#include "model/features/label_counts.h"

namespace chaintag {
namespace {

using Source = Attribute::Source;

// Not a name that a template can spell.
const Step kAsNumber{"%n", ""};

std::string PaddingText(int distance, bool wapiti) {
  constexpr int kFarthestNumbered = 4;
  if (!wapiti) return fmt::format("_B{:+}", distance);
  if (std::abs(distance) <= kFarthestNumbered) return fmt::format("_x{:+}", distance);
  return distance < 0 ? "_x-#" : "_x+#";
}

Source SourceOf(const Step& step) {
  static const std::map<std::string_view, Source> kSources{{kAsNumber.name, Source::kNumber},
                                                           {"ngrams", Source::kNgrams},
                                                           {"share", Source::kShare},
                                                           {"list", Source::kList},
                                                           {"starts", Source::kStarts},
                                                           {"inside", Source::kInside},
                                                           {"ends", Source::kEnds}};
  const auto found = kSources.find(step.name);
  return found == kSources.end() ? Source::kText : found->second;
}

}  // namespace

absl::StatusOr<size_t> Attributes::Add(const Macro& macro, const FeatureSpec& spec,
                                       Tokenizer tokenizer) {
  const bool wapiti = macro.reading == Macro::Reading::kWapiti;
  size_t id = std::find_if(attributes_.begin(), attributes_.end(),
                           [&](const Attribute& attribute) {
                             return attribute.source == Source::kCell &&
                                    attribute.column == macro.column &&
                                    attribute.wapiti_padding == wapiti;
                           }) -
              attributes_.begin();
  if (id == size()) attributes_.push_back({.column = macro.column, .wapiti_padding = wapiti});
  for (const Step& step : macro.steps) {
    CHAINTAG_ASSIGN(id, AddStep(id, step, spec, tokenizer));
  }
  if (macro.reading == Macro::Reading::kNumber) {
    CHAINTAG_ASSIGN(id, AddStep(id, kAsNumber, spec, tokenizer));
  }
  Attribute& attribute = attributes_[id];
  if (attribute.source != Source::kNgrams) {
    // An absolute row can miss the sequence by one more than its number.
    attribute.reach =
        std::max<size_t>(attribute.reach, std::abs(macro.offset) + (macro.absolute ? 1 : 0));
  }
  return id;
}

absl::StatusOr<size_t> Attributes::AddStep(size_t parent, const Step& step, const FeatureSpec& spec,
                                           Tokenizer tokenizer) {
  constexpr size_t kMaxAttributes = 2'000;
  if (size() >= kMaxAttributes)
    return TooLarge("more than the limit of {} different steps", kMaxAttributes);
  if (attributes_[parent].source > Source::kText) {
    return Invalid("{} must be the last step of an %x macro", attributes_[parent].step.name);
  }
  Attribute attribute{.source = SourceOf(step),
                      .column = attributes_[parent].column,
                      .parent = parent,
                      .step = step,
                      .wapiti_padding = attributes_[parent].wapiti_padding};
  for (size_t id = parent; id < size(); ++id) {
    const Attribute& sibling = attributes_[id];
    if (sibling.parent != parent || sibling.step.argument != step.argument) continue;
    if (sibling.step.name == step.name) return id;
    if (sibling.list && ReadsList(step)) attribute.list = sibling.list;
    if (sibling.source == Source::kOpening) attribute.second = id;
  }

  const auto content = spec.lists.find(step.argument);
  if ((ReadsList(step) || step.name == kLabelsStep) && content == spec.lists.end())
    return Invalid("the list {} is missing", Quoted(step.argument));
  if (ReadsList(step) && !attribute.list) {
    CHAINTAG_ASSIGN(WordList list, WordList::Parse(content->second, step.argument, tokenizer,
                                                   [&](std::string_view token) {
                                                     return HashText(Evaluate(parent, token));
                                                   }));
    attribute.list = std::make_shared<const WordList>(std::move(list));
  }
  if (step.name == "map") {
    attribute.function = [list = attribute.list](std::string_view text, std::string& /*scratch*/) {
      return list->ValueOf(HashText(text));
    };
  } else if (step.name == kLabelsStep) {
    attribute.function = [counts = std::make_shared<const LabelCounts>(content->second)](
                             std::string_view text, std::string& scratch) -> std::string_view {
      counts->AppendUsualLabels(text, scratch);
      return scratch;
    };
  } else if (attribute.source == Source::kText) {
    CHAINTAG_ASSIGN(attribute.function, CompileTextStep(step));
  } else if (attribute.source == Source::kNgrams) {
    constexpr size_t kLongest = 8;
    attribute.ngram_size = ParseNumber<size_t>(step.argument).value_or(0);
    if (attribute.ngram_size == 0 || attribute.ngram_size > kLongest) {
      return Invalid("ngrams needs a size from 1 to {}, as in |ngrams 3", kLongest);
    }
  }
  if (attribute.NeedsContext()) ListChoices(attribute);
  if (attribute.NeedsContext() && attribute.list && attribute.second == Attribute::kNoParent) {
    attribute.second = size();
    attributes_.push_back({.source = Source::kOpening,
                           .column = attribute.column,
                           .parent = parent,
                           .step = {"%opening", step.argument},
                           .list = attribute.list});
  }
  attributes_.push_back(std::move(attribute));
  return size() - 1;
}

std::optional<size_t> Attributes::Join(size_t first, const std::string& separator, size_t second,
                                       size_t reach) {
  // Each costs a copy of its text.
  constexpr size_t kMostJoined = 16;
  const size_t column = attributes_[first].column;
  if (attributes_[first].source > Source::kJoined || attributes_[second].source > Source::kJoined ||
      attributes_[second].column != column)
    return std::nullopt;
  size_t id = size() - joined_;
  while (id < size() && (attributes_[id].parent != first || attributes_[id].second != second ||
                         attributes_[id].step.argument != separator))
    ++id;
  if (id == size()) {
    if (joined_ == kMostJoined) return std::nullopt;
    ++joined_;
    attributes_.push_back({.source = Source::kJoined,
                           .column = column,
                           .parent = first,
                           .step = {"", separator},
                           .second = second});
  }
  attributes_[id].reach = std::max(attributes_[id].reach, reach);
  return id;
}

std::string Attributes::Evaluate(size_t id, std::string_view cell) const {
  const Attribute& attribute = attributes_[id];
  if (attribute.source != Source::kText) return std::string(cell);
  std::string scratch;
  return std::string(attribute.function(Evaluate(attribute.parent, cell), scratch));
}

std::string Attributes::PaddingOf(size_t id, int distance) const {
  const Attribute& attribute = attributes_[id];
  if (attribute.source == Source::kNumber) return "";
  if (attribute.source == Source::kJoined)
    return PaddingOf(attribute.parent, distance) + attribute.step.argument +
           PaddingOf(attribute.second, distance);
  const std::string text = PaddingText(distance, attribute.wapiti_padding);
  return attribute.wapiti_padding ? Evaluate(id, text) : text;
}

void Attributes::MakePadding() {
  for (size_t id = 0; id < size(); ++id) {
    Attribute& attribute = attributes_[id];
    const auto reach = static_cast<int>(attribute.reach);
    for (int distance = -reach; distance <= reach; ++distance) {
      if (distance == 0) continue;
      std::string text = PaddingOf(id, distance);
      attribute.padding_hashes.push_back(HashText(text));
      attribute.padding.push_back(std::move(text));
    }
    if (attribute.NeedsContext()) contextual_.push_back(id);
  }
  std::sort(contextual_.begin(), contextual_.end(),
            [this](size_t a, size_t b) { return attributes_[a].list < attributes_[b].list; });
}

}  // namespace chaintag
