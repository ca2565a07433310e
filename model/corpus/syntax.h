#pragma once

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
  const InputSpec* earlier_input = nullptr;  // Of the model that training starts from.
  size_t memory = SIZE_MAX;  // A sequence that could not be parsed in this many bytes is refused.

  std::string UsualLabelColumn() const {
    return model != nullptr           ? model->input.label_column
           : earlier_input != nullptr ? earlier_input->label_column
                                      : "";
  }
};

// Whole lines of text, followed in memory by kSlack more bytes that may be read.
struct Cursor {
  std::string_view rest;
  size_t line;
};

// How one file is parsed and how results are written back in its form. Once it has settled,
// threads may share it.
class Syntax {
 public:
  virtual ~Syntax() = default;

  // Otherwise a blank line ends a sequence.
  virtual bool HasSequencePerLine() const { return true; }
  virtual bool IsTabSeparated() const { return false; }
  virtual bool HoldsConfidence() const { return false; }

  // Decides from a file's first sequences what holds for all of it. Returns false if there were
  // none in this text. An error is on the line where it leaves the cursor, here and in Parse.
  virtual absl::StatusOr<bool> Settle(Cursor& /*sample*/) { return true; }
  // Takes the next record off the front of the text.
  virtual absl::Status Parse(Cursor& cursor, Record& record) const = 0;
  // Appends the record with its labels, and its confidence if the result has that.
  virtual void Write(const Record& record, const Result& result, const ModelInfo& model,
                     std::string& out) const = 0;
};

// Each keeps a pointer to the purpose's model.
absl::StatusOr<std::unique_ptr<Syntax>> MakeColumnSyntax(const DataOptions& options,
                                                         Purpose purpose);
absl::StatusOr<std::unique_ptr<Syntax>> MakeConlluSyntax(const DataOptions& options,
                                                         Purpose purpose);
absl::StatusOr<std::unique_ptr<Syntax>> MakeIob2Syntax(const DataOptions& options, Purpose purpose);
absl::StatusOr<std::unique_ptr<Syntax>> MakeCrfsuiteSyntax(const DataOptions& options,
                                                           Purpose purpose);
absl::StatusOr<std::unique_ptr<Syntax>> MakeJsonlSyntax(const DataOptions& options,
                                                        Purpose purpose);
absl::StatusOr<std::unique_ptr<Syntax>> MakeSegmentedSyntax(const DataOptions& options,
                                                            Purpose purpose);
absl::StatusOr<std::unique_ptr<Syntax>> MakeTextSyntax(const DataOptions& options, Purpose purpose);

// A probability as it is shown in a column, to six decimals.
inline constexpr size_t kConfidenceSize = 8;
std::array<char, kConfidenceSize> ConfidenceText(float probability);

}  // namespace chaintag
