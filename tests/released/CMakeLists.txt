# Programs that were written against the first release, which every later one must build and run.
# Never edit them.
ptxgen_add_example(released gemm.cpp ptxgen::oracle ptxgen::sim)
ptxgen_add_example(released gemm_in_c.c ptxgen::c)
ptxgen_add_example(released saxpy.cpp ptxgen::codegen)
ptxgen_add_example(released softmax.cpp ptxgen::sim)
ptxgen_add_example(released tile_classes.cpp ptxgen::sim ptxgen::oracle)
ptxgen_add_example(released tile_gemm.cpp ptxgen::sim ptxgen::oracle)
ptxgen_add_example(released variants.cpp ptxgen::jit)
ptxgen_add_example(released vector_add.cpp ptxgen::sim)
ptxgen_add_torch_example(released shard.py)
