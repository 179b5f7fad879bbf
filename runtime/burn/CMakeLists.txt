ptxgen_add_layer(burn
  src/allotment.cpp
  src/burn.cpp
  src/exact_product.cpp
  src/nvml.cpp
  src/product_load.cpp
  src/runner.cpp
  src/telemetry.cpp
  src/verdict.cpp
  src/word_loads.cpp)
target_link_libraries(ptxgen_burn PUBLIC ptxgen::jit PRIVATE ptxgen::oracle Threads::Threads)
