#include "model/dataset/scheme_choice.h"

#include <algorithm>
#include <numeric>

#include "model/core/text.h"

namespace chaintag {
namespace {

struct Breaks {
  size_t sequences = 0;
  std::string first;  // Its place and cause.
};

Breaks FindBreaks(const Examples& examples, const LabelSet& labels) {
  Breaks breaks;
  for (size_t index = 0; index < examples.size(); ++index) {
    const Example& example = examples[index];
    const std::optional<size_t> position = FirstBreak(examples, example, labels);
    if (!position || breaks.sequences++ != 0) continue;
    const auto name = [&](size_t at) {
      const std::span<const Label> own = examples.LabelsAt(example, at);
      return own.size() == 1 ? Quoted(labels[own[0]]) : "a partial label";
    };
    const size_t last = example.length - 1;
    const std::string cause =
        *position == 0     ? name(0) + " starts a sequence"
        : *position > last ? name(last) + " ends a sequence"
                           : fmt::format("{} follows {}", name(*position), name(*position - 1));
    breaks.first =
        fmt::format("{}: {}", examples.LineOf(example, std::min(*position, last)), cause);
  }
  return breaks;
}

bool HasLongSpan(const Examples& examples, const LabelSet& labels) {
  for (size_t index = 0; index < examples.size(); ++index) {
    const Example& example = examples[index];
    for (size_t position = 1; position < example.length; ++position) {
      const std::span<const Label> previous = examples.LabelsAt(example, position - 1);
      const std::span<const Label> here = examples.LabelsAt(example, position);
      if (previous.size() == 1 && here.size() == 1 && labels.Continues(previous[0], here[0]))
        return true;
    }
  }
  return false;
}

// The error for the first label that does not fit the scheme, with its line.
absl::Status FindMisfit(const Examples& examples, Scheme scheme) {
  std::vector<std::string> seen;
  std::vector<bool> is_seen(examples.label_names().size());
  for (size_t index = 0; index < examples.size(); ++index) {
    for (size_t position = 0; position < examples[index].length; ++position) {
      for (const Label label : examples.LabelsAt(examples[index], position)) {
        if (is_seen[label]) continue;
        is_seen[label] = true;
        // Labels must also agree on how marks are spelled.
        seen.push_back(examples.label_names()[label]);
        const absl::Status fits = LabelSet::Create(seen, scheme).status();
        if (!fits.ok()) return At(examples.LineOf(examples[index], position), fits);
      }
    }
  }
  return absl::OkStatus();
}

std::string_view WhyNoScheme(const LabelSet& labels) {
  if (labels.scheme() != Scheme::kNone) return "no span is longer than one position";
  if (std::ranges::all_of(labels.names(), [](const std::string& name) {
        return ParseNumber<int>(name).has_value();
      }))
    return "the labels are numbers. For spans, give their names with --label-names";
  return "the labels fit no scheme of spans. With --scheme runs, a run of one label is a span";
}

// A header row or a slip of the hand would otherwise cost the spans without a word.
void WarnOfStrayLabel(const Examples& examples, const Log& log) {
  const std::vector<std::string>& names = examples.label_names();
  std::vector<std::string> fitting;
  for (const std::string& name : names) {
    if (LabelSet::SchemeFitting({&name, 1}) == Scheme::kNone) continue;
    fitting.push_back(name);
    if (LabelSet::SchemeFitting(fitting) == Scheme::kNone) fitting.pop_back();
  }
  const Scheme scheme = LabelSet::SchemeFitting(fitting);
  if (scheme == Scheme::kNone || fitting.size() < 3 * (names.size() - fitting.size())) return;
  log.Warn(
      "{}, as most labels do, so the model will have no spans. Is it a header or a slip? For an "
      "unknown label, see --unknown-label",
      MessageOf(FindMisfit(examples, scheme)));
}

absl::Status UseRequested(const Examples& examples, Scheme scheme, ModelInfo& info) {
  absl::StatusOr<LabelSet> labels = LabelSet::Create(examples.label_names(), scheme);
  if (!labels.ok()) CHAINTAG_TRY(FindMisfit(examples, scheme));
  CHAINTAG_ASSIGN(info.labels, std::move(labels));
  if (!info.labels.CanEnforce()) return absl::OkStatus();
  const Breaks breaks = FindBreaks(examples, info.labels);
  if (breaks.sequences != 0)
    return Invalid("{}, which the {} scheme forbids. Mend it, or use --scheme auto", breaks.first,
                   NameOf(scheme));
  info.scheme_enforced = true;
  return absl::OkStatus();
}

}  // namespace

std::optional<size_t> FirstBreak(const Examples& examples, const Example& example,
                                 const LabelSet& labels) {
  std::vector<Label> every(labels.size());
  std::iota(every.begin(), every.end(), 0);
  std::vector<Label> reached{LabelSet::kBoundary};
  std::vector<Label> next;
  const auto can_reach = [&](Label label) {
    return std::any_of(reached.begin(), reached.end(),
                       [&](Label previous) { return labels.Allows(previous, label); });
  };
  for (size_t position = 0; position < example.length; ++position) {
    std::span<const Label> own = examples.LabelsAt(example, position);
    if (own.empty() || own.back() >= labels.size()) own = every;
    next.clear();
    std::copy_if(own.begin(), own.end(), std::back_inserter(next), can_reach);
    if (next.empty()) return position;
    reached.swap(next);
  }
  if (!can_reach(LabelSet::kBoundary)) return example.length;
  return std::nullopt;
}

absl::Status ChooseScheme(const Examples& examples, std::optional<Scheme> requested,
                          const ModelInfo* earlier, const Log& log, ModelInfo& info) {
  if (requested) return UseRequested(examples, *requested, info);
  const std::vector<std::string>& names = examples.label_names();
  if (earlier != nullptr && earlier->labels.scheme() != Scheme::kNone) {
    if (absl::StatusOr<LabelSet> kept = LabelSet::Create(names, earlier->labels.scheme());
        kept.ok()) {
      info.labels = *std::move(kept);
      const Breaks breaks = FindBreaks(examples, info.labels);
      info.scheme_enforced = earlier->scheme_enforced && breaks.sequences == 0;
      log.Info("scheme: {}, as the earlier model's, and {}enforced{}", NameOf(info.labels.scheme()),
               info.scheme_enforced ? "" : "not ",
               breaks.sequences == 0 ? "" : "; it is first broken at " + breaks.first);
      return absl::OkStatus();
    }
  }
  CHAINTAG_ASSIGN(info.labels, LabelSet::Create(names, LabelSet::SchemeFitting(names)));
  if (info.labels.scheme() == Scheme::kNone || !HasLongSpan(examples, info.labels)) {
    log.Info("scheme: none, since {}", WhyNoScheme(info.labels));
    if (info.labels.scheme() == Scheme::kNone) WarnOfStrayLabel(examples, log);
    return UseRequested(examples, Scheme::kNone, info);
  }
  Breaks breaks = FindBreaks(examples, info.labels);
  if (info.labels.scheme() == Scheme::kBio && breaks.sequences != 0) {
    CHAINTAG_ASSIGN(LabelSet iob1, LabelSet::Create(names, Scheme::kIob1));
    if (Breaks other = FindBreaks(examples, iob1); other.sequences < breaks.sequences) {
      breaks = std::move(other);
      info.labels = std::move(iob1);
    }
  }
  info.scheme_enforced = breaks.sequences == 0;
  if (info.scheme_enforced) {
    log.Info("scheme: {}; the data never breaks it, so ill-formed labellings are ruled out",
             NameOf(info.labels.scheme()));
  } else {
    log.Info(
        "scheme: {}, read by conlleval's rules but not enforced, since it is broken in {}, first "
        "at {}",
        NameOf(info.labels.scheme()), Counted(breaks.sequences, "sequence"), breaks.first);
  }
  return absl::OkStatus();
}

}  // namespace chaintag
