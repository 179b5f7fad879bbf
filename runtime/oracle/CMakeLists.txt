ptxgen_add_layer(oracle
  src/cublaslt.cpp
  src/decode_data.cpp
  src/gemm_data.cpp
  src/host_epilogue.cpp
  src/host_matrix.cpp
  src/oracle.cpp
  src/reference.cpp)
target_link_libraries(ptxgen_oracle PUBLIC ptxgen::runtime)
ptxgen_use(ptxgen_oracle ptxgen_cuda_headers)
