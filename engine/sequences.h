// Reads Python's values. What cannot be read raises TypeError or ValueError.
#pragma once

#include "engine/python.h"
#include "model/core/options.h"
#include "model/core/sequence.h"

namespace chaintag::engine {

// Strings are copied, since their objects may change once the GIL is let go.
class SequenceReader {
 public:
  // From a chaintag.Input, to a sequence that is empty.
  void Read(nb::handle input, Sequence& sequence);
  // A label, a list of them or None for each position; or for raw text, its spans.
  static void ReadTrainingLabels(nb::handle labels, Sequence& sequence);
  // By python-crfsuite's rules.
  void ReadFeatures(nb::handle positions, Sequence& sequence);

 private:
  void AddFeatures(nb::handle features, size_t depth, Sequence& sequence);
  void AddFeature(std::string_view last_part, double value, Sequence& sequence);

  const nb::str text_{"text"};
  const nb::str tokens_{"tokens"};
  const nb::str columns_{"columns"};
  const nb::str features_{"features"};
  const nb::str vectors_{"vectors"};
  const nb::str scores_{"scores"};
  const nb::str labels_{"labels"};
  const nb::str allowed_{"allowed"};
  const nb::object mapping_ = nb::module_::import_("collections.abc").attr("Mapping");
  std::string name_;
};

// From a chaintag.Options.
Options ReadOptions(nb::handle options);

}  // namespace chaintag::engine
