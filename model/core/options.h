#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "model/core/names.h"
#include "model/core/phrases.h"

namespace chaintag {

enum class Decoding {
  kViterbi,    // The likeliest path.
  kPosterior,  // The likeliest label at each position, within an enforced scheme.
};

template <>
struct EnumNames<Decoding> {
  static constexpr std::array kNames{"viterbi", "posterior"};
};

// Which of a position's probabilities to report. By default, all of them.
struct Selection {
  float threshold = 0;  // Leaves out those below it.
  uint32_t top_k = 0;   // If not 0, keeps only the largest.
};

// Amounts added to the named labels' scores at every position.
using LabelBias = std::vector<std::pair<std::string, float>>;

// What to compute for a sequence, beside its labels.
struct Options {
  Decoding decoding = Decoding::kViterbi;
  bool spans = true;
  bool code_points = true;  // Without it, tokens are located in bytes alone.
  bool utf16_offsets = false;
  bool sentences = false;  // Splits raw text into sentences, and tags each by itself.
  bool confidence = false;
  bool marginals = false;
  bool edge_marginals = false;
  bool score = false;
  bool explain = false;
  bool coverage = false;
  uint32_t nbest = 0;
  Selection marginal_selection = {};
  Selection edge_selection = {};
  LabelBias bias = {};   // On top of the model's own.
  Phrases phrases = {};  // The same.
  bool stored_phrases = true;
};

// The options of a request. Calls visit(name, member, help) on each, with the name that it has in
// JSON and in the proto. One that has help is also a flag with no value.
template <class MaybeConstOptions, class Visit>
void EachOption(MaybeConstOptions& options, const Visit& visit) {
  visit("confidence", options.confidence,
        "The probability of each label, each span and the whole path");
  visit("marginals", options.marginals, "The probability of every label at each position");
  visit("edge_marginals", options.edge_marginals,
        "The probability of every pair of adjacent labels");
  visit("score", options.score, "The log probability of the input's own labels");
  visit("explain", options.explain, "The features that most favour each label over its runner-up");
  visit("coverage", options.coverage, "The share of the features that the model knows");
  visit("utf16_offsets", options.utf16_offsets,
        "Offsets in UTF-16 units too, as Java and JavaScript count");
  visit("sentences", options.sentences, "Split each text into sentences, and tag each");
  visit("spans", options.spans, "");
  visit("nbest", options.nbest, "");
  visit("decoding", options.decoding, "");
  visit("marginal_threshold", options.marginal_selection.threshold, "");
  visit("marginal_top_k", options.marginal_selection.top_k, "");
  visit("edge_threshold", options.edge_selection.threshold, "");
  visit("edge_top_k", options.edge_selection.top_k, "");
  visit("bias", options.bias, "");
  visit("phrases", options.phrases, "");
  visit("stored_phrases", options.stored_phrases, "");
}

}  // namespace chaintag
