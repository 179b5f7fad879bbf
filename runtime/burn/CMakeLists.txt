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
  # Never linked. It gives the linter a compile command for that file.
  add_library(ptxgen_without_nvml OBJECT EXCLUDE_FROM_ALL src/without_nvml.cpp)
  target_link_libraries(ptxgen_without_nvml PRIVATE ptxgen::burn)
  ptxgen_configure(ptxgen_without_nvml)
  ptxgen_use(ptxgen_burn ptxgen_nvml_header)
else()
  target_sources(ptxgen_burn PRIVATE src/without_nvml.cpp)
endif()
