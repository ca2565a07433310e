#include "engine/results.h"

#include <ranges>

namespace chaintag::engine {
namespace {

template <class Items, class Convert>
nb::object ListOf(const Items& items, const Convert& convert) {
  nb::object list = Checked(PyList_New(std::ssize(items)));
  for (const auto& [index, item] : std::views::enumerate(items))
    PyList_SET_ITEM(list.ptr(), index, nb::object(convert(item)).release().ptr());
  return list;
}

nb::object PairOf(const auto& range) {
  nb::object pair = nb::make_tuple(range.start, range.end);
  // Numbers can be in no cycle, and the collector would look at each of a great many.
  PyObject_GC_UnTrack(pair.ptr());
  return pair;
}

constexpr auto kPair = [](const auto& range) { return PairOf(range); };

auto Positions(size_t count) { return std::views::iota(size_t{0}, count); }

}  // namespace

ResultMaker::Blank::Blank(nb::handle type, nb::handle defaults)
    : instance(Checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0))),
      fields_(Checked(PyDict_Copy(defaults.ptr()))) {
  if (PyObject_GenericSetDict(instance.ptr(), fields_.ptr(), nullptr) != 0)
    throw nb::python_error();
}

void ResultMaker::Blank::Set(const nb::str& field, nb::handle value) const {
  if (PyDict_SetItem(fields_.ptr(), field.ptr(), value.ptr()) != 0) throw nb::python_error();
}

ResultMaker::ResultMaker(const ModelInfo& model) : model_(model) {
  for (Label label = 0; label < model.labels.size(); ++label) {
    names_.push_back(StrOf(model.labels[label]));
    types_.push_back(StrOf(model.labels.TypeOf(label)));
  }
}

nb::object ResultMaker::Labels(std::span<const Label> labels) const {
  return ListOf(labels, [this](Label label) { return names_[label]; });
}

nb::object ResultMaker::Failure(nb::handle message, nb::handle input) const {
  return result_type_(nb::list(), input.attr(fields_.id), message);
}

nb::object ResultMaker::MakeSpan(const Span& span, bool is_sentence, const Result& result,
                                 const Sequence& sequence) {
  const Blank made(is_sentence ? sentence_type_ : span_type_, no_defaults_);
  if (!is_sentence) made.Set(fields_.type, types_[result.labels[span.start]]);
  made.Set(fields_.start, nb::int_(span.start));
  made.Set(fields_.end, nb::int_(span.end));
  made.Set(fields_.text, StrOf(SpanText(model_, sequence, result, span, scratch_)));
  if (!is_sentence)
    made.Set(fields_.confidence,
             result.confidence.empty() ? nb::object(nb::none()) : nb::float_(span.confidence));
  made.Set(fields_.offsets, sequence.text ? PairOf(RangeOf(span, result)) : nb::none());
  const std::vector<Utf16Range>& units = result.utf16_offsets;
  made.Set(fields_.utf16_offsets,
           units.empty() ? nb::object(nb::none())
                         : PairOf(Utf16Range{units[span.start].start, units[span.end - 1].end}));
  return made.instance;
}

void ResultMaker::AddTokens(const Result& result, std::string_view text, const Options& options,
                            const Blank& made) const {
  made.Set(fields_.tokens, ListOf(Positions(result.tokens.size()), [&](size_t position) {
             return StrOf(result.WordAt(text, position));
           }));
  made.Set(fields_.offsets, ListOf(result.tokens, kPair));
  if (options.utf16_offsets) made.Set(fields_.utf16_offsets, ListOf(result.utf16_offsets, kPair));
}

void ResultMaker::AddDistributions(const Result& result, const Options& options,
                                   const Blank& made) const {
  const auto dictionaries = [](const auto& lists, const auto& key_of) {
    return ListOf(Positions(lists.size()), [&](size_t position) {
      nb::dict probabilities;
      for (const auto& item : lists[position]) probabilities[key_of(item)] = item.probability;
      return probabilities;
    });
  };
  if (options.marginals) {
    made.Set(nb::str("marginals"), dictionaries(result.marginals, [this](LabelProbability item) {
               return NameOf(item.label);
             }));
  }
  if (options.edge_marginals) {
    made.Set(nb::str("edge_marginals"),
             dictionaries(result.edge_marginals, [this](EdgeProbability item) {
               return nb::make_tuple(names_[item.from], names_[item.to]);
             }));
  }
  if (options.nbest != 0) {
    made.Set(nb::str("nbest"), ListOf(result.nbest, [this](const RankedPath& path) {
               return path_type_(Labels(path.labels), path.log_probability);
             }));
  }
  if (options.explain) {
    made.Set(nb::str("explain"), ListOf(result.explanations, [this](const Explanation& why) {
               return explanation_type_(
                   why.runner_up ? names_[*why.runner_up] : nb::none(),
                   ListOf(why.reasons,
                          [](const Reason& reason) {
                            return nb::make_tuple(StrOf(reason.feature), reason.weight);
                          }),
                   ListOf(why.reasons, [](const Reason& reason) { return StrOf(reason.meaning); }));
             }));
  }
}

nb::object ResultMaker::Make(const Result& result, const Sequence& sequence, nb::handle input,
                             const Options& options) {
  if (!result.status.ok()) return Failure(StrOf(MessageOf(result.status)), input);
  const Blank made(result_type_, result_defaults_);
  const auto spans = [&](const std::vector<Span>& list, bool are_sentences) {
    return ListOf(
        list, [&](const Span& span) { return MakeSpan(span, are_sentences, result, sequence); });
  };
  made.Set(fields_.labels, Labels(result.labels));
  made.Set(fields_.id, input.attr(fields_.id));
  made.Set(fields_.spans, spans(result.spans, false));
  made.Set(fields_.multiword_tokens, ListOf(result.multiword_tokens, kPair));
  made.instance.attr(fields_.source) = input.attr(sequence.text ? fields_.text : fields_.tokens);
  if (sequence.text) AddTokens(result, *sequence.text, options, made);
  if (options.sentences) made.Set(nb::str("sentences"), spans(result.sentences, true));
  if (options.confidence)
    made.Set(fields_.confidence,
             ListOf(result.confidence, [](float each) { return nb::float_(each); }));
  for (const auto& [name, value] :
       {std::pair{"log_probability", result.log_probability},
        {"log_partition", result.log_partition},
        {"constraint_log_probability", result.constraint_log_probability},
        {"score", result.score},
        {"coverage", result.coverage}}) {
    if (value) made.Set(nb::str(name), nb::float_(*value));
  }
  AddDistributions(result, options, made);
  return made.instance;
}

}  // namespace chaintag::engine
