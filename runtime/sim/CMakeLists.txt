ptxgen_add_layer(sim
  src/access.cpp
  src/backend.cpp
  src/findings.cpp
  src/interpreter.cpp
  src/machine.cpp
  src/memory.cpp
  src/sms.cpp
  src/special_registers.cpp
  src/state.cpp
  src/step.cpp
  src/streams.cpp
  src/instructions/barrier.cpp
  src/instructions/bulk_copy.cpp
  src/instructions/collective.cpp
  src/instructions/control.cpp
  src/instructions/conversion.cpp
  src/instructions/driver_functions.cpp
  src/instructions/floating.cpp
  src/instructions/integer.cpp
  src/instructions/load_store.cpp
  src/instructions/matrix_move.cpp
  src/instructions/mbarrier.cpp
  src/instructions/move.cpp
  src/instructions/numbers.cpp
  src/instructions/semantics.cpp
  src/instructions/wgmma.cpp
  src/order/clock.cpp
  src/order/shadow.cpp
  src/order/warp_order.cpp
  src/program/decode.cpp
  src/program/layout.cpp
  src/program/load.cpp
  src/program/slots.cpp)
target_link_libraries(ptxgen_sim PUBLIC ptxgen::jit)
# Instructions choose the host's rounding mode, and none may be fused with another.
target_compile_options(ptxgen_sim PRIVATE -frounding-math -ffp-contract=off)
