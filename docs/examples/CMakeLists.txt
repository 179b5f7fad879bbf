# Each example is a test too. One that needs a GPU exits with 77 where there is none.
function(ptxgen_add_example file)
  cmake_path(GET file STEM name)
  add_executable(example_${name} ${file})
  target_link_libraries(example_${name} PRIVATE ${ARGN})
  ptxgen_configure(example_${name})
  add_test(NAME example_${name} COMMAND example_${name})
  set_tests_properties(example_${name} PROPERTIES SKIP_RETURN_CODE 77
    ENVIRONMENT PTXGEN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

ptxgen_add_example(gemm.cpp ptxgen::oracle ptxgen::sim)
ptxgen_add_example(gemm_in_c.c ptxgen::c)
ptxgen_add_example(saxpy.cpp ptxgen::codegen)
ptxgen_add_example(softmax.cpp ptxgen::sim)
ptxgen_add_example(tile_gemm.cpp ptxgen::sim ptxgen::oracle)
ptxgen_add_example(variants.cpp ptxgen::jit)
ptxgen_add_example(vector_add.cpp ptxgen::sim)

if(PTXGEN_PYTHON)
  add_test(NAME example_shard COMMAND ${PTXGEN_PYTHON_COMMAND} -m torch.distributed.run
    --nproc-per-node 2 --standalone --local-addr 127.0.0.1 ${CMAKE_CURRENT_SOURCE_DIR}/shard.py)
  set_tests_properties(example_shard PROPERTIES SKIP_REGULAR_EXPRESSION "No module named 'torch'" TIMEOUT 300)
endif()
