# These run on the simulator, scaled down, and on a GPU.
add_library(ptxgen_device_tests OBJECT
  builder_test.cpp
  decode_cases_test.cpp
  decode_random_test.cpp
  fused_layer_test.cpp
  gemm_cases_test.cpp
  gemm_concurrency_test.cpp
  gemm_epilogue_test.cpp
  gemm_random_test.cpp
  gemm_scaled_test.cpp
  gemm_surface_test.cpp
  grouped_test.cpp
  one_call_test.cpp)
target_link_libraries(ptxgen_device_tests PUBLIC ptxgen_test_support ptxgen::oracle)
ptxgen_configure(ptxgen_device_tests)
