ptxgen_add_layer(runtime
  src/decode.cpp
  src/decode_kernel.cpp
  src/dequantize.cpp
  src/experts.cpp
  src/gemm.cpp
  src/gemm_copies.cpp
  src/gemm_kernel.cpp
  src/gemm_operands.cpp
  src/gemm_parameters.cpp
  src/gemm_vectors.cpp
  src/grouped.cpp
  src/one_call.cpp
  src/packed_scales.cpp
  src/packing.cpp
  src/quantize.cpp
  src/quantized_layer.cpp
  src/scratch.cpp
  src/stream_workspace.cpp
  src/tuned.cpp
  src/tuning_file.cpp
  src/workspace.cpp)
target_link_libraries(ptxgen_runtime PUBLIC ptxgen::jit)
ptxgen_use(ptxgen_runtime nlohmann_json::nlohmann_json)

add_subdirectory(cublaslt)
add_subdirectory(oracle)
add_subdirectory(burn)
add_subdirectory(checkpoint)
add_subdirectory(c)
