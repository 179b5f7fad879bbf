#include <cstring>

#include <nanobind/stl/string_view.h>

#include <ptxgen/error.hpp>

#include "bindings.hpp"

namespace {

namespace nb = nanobind;

void translate(const std::exception_ptr& thrown, void* /*context*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ptxgen::Error& error) {
    // A message may quote a file's name, which need not be UTF-8.
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(
        error.what(), static_cast<Py_ssize_t>(std::strlen(error.what())), "backslashreplace"));
    const nb::object raised =
        nb::module_::import_("ptxgen._errors").attr("error_of")(to_string(error.code()), message);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace

NB_MODULE(_core, module) {
  using namespace ptxgen::python;
  nb::register_exception_translator(translate);
  module.attr("version") = PTXGEN_VERSION;
  bind_decode(module);
  bind_emit(module);
  bind_grouped(module);
  bind_layers(module);
  bind_matmul(module);
}
