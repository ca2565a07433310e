#pragma once

#include "engine/python.h"
#include "model/core/model_info.h"
#include "model/core/options.h"

namespace chaintag::engine {

// Makes the objects of chaintag._types from one model's results. `model` must outlive it.
class ResultMaker {
 public:
  explicit ResultMaker(const ModelInfo& model);

  // `input` is the chaintag.Input that the sequence was read from.
  nb::object Make(const Result& result, const Sequence& sequence, nb::handle input,
                  const Options& options);
  nb::object Failure(nb::handle message, nb::handle input) const;
  nb::object Labels(std::span<const Label> labels) const;
  bool IsResult(nb::handle value) const { return value.type().is(result_type_); }
  nb::handle NameOf(Label label) const { return names_[label]; }

 private:
  // An instance of a dataclass, without the time that its constructor takes.
  class Blank {
   public:
    Blank(nb::handle type, nb::handle defaults);
    void Set(const nb::str& field, nb::handle value) const;
    nb::object instance;

   private:
    nb::object fields_;
  };

  nb::object MakeSpan(const Span& span, bool is_sentence, const Result& result,
                      const Sequence& sequence);
  void AddTokens(const Result& result, std::string_view text, const Options& options,
                 const Blank& made) const;
  void AddDistributions(const Result& result, const Options& options, const Blank& made) const;

  const ModelInfo& model_;
  const nb::object result_type_ = TypeNamed("Result");
  const nb::object span_type_ = TypeNamed("Span");
  const nb::object sentence_type_ = TypeNamed("Sentence");
  const nb::object path_type_ = TypeNamed("Path");
  const nb::object explanation_type_ = TypeNamed("Explanation");
  const nb::object result_defaults_ = result_type_(nb::none()).attr("__dict__");
  const nb::dict no_defaults_;
  struct Fields {
    nb::str labels{"labels"}, id{"id"}, spans{"spans"}, tokens{"tokens"}, offsets{"offsets"};
    nb::str multiword_tokens{"multiword_tokens"}, utf16_offsets{"utf16_offsets"};
    nb::str type{"type"}, start{"start"}, end{"end"}, text{"text"}, confidence{"confidence"};
    nb::str source{"_source"};
  } fields_;
  std::vector<nb::object> names_;  // For each label, as is the next.
  std::vector<nb::object> types_;
  std::string scratch_;
};

}  // namespace chaintag::engine
