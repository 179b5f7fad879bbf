#pragma once

#include <nanobind/nanobind.h>

/// The parts of `ptxgen._core`, whose types are in `_core.pyi`.
namespace ptxgen::python {

void bind_decode(nanobind::module_& module);
void bind_emit(nanobind::module_& module);
void bind_grouped(nanobind::module_& module);
void bind_layers(nanobind::module_& module);
void bind_matmul(nanobind::module_& module);

}  // namespace ptxgen::python
