# Each example is a test too. One that needs a GPU exits with 77 where there is none.
function(ptxgen_add_example name)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE ${ARGN})
  ptxgen_configure(example_${name})
  add_test(NAME example_${name} COMMAND example_${name})
  set_tests_properties(example_${name} PROPERTIES SKIP_RETURN_CODE 77
    ENVIRONMENT PTXGEN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

ptxgen_add_example(gemm ptxgen::oracle)
ptxgen_add_example(saxpy ptxgen::codegen)
ptxgen_add_example(softmax ptxgen::sim)
ptxgen_add_example(tile_gemm ptxgen::sim ptxgen::oracle)
ptxgen_add_example(variants ptxgen::jit)
ptxgen_add_example(vector_add ptxgen::sim)
