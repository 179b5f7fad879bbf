ptxgen_add_layer(oracle
  src/decode_data.cpp
  src/gemm_data.cpp
  src/grouped_data.cpp
  src/host_epilogue.cpp
  src/host_matrix.cpp
  src/oracle.cpp
  src/reference.cpp)
target_link_libraries(ptxgen_oracle PUBLIC ptxgen::cublaslt ptxgen::runtime)
