#include "model/tagger/explainer.h"

#include <algorithm>

#include "model/core/text.h"
#include "model/scoring/scorer.h"

#include "model/features/feature_meaning.h"
#include "model/store/container.h"

namespace chaintag {
namespace {

// What adds to a label's score at a position.
struct Cause {
  enum class Kind : uint8_t { kState, kEdgeIn, kEdgeOut, kVector, kStart, kStop, kBias };

  uint32_t position;
  Kind kind;
  uint32_t index;  // Of the feature, or in the vector.
  float advantage;

  auto Identity() const { return std::tuple(position, kind, index); }
};

Reason ReasonOf(const Cause& cause, const CompiledModel& compiled, std::span<const Label> path) {
  const Model& model = compiled.model();
  const auto reason = [&](std::string name, std::string meaning) {
    return Reason{std::move(name), cause.advantage, std::move(meaning)};
  };
  const auto edge = [&](std::string_view side, std::string_view which, Label neighbour) {
    const std::string name = model.weights.edges.Name(cause.index);
    const std::string more = compiled.feature_meanings().Of(FeatureKind::kEdge, name);
    return reason(fmt::format("{} ({} {})", EscapeBytes(name), side, model.info.labels[neighbour]),
                  fmt::format("the {} label is {}{}{}", which, model.info.labels[neighbour],
                              more.empty() ? "" : ", and at the later of the two ", more));
  };
  switch (cause.kind) {
    case Cause::Kind::kState: {
      const std::string name = model.weights.states.Name(cause.index);
      return reason(EscapeBytes(name), compiled.feature_meanings().Of(FeatureKind::kState, name));
    }
    case Cause::Kind::kEdgeIn:
      return edge("after", "previous", path[cause.position - 1]);
    case Cause::Kind::kEdgeOut:
      return edge("before", "next", path[cause.position + 1]);
    case Cause::Kind::kVector:
      return reason(fmt::format("(vector {})", cause.index),
                    fmt::format("number {} of the vector", cause.index));
    case Cause::Kind::kStart:
      return reason("(start)", "the sequence starts here");
    case Cause::Kind::kStop:
      return reason("(stop)", "the sequence ends here");
    case Cause::Kind::kBias:
      break;
  }
  return reason("(bias)", "the bias favours this label");
}

// Sums the causes that occur more than once, and puts each position's strongest first.
void Rank(std::vector<Cause>& causes) {
  std::sort(causes.begin(), causes.end(),
            [](const Cause& a, const Cause& b) { return a.Identity() < b.Identity(); });
  for (size_t i = 1; i < causes.size(); ++i) {
    if (causes[i].Identity() == causes[i - 1].Identity())
      causes[i].advantage += std::exchange(causes[i - 1].advantage, 0);
  }
  std::erase_if(causes, [](const Cause& cause) { return !(cause.advantage > 0); });
  std::stable_sort(causes.begin(), causes.end(), [](const Cause& a, const Cause& b) {
    return std::pair(a.position, b.advantage) < std::pair(b.position, a.advantage);
  });
}

}  // namespace

FeatureNames::FeatureNames(const Weights& weights) {
  for (const FeatureKind kind : {FeatureKind::kState, FeatureKind::kEdge}) {
    const FeatureTable& table = weights.Table(kind);
    auto& index = features_[static_cast<size_t>(kind)];
    index.reserve(table.size());
    for (uint32_t feature = 0; feature < table.size(); ++feature)
      index.emplace(table.NameId(feature), feature);
  }
}

std::optional<uint32_t> FeatureNames::Find(FeatureKind kind, std::string_view prefix,
                                           const TextHash& body) const {
  const auto& index = features_[static_cast<size_t>(kind)];
  const auto found = index.find(NameId(HashText(prefix), body));
  return found == index.end() ? std::nullopt : std::optional(found->second);
}

std::function<bool(std::string_view)> CrfsuiteFeatureTest(
    std::shared_ptr<const CompiledModel> model) {
  if (!model->model().origin.contains(Describe(ForeignFormat::kCrfsuite))) return {};
  return [model = std::move(model)](std::string_view name) {
    return model->feature_names().Find(FeatureKind::kState, "", HashText(name)).has_value();
  };
}

void Explainer::EachOccurrence(const FeatureInput& input, size_t length,
                               absl::FunctionRef<void(const Occurrence&)> visit) {
  const Extractor& extractor = model_.extractor();
  const FeatureNames& names = model_.feature_names();
  InputBatch batch(extractor.margin());
  batch.Add(input, length);
  // Any fault was found in scoring.
  extractor.Extract(batch, extraction_).IgnoreError();
  std::string body;
  for (size_t index = 0; index < extractor.groups().size(); ++index) {
    const Group& group = extractor.groups()[index];
    if (group.role == Group::Role::kTransition) {
      const auto feature = names.Find(group.kind, group.members[0].prefix, kEmptyText);
      for (size_t position = 1; position < length; ++position)
        visit({group.kind, feature, position, 1, false});
    }
    const bool depends_on_input = !group.parts.empty() || group.role == Group::Role::kNamed;
    const std::span<const Key> keys = extraction_.KeysOf(index);
    for (size_t key = 0; key < keys.size(); ++key) {
      extractor.Body(extraction_, index, key, body);
      const TextHash body_hash = HashText(body);
      for (const GroupMember& member : group.members) {
        const size_t position = keys[key].place + member.slot - extractor.margin();
        if (position >= length || (group.kind == FeatureKind::kEdge && position == 0)) continue;
        visit({group.kind, names.Find(group.kind, member.prefix, body_hash), position,
               keys[key].value, depends_on_input});
      }
    }
  }
}

double Explainer::Coverage(const FeatureInput& input, size_t length) {
  double total = 0;
  double known = 0;
  EachOccurrence(input, length, [&](const Occurrence& occurrence) {
    if (!occurrence.depends_on_input || occurrence.value == 0) return;
    ++total;
    known += occurrence.feature ? 1 : 0;
  });
  return total == 0 ? 1 : known / total;
}

void Explainer::Explain(const FeatureInput& input, std::span<const float> bias, Result& result) {
  const Weights& weights = model_.model().weights;
  const size_t labels = model_.info().labels.size();
  const std::vector<Label>& path = result.labels;
  std::vector<Explanation>& explanations = result.explanations;
  std::vector<Cause> causes;
  // With no runner-up, the label's own weight is what favours it.
  const auto add = [&](size_t position, Cause::Kind kind, size_t index, float value,
                       const auto& weight_for) {
    const std::optional<Label> rival = explanations[position].runner_up;
    const float advantage = value * (weight_for(path[position]) - (rival ? weight_for(*rival) : 0));
    if (advantage != 0)
      causes.push_back(
          {static_cast<uint32_t>(position), kind, static_cast<uint32_t>(index), advantage});
  };
  EachOccurrence(input, path.size(), [&](const Occurrence& occurrence) {
    if (!occurrence.feature) return;
    const uint32_t feature = *occurrence.feature;
    const size_t position = occurrence.position;
    if (occurrence.kind == FeatureKind::kState) {
      add(position, Cause::Kind::kState, feature, occurrence.value,
          [&](Label label) { return weights.states.WeightFor(feature, label); });
      return;
    }
    add(position, Cause::Kind::kEdgeIn, feature, occurrence.value, [&](Label label) {
      return weights.edges.WeightFor(feature, path[position - 1] * labels + label);
    });
    add(position - 1, Cause::Kind::kEdgeOut, feature, occurrence.value, [&](Label label) {
      return weights.edges.WeightFor(feature, label * labels + path[position]);
    });
  });
  const auto add_row = [&](size_t position, Cause::Kind kind, size_t index, float value,
                           std::span<const float> row) {
    if (!row.empty()) add(position, kind, index, value, [&](Label label) { return row[label]; });
  };
  add_row(0, Cause::Kind::kStart, 0, 1, weights.start);
  add_row(path.size() - 1, Cause::Kind::kStop, 0, 1, weights.stop);
  std::vector<float> vector(weights.vector_mean.size());
  for (size_t position = 0; position < path.size(); ++position) {
    add_row(position, Cause::Kind::kBias, 0, 1, bias);
    Standardize(weights, input.vectors.subspan(position * vector.size(), vector.size()),
                vector.data());
    for (size_t i = 0; i < vector.size(); ++i)
      add_row(position, Cause::Kind::kVector, i, vector[i],
              weights.vector_matrix.subspan(i * labels, labels));
  }

  Rank(causes);
  for (const Cause& cause : causes) {
    std::vector<Reason>& reasons = explanations[cause.position].reasons;
    if (reasons.size() < kReasonsPerPosition) reasons.push_back(ReasonOf(cause, model_, path));
  }
}

}  // namespace chaintag
