# Helpers that all layers share, and that no public header shows.
add_library(ptxgen_support INTERFACE)
target_include_directories(ptxgen_support INTERFACE support)
target_link_libraries(ptxgen_support INTERFACE fmt::fmt-header-only)

ptxgen_add_layer(codegen
  src/arch.cpp
  src/dtype.cpp
  src/error.cpp
  src/text.cpp
  src/ptx/any_instruction.cpp
  src/ptx/atomic.cpp
  src/ptx/calls.cpp
  src/ptx/control_flow.cpp
  src/ptx/emitter.cpp
  src/ptx/instructions.cpp
  src/ptx/ir.cpp
  src/ptx/isa.cpp
  src/ptx/isa_names.cpp
  src/ptx/isa_table.cpp
  src/ptx/kernel.cpp
  src/ptx/kernel_memory.cpp
  src/ptx/loading.cpp
  src/ptx/math.cpp
  src/ptx/module.cpp
  src/ptx/module_state.cpp
  src/ptx/names.cpp
  src/ptx/operands.cpp
  src/ptx/pointer.cpp
  src/ptx/printer.cpp
  src/ptx/spelling.cpp
  src/ptx/tidy.cpp
  src/ptx/types.cpp
  src/ptx/validator.cpp
  src/ptx/value.cpp
  src/ptx/warp.cpp
  src/ptx/parser/body.cpp
  src/ptx/parser/declarations.cpp
  src/ptx/parser/lexer.cpp
  src/ptx/parser/module.cpp
  src/tile/epilogue.cpp
  src/tile/layout.cpp
  src/tile/multiply.cpp
  src/tile/partition.cpp
  src/tile/reduction.cpp
  src/tile/ring.cpp
  src/tile/shared_plan.cpp
  src/tile/team.cpp
  src/tile/work.cpp
  src/tile/work_iterator.cpp
  src/kernels/lcg.cpp
  src/kernels/gemm/blueprint.cpp
  src/kernels/gemm/config.cpp
  src/kernels/gemm/cost_model.cpp
  src/kernels/gemm/generate.cpp
  src/kernels/gemm/planner.cpp
  src/kernels/gemm/problem.cpp
  src/kernels/gemm/work.cpp)
