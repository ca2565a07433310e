#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "model/core/model_info.h"
#include "model/core/text.h"
#include "model/corpus/data_options.h"
#include "model/corpus/record.h"

namespace chaintag {

// What a file is read for.
struct Purpose {
  const ModelInfo* model = nullptr;  // Null in training.
  bool needs_labels = true;
  const InputSpec* earlier_input = nullptr;  // Of training's earlier files, or its earlier model.
  size_t memory = SIZE_MAX;  // A sequence that could not be parsed in this many bytes is refused.

  // With a template, the columns that it reads.
  std::optional<size_t> template_columns = {};
  bool is_for_wapiti = false;  // Which lets rows differ in width.
  // For a model from CRFsuite: whether it has a feature of this name.
  std::function<bool(std::string_view)> has_feature = {};
  Log log = {};
  // Of the results that will be written.
  bool with_confidence = false;
  bool with_lines = false;
  bool echoes_rows = false;  // As JSON, they hold the other cells of a row of CSV.

  // The input that the file must give, if that is known already.
  const InputSpec* KnownInput() const { return model != nullptr ? &model->input : earlier_input; }
  std::string UsualLabelColumn() const {
    return KnownInput() != nullptr ? KnownInput()->label_column : "";
  }
};

// Whole lines of text, followed in memory by kSlack more bytes that may be read.
struct Cursor {
  std::string_view rest;
  size_t line;
  std::span<Record> fed = {};  // In place of the text, from a syntax that is fed.

  bool AtEnd() const { return rest.empty() && fed.empty(); }
};

// How one file is parsed and how results are written back in its form. Once it has settled,
// threads may share it.
class Syntax {
 public:
  // What ends a sequence. With kParser only a parser that has read all before it can tell, so the
  // syntax is fed the text in order.
  enum class Framing { kLine, kBlankLine, kParser };

  virtual ~Syntax() = default;

  virtual Framing framing() const { return Framing::kLine; }
  // Whether Write can give results, and with their confidence. Otherwise they are JSON.
  virtual bool HoldsLabels() const { return true; }
  virtual bool HoldsConfidence() const { return false; }
  // Whether Write takes a result's spans.
  virtual bool WritesSpans() const { return false; }
  // How the file is read, for the log. Empty if the format says it all.
  virtual std::string Describe() const { return ""; }
  // Notes what a model needs to read other files like this one.
  virtual void Remember(InputSpec& input) const { input.tab_separated = true; }

  // Decides from a file's first sequences what holds for all of it. It is shown one part after
  // another until it returns true, and is told if there are to be no more. An error is on the line
  // where it leaves the cursor, here and in Parse.
  virtual absl::StatusOr<bool> Settle(Cursor& /*sample*/, bool /*is_last*/) { return true; }
  // Takes the next record off the front of the text.
  virtual absl::Status Parse(Cursor& /*cursor*/, Record& /*record*/) const {
    return absl::UnimplementedError("it is fed");
  }
  // Adds the records that more text completes. Their strings are their own or its.
  virtual absl::Status Feed(Cursor& /*text*/, bool /*is_last*/, std::vector<Record>& /*records*/) {
    return absl::UnimplementedError("it parses");
  }
  // Appends the record with its labels, and its confidence if the result has that.
  virtual void Write(const Record& /*record*/, const Result& /*result*/, const ModelInfo& /*model*/,
                     std::string& /*out*/) const {}
};

// What a syntax is made from. It keeps a pointer to the purpose's model.
struct DataSource {
  const std::string& path;
  std::string_view start;  // The file's first lines.
  const DataOptions& options;
  const Purpose& purpose;
};
using MadeSyntax = absl::StatusOr<std::unique_ptr<Syntax>>;

MadeSyntax MakeColumnSyntax(const DataSource& source);
MadeSyntax MakeConlluSyntax(const DataSource& source);
MadeSyntax MakeIob2Syntax(const DataSource& source);
MadeSyntax MakeCrfsuiteSyntax(const DataSource& source);
MadeSyntax MakeJsonSyntax(const DataSource& source);
MadeSyntax MakeSegmentedSyntax(const DataSource& source);
MadeSyntax MakeTextSyntax(const DataSource& source);
MadeSyntax MakeCsvSyntax(const DataSource& source);
MadeSyntax MakeTaggedSyntax(const DataSource& source);
MadeSyntax MakeXmlSyntax(const DataSource& source);
// Its path is that of the text.
MadeSyntax MakeBratSyntax(const DataSource& source);

// A probability as it is shown in a column, to six decimals.
inline constexpr size_t kConfidenceSize = 8;
std::array<char, kConfidenceSize> ConfidenceText(float probability);

}  // namespace chaintag
