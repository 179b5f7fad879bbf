# Kernels made of the tile layer's public parts. They run with the other device tests.
target_sources(ptxgen_device_tests PRIVATE chain_test.cpp parts_test.cpp)
