#include "engine/sequences.h"

#include <nanobind/ndarray.h>

#include "model/core/text.h"

namespace chaintag::engine {
namespace {

bool IsText(nb::handle value) { return PyUnicode_Check(value.ptr()) || PyBytes_Check(value.ptr()); }

[[noreturn]] void Expected(std::string_view what, nb::handle found) {
  throw nb::type_error(
      fmt::format("expected {}, but found {}", what, Quoted(nb::repr(found).c_str())).c_str());
}

// It lasts as long as the object.
std::string_view TextOf(nb::handle value) {
  if (PyUnicode_Check(value.ptr())) [[likely]] {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
    if (text == nullptr) throw nb::python_error();
    return {text, static_cast<size_t>(size)};
  }
  if (!PyBytes_Check(value.ptr())) Expected("a string", value);
  const std::string_view bytes(PyBytes_AS_STRING(value.ptr()), PyBytes_GET_SIZE(value.ptr()));
  if (!IsUtf8(bytes)) throw nb::value_error(fmt::format("{} is not UTF-8", Quoted(bytes)).c_str());
  return bytes;
}

double NumberOf(nb::handle value) {
  if (value.is(Py_True) || value.is(Py_False)) return value.is(Py_True) ? 1 : 0;
  const double number = PyFloat_AsDouble(value.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) {
    // What is too large for a float is refused later, with the rest that is too large.
    if (PyErr_ExceptionMatches(PyExc_OverflowError) == 0) throw nb::python_error();
    PyErr_Clear();
    return INFINITY;
  }
  return number;
}

template <class Visit>
void Each(nb::handle items, const Visit& visit) {
  if (IsText(items)) Expected("a list", items);
  for (const nb::handle item : nb::iter(items)) visit(item);
}

void AddStrings(nb::handle items, Arena& storage, std::vector<std::string_view>& strings) {
  Each(items, [&](nb::handle item) { strings.push_back(storage.Keep(TextOf(item))); });
}

// Of `allowed`, or of partial labels.
void AddLabelSet(nb::handle entry, Arena& storage, Ragged<std::string_view>& sets) {
  if (IsText(entry)) return sets.AddListOf(storage.Keep(TextOf(entry)));
  if (!entry.is_none()) {
    if (!nb::isinstance<nb::iterable>(entry)) Expected("a label, which is a string", entry);
    AddStrings(entry, storage, sets.items);
    if (sets.items.size() == sets.Begin(sets.size()))
      throw nb::value_error("an empty list allows no label; None allows any");
  }
  sets.EndList();
}

// Straight from the array's own memory, whatever its order.
template <class Number>
bool ReadArray(nb::handle rows, std::vector<float>& numbers, size_t& width) {
  nb::ndarray<const Number, nb::ndim<2>, nb::device::cpu> array;
  if (!nb::try_cast(rows, array, false)) return false;
  width = array.shape(1);
  numbers.reserve(array.size());
  for (size_t position = 0; position < array.shape(0); ++position) {
    for (size_t i = 0; i < width; ++i) numbers.push_back(static_cast<float>(array(position, i)));
  }
  return true;
}

void ReadRows(nb::handle rows, std::vector<float>& numbers, size_t& width) {
  if (ReadArray<float>(rows, numbers, width) || ReadArray<double>(rows, numbers, width)) return;
  size_t position = 0;
  Each(rows, [&](nb::handle row) {
    const size_t before = numbers.size();
    Each(row, [&](nb::handle number) { numbers.push_back(static_cast<float>(NumberOf(number))); });
    const size_t size = numbers.size() - before;
    if (position == 0) width = size;
    if (size != width || size == 0) {
      throw nb::value_error(fmt::format("the vector at position {} has {} numbers, but the first "
                                        "has {}, and none may be empty",
                                        position, size, width)
                                .c_str());
    }
    ++position;
  });
}

bool IsSpan(nb::handle entry) {
  return (PyTuple_Check(entry.ptr()) || PyList_Check(entry.ptr())) && nb::len(entry) == 3 &&
         !IsText(entry[0]);
}

WrittenSpan ReadSpan(nb::handle entry, Arena& storage) {
  WrittenSpan span{};
  if (!IsSpan(entry) || !nb::try_cast(entry[0], span.start) || !nb::try_cast(entry[1], span.end))
    Expected("a span such as (0, 3, 'PER')", entry);
  const nb::object type = entry[2];
  span.type = storage.Keep(TrimSpace(TextOf(type)));
  return span;
}

// A tuple of chaintag.Phrase, which a long job gives again with each batch.
Phrases ReadPhrases(nb::handle tuple) {
  if (nb::len(tuple) == 0) return {};
  if (!nb::hasattr(tuple, "compiled")) {
    std::vector<Phrase> read;
    Each(tuple, [&](nb::handle item) {
      const nb::object weight = item[2];
      read.push_back({std::string(TextOf(item[0])), std::string(TextOf(item[1])),
                      weight.is_none() ? std::nullopt : std::optional<float>(NumberOf(weight))});
    });
    const absl::StatusOr<Phrases> phrases = Phrases::Create(std::move(read));
    Raise(phrases.status());
    tuple.attr("compiled") = nb::capsule(
        new Phrases(*phrases), [](void* own) noexcept { delete static_cast<Phrases*>(own); });
  }
  return *static_cast<const Phrases*>(nb::cast<nb::capsule>(tuple.attr("compiled")).data());
}

}  // namespace

void SequenceReader::Read(nb::handle input, Sequence& sequence) {
  Arena& storage = sequence.storage;
  bool has_input = false;
  const auto read = [&](const nb::str& part, const auto& reader) {
    const nb::object value = nb::getattr(input, part);
    if (!value.is_none()) reader(value);
    return !value.is_none();
  };
  sequence.columns.resize(1);
  has_input |= read(text_, [&](nb::handle text) { sequence.text = storage.Keep(TextOf(text)); });
  has_input |=
      read(tokens_, [&](nb::handle tokens) { AddStrings(tokens, storage, sequence.columns[0]); });
  has_input |= read(features_, [&](nb::handle positions) { ReadFeatures(positions, sequence); });
  has_input |= read(vectors_, [&](nb::handle vectors) {
    ReadRows(vectors, sequence.vectors, sequence.dimension);
  });
  has_input |= read(
      scores_, [&](nb::handle scores) { ReadRows(scores, sequence.scores, sequence.score_width); });
  if (!has_input) throw nb::value_error("a sequence needs text, tokens, features or vectors");
  read(columns_, [&](nb::handle columns) {
    Each(columns,
         [&](nb::handle column) { AddStrings(column, storage, sequence.columns.emplace_back()); });
  });
  read(labels_, [&](nb::handle labels) { ReadTrainingLabels(labels, sequence); });
  read(allowed_, [&](nb::handle allowed) {
    Each(allowed, [&](nb::handle entry) { AddLabelSet(entry, storage, sequence.allowed); });
  });
}

void SequenceReader::ReadTrainingLabels(nb::handle labels, Sequence& sequence) {
  sequence.labels.Clear();
  std::vector<WrittenSpan> spans;
  Each(labels, [&](nb::handle entry) {
    if (sequence.text && sequence.labels.empty() && (!spans.empty() || IsSpan(entry))) {
      spans.push_back(ReadSpan(entry, sequence.storage));
    } else {
      AddLabelSet(entry, sequence.storage, sequence.labels);
    }
  });
  sequence.spans.reset();
  if (sequence.text && sequence.labels.empty()) sequence.spans = std::move(spans);
}

void SequenceReader::ReadFeatures(nb::handle positions, Sequence& sequence) {
  // Only `items` gives the positions of python-crfsuite's ItemSequence.
  const bool is_item_sequence =
      !nb::isinstance<nb::iterable>(positions) && nb::hasattr(positions, "items");
  Each(is_item_sequence ? positions.attr("items")() : nb::borrow(positions),
       [&](nb::handle features) {
         name_.clear();
         AddFeatures(features, 0, sequence);
         sequence.features.EndList();
       });
}

void SequenceReader::AddFeature(std::string_view last_part, double value, Sequence& sequence) {
  const size_t size = name_.size();
  const std::string_view name = size == 0 ? last_part : name_ += last_part;
  sequence.features.items.push_back({sequence.storage.Keep(name), static_cast<float>(value)});
  name_.resize(size);
}

// A string, a list or a dictionary goes on from its key and a colon.
void SequenceReader::AddFeatures(nb::handle features, size_t depth, Sequence& sequence) {
  constexpr size_t kDeepest = 64;
  if (IsText(features)) return AddFeature(TextOf(features), 1, sequence);
  if (depth == kDeepest)
    throw nb::value_error(fmt::format("features are nested over {} deep", kDeepest).c_str());
  const bool is_dict = PyDict_Check(features.ptr());
  if (!is_dict && (PyList_Check(features.ptr()) || !nb::isinstance(features, mapping_)))
    return Each(features, [&](nb::handle name) { AddFeature(TextOf(name), 1, sequence); });
  const nb::dict dict = is_dict ? nb::borrow<nb::dict>(features)
                                : nb::borrow<nb::dict>(nb::handle(&PyDict_Type)(features));
  for (const auto [key, value] : dict) {
    // A number's own method could empty the dictionary.
    const nb::object held = nb::borrow(value);
    const nb::object name = IsText(key) ? nb::borrow(key) : nb::str(key);
    const bool is_nested = IsText(value) || !(value.is_none() || PyBool_Check(value.ptr()) ||
                                              PyNumber_Check(value.ptr()) != 0);
    if (!is_nested) {
      AddFeature(TextOf(name), NumberOf(value), sequence);
      continue;
    }
    const size_t size = name_.size();
    (name_ += TextOf(name)) += ':';
    AddFeatures(value, depth + 1, sequence);
    name_.resize(size);
  }
}

Options ReadOptions(nb::handle options) {
  Options read;
  EachOption(read, [&]<class T>(const char* name, T& option, const char* /*help*/) {
    const nb::object value = options.attr(name);
    if constexpr (std::is_same_v<T, bool>) {
      option = static_cast<bool>(nb::bool_(value));
    } else if constexpr (std::is_same_v<T, Decoding>) {
      const std::optional<Decoding> decoding = FromName<Decoding>(TextOf(value));
      if (!decoding) throw nb::value_error("decoding must be viterbi or posterior");
      option = *decoding;
    } else if constexpr (std::is_same_v<T, LabelBias>) {
      Each(value,
           [&](nb::handle label) { option.emplace_back(TextOf(label), NumberOf(value[label])); });
    } else if constexpr (std::is_same_v<T, Phrases>) {
      option = ReadPhrases(value);
    } else if (!nb::try_cast(value, option)) {
      Expected(fmt::format("a number of 0 or more for {}", name), value);
    }
  });
  return read;
}

}  // namespace chaintag::engine
