// What the commands need to run from Python.
#pragma once

#include <CLI/CLI.hpp>

#include "engine/python.h"
#include "model/core/sequence.h"

namespace chaintag::engine {

// Raises what is wrong with the flags.
void Parse(CLI::App& app, std::vector<std::string> flags);

// Each example is an Input, its labels or None, and its weight. An error begins with `name`.
std::vector<Sequence> ReadExamples(nb::handle examples, std::string_view name);

// Calls Python from a job that has let the GIL go. What Python raises ends the job.
class Callbacks {
 public:
  template <class Call>
  void Make(const Call& call) {
    const nb::gil_scoped_acquire gil;
    try {
      if (!raised_) call();
    } catch (const nb::python_error&) {
      raised_ = std::current_exception();
    }
  }

  Log LogTo(nb::handle log) {
    return {[this, log](Log::Level level, std::string_view message) {
      Make([&] { log(level == Log::Level::kWarning, StrOf(message)); });
    }};
  }

  bool IsInterrupted() {
    Make([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
    return raised_ != nullptr;
  }

  void Rethrow() const {
    if (raised_) std::rethrow_exception(raised_);
  }

 private:
  std::exception_ptr raised_;
};

}  // namespace chaintag::engine
