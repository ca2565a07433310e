// What the parts of the extension share.
#pragma once

#include <nanobind/nanobind.h>

#include "model/core/status.h"

namespace chaintag::engine {

namespace nb = nanobind;

// One of the classes in chaintag._types.
inline nb::object TypeNamed(const char* name) {
  return nb::module_::import_("chaintag._types").attr(name);
}

// Python's side of a call that has failed is already set.
inline nb::object Checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

// A feature's name need not be UTF-8 in a model from another tool.
inline nb::object StrOf(std::string_view text) {
  return Checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

// Raises an error as a ChaintagError.
inline void Raise(const absl::Status& status) {
  if (status.ok()) return;
  const nb::object type = TypeNamed("ChaintagError");
  const std::string code = absl::StatusCodeToString(status.code());
  PyErr_SetObject(type.ptr(), type(StrOf(MessageOf(status)), StrOf(code)).ptr());
  throw nb::python_error();
}

template <class T>
T Raise(absl::StatusOr<T> outcome) {
  Raise(outcome.status());
  return *std::move(outcome);
}

// Other Python threads run meanwhile.
template <class Work>
auto WithoutGil(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

}  // namespace chaintag::engine
