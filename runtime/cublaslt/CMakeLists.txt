# Internal: the oracle, the burn test and the benchmark share it.
ptxgen_add_layer(cublaslt src/cublaslt.cpp)
target_link_libraries(ptxgen_cublaslt PUBLIC ptxgen::runtime)
ptxgen_use(ptxgen_cublaslt ptxgen_cuda_headers)
