ptxgen_add_layer(burn
  src/allotment.cpp
  src/burn.cpp
  src/exact_product.cpp
  src/product_load.cpp
  src/runner.cpp
  src/telemetry.cpp
  src/verdict.cpp
  src/word_loads.cpp)
target_link_libraries(ptxgen_burn PUBLIC ptxgen::jit PRIVATE ptxgen::cublaslt Threads::Threads)
if(TARGET ptxgen_nvml_header)
  target_sources(ptxgen_burn PRIVATE src/nvml.cpp)
  ptxgen_use(ptxgen_burn ptxgen_nvml_header)
else()
  target_sources(ptxgen_burn PRIVATE src/without_nvml.cpp)
endif()
