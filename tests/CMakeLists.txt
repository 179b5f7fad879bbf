if(NOT PTXGEN_PTXAS)
  message(FATAL_ERROR "The tests need ptxas: set CUDA_HOME, or run tools/setup.sh")
endif()

add_library(ptxgen_test_support STATIC
  support/doctest.cpp
  support/process.cpp
  support/random.cpp)
target_include_directories(ptxgen_test_support PUBLIC .)
target_link_libraries(ptxgen_test_support PUBLIC ptxgen::jit ptxgen_support doctest::doctest)
target_compile_definitions(ptxgen_test_support PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  PTXGEN_PTXAS="${PTXGEN_PTXAS}")
ptxgen_configure(ptxgen_test_support)

# A suite is one executable, `<name>_tests`, and one CTest test.
function(ptxgen_add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_tests ${suite_SOURCES})
  target_link_libraries(${name}_tests PRIVATE ptxgen_test_support ${suite_LIBRARIES})
  ptxgen_configure(${name}_tests)
  add_test(NAME ${name} COMMAND ${name}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

ptxgen_add_suite(gpu
  SOURCES
    gpu/main.cpp
    gpu/gemm_cases_test.cpp
    gpu/gemm_concurrency_test.cpp
    gpu/gemm_random_test.cpp
    gpu/jit_test.cpp
  LIBRARIES ptxgen::oracle)
