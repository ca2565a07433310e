// Compiles macros to attributes. attribute_values.cc computes their values.
#include "model/features/attributes.h"

#include <algorithm>

#include "model/core/text.h"
#include "model/features/label_counts.h"

namespace chaintag {
namespace {

std::string PaddingText(int distance, bool wapiti) {
  constexpr int kFarthestNumbered = 4;
  if (!wapiti) return fmt::format("_B{:+}", distance);
  if (std::abs(distance) <= kFarthestNumbered) return fmt::format("_x{:+}", distance);
  return distance < 0 ? "_x-#" : "_x+#";
}

absl::Status CheckTakesSteps(const Attribute& attribute) {
  if (attribute.derivation <= Derivation::kText) return absl::OkStatus();
  return Invalid("{} must be the last step of an %x macro", attribute.step.name);
}

absl::Status UseVectors(const FeatureSpec& spec, Attribute& attribute) {
  attribute.vectors = spec.vectors;
  if (attribute.vectors.dimension() == 0) return Invalid("vector needs --word-vectors");
  CHAINTAG_TRY(attribute.vectors.Validate());
  const size_t wanted = ParseNumber<size_t>(attribute.step.argument).value_or(0);
  if (wanted == 0) return Invalid("vector needs a number of dimensions, as in |vector 16");
  attribute.count = static_cast<int>(std::min(wanted, attribute.vectors.dimension()));
  for (int index = 0; index <= attribute.count; ++index)
    attribute.choice_hashes.push_back(HashText(
        attribute.choices.emplace_back(index < attribute.count ? fmt::to_string(index) : "none")));
  CHAINTAG_ASSIGN(attribute.function, CompileTextStep({"lower", ""}));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<size_t> Attributes::Add(const Macro& macro, const FeatureSpec& spec,
                                       Tokenizer tokenizer) {
  const bool wapiti = macro.reading == Macro::Reading::kWapiti;
  size_t id = std::find_if(attributes_.begin(), attributes_.end(),
                           [&](const Attribute& attribute) {
                             return attribute.derivation == Derivation::kCell &&
                                    attribute.column == macro.column &&
                                    attribute.wapiti_padding == wapiti;
                           }) -
              attributes_.begin();
  if (id == size()) attributes_.push_back({.column = macro.column, .wapiti_padding = wapiti});
  for (const Step& step : macro.steps) {
    CHAINTAG_ASSIGN(id, AddStep(id, step, spec, tokenizer));
  }
  if (macro.reading == Macro::Reading::kNumber) {
    CHAINTAG_TRY(CheckTakesSteps(attributes_[id]));
    id = AddDerived(id, Derivation::kNumber, {"%n", ""});
  }
  if (!macro.absolute || attributes_[id].HasManyValues()) return id;
  id = AddDerived(id, Derivation::kAbsolute, {"@", fmt::to_string(macro.offset)});
  attributes_[id].count = macro.offset;
  // An absolute position can miss the sequence by one more than its number.
  farthest_absolute_ = std::max<size_t>(farthest_absolute_, std::abs(macro.offset) + 1);
  return id;
}

void Attributes::BorrowLists(const Attributes& other) {
  lists_ = other.lists_;
  std::erase_if(lists_, [](const auto& each) { return each.first.second.empty(); });
}

size_t Attributes::AddDerived(size_t parent, Derivation derivation, const Step& step) {
  for (size_t id = parent; id < size(); ++id) {
    if (attributes_[id].parent == parent && attributes_[id].step == step) return id;
  }
  attributes_.push_back({.derivation = derivation,
                         .column = attributes_[parent].column,
                         .parent = parent,
                         .step = step,
                         .is_long = false});
  return size() - 1;
}

absl::StatusOr<size_t> Attributes::AddStep(size_t parent, const Step& step, const FeatureSpec& spec,
                                           Tokenizer tokenizer) {
  constexpr size_t kMaxAttributes = 2'000;
  if (size() >= kMaxAttributes)
    return TooLarge("more than the limit of {} different steps", kMaxAttributes);
  CHAINTAG_TRY(CheckTakesSteps(attributes_[parent]));
  CHAINTAG_ASSIGN(const StepKind kind, KindOf(step));
  const bool reads_list = kind.reads == StepKind::Reads::kWordList;
  Attribute attribute{.derivation = kind.derivation,
                      .column = attributes_[parent].column,
                      .parent = parent,
                      .step = step,
                      .wapiti_padding = attributes_[parent].wapiti_padding,
                      .is_long = attributes_[parent].is_long && !kind.gives_short_text};
  for (size_t id = parent; id < size(); ++id) {
    if (attributes_[id].parent == parent && attributes_[id].step == step) return id;
  }

  const auto content = spec.lists.find(step.argument);
  if (kind.reads != StepKind::Reads::kNothing && content == spec.lists.end())
    return Invalid("the list {} is missing", Quoted(step.argument));
  if (reads_list) {
    std::shared_ptr<const WordList>& list = lists_[{parent, step.argument}];
    if (!list) {
      CHAINTAG_ASSIGN(WordList parsed, WordList::Parse(content->second, step.argument, tokenizer,
                                                       [&](std::string_view token) {
                                                         return HashText(Evaluate(parent, token));
                                                       }));
      list = std::make_shared<const WordList>(std::move(parsed));
    }
    attribute.list = list;
  }
  if (kind.compile != nullptr) {
    CHAINTAG_ASSIGN(attribute.function, kind.compile(step));
  } else if (attribute.NeedsContext()) {
    ListChoices(attribute);
    if (reads_list) {
      attribute.openings = AddDerived(parent, Derivation::kOpening, {"%opening", step.argument});
      attributes_[attribute.openings].list = attribute.list;
    }
  } else if (reads_list) {
    attribute.function = [list = attribute.list](std::string_view text, std::string& /*scratch*/) {
      return list->ValueOf(HashText(text));
    };
  } else if (kind.reads == StepKind::Reads::kLabelCounts) {
    attribute.function = [counts = std::make_shared<const LabelCounts>(content->second)](
                             std::string_view text, std::string& scratch) -> std::string_view {
      counts->AppendUsualLabels(text, scratch);
      return scratch;
    };
  } else if (kind.derivation == Derivation::kVector) {
    CHAINTAG_TRY(UseVectors(spec, attribute));
  } else {
    constexpr int kLongest = 8;
    attribute.count = ParseNumber<int>(step.argument).value_or(0);
    if (attribute.count < 1 || attribute.count > kLongest)
      return Invalid("ngrams needs a size from 1 to {}, as in |ngrams 3", kLongest);
  }
  attributes_.push_back(std::move(attribute));
  return size() - 1;
}

std::string Attributes::Evaluate(size_t id, std::string_view cell) const {
  const Attribute& attribute = attributes_[id];
  if (attribute.derivation != Derivation::kText) return std::string(cell);
  std::string scratch;
  return std::string(attribute.function(Evaluate(attribute.parent, cell), scratch));
}

std::string Attributes::PaddingOf(size_t id, int distance) const {
  const Attribute& attribute = attributes_[id];
  if (attribute.derivation == Derivation::kNumber) return "";
  const std::string text = PaddingText(distance, attribute.wapiti_padding);
  return attribute.wapiti_padding ? Evaluate(id, text) : text;
}

void Attributes::MakePadding(size_t margin) {
  margin_ = margin;
  const auto farthest = static_cast<int>(std::max(margin, farthest_absolute_));
  for (size_t id = 0; id < size(); ++id) {
    Attribute& attribute = attributes_[id];
    for (int distance = -farthest; distance <= farthest; ++distance) {
      if (distance == 0) continue;
      attribute.padding_hashes.push_back(
          HashText(attribute.padding.emplace_back(PaddingOf(id, distance))));
    }
    if (attribute.NeedsContext()) contextual_.push_back(id);
  }
  // An absolute one may read any of the others.
  const auto order = [this](size_t id) {
    return std::pair(attributes_[id].derivation == Derivation::kAbsolute, attributes_[id].list);
  };
  std::sort(contextual_.begin(), contextual_.end(),
            [&](size_t a, size_t b) { return order(a) < order(b); });
}

}  // namespace chaintag
