if(NOT PTXGEN_PTXAS)
  message(FATAL_ERROR "The tests need ptxas: set CUDA_HOME, or run tools/setup.sh")
endif()

add_library(ptxgen_test_support STATIC
  conformance/case.cpp
  conformance/compare.cpp
  conformance/inputs.cpp
  conformance/multiplies.cpp
  conformance/protocols.cpp
  conformance/single.cpp
  support/doctest.cpp
  support/process.cpp
  support/random.cpp
  support/recording_backend.cpp
  support/sample_module.cpp)
target_include_directories(ptxgen_test_support PUBLIC .)
target_link_libraries(ptxgen_test_support PUBLIC ptxgen::jit ptxgen_support doctest::doctest)
target_compile_definitions(ptxgen_test_support PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  PTXGEN_PTXAS="${PTXGEN_PTXAS}")
ptxgen_configure(ptxgen_test_support)

add_library(ptxgen_test_main OBJECT support/main.cpp)
target_link_libraries(ptxgen_test_main PRIVATE ptxgen_test_support)
ptxgen_configure(ptxgen_test_main)

# A suite is one executable, `<name>_tests`, and one CTest test. Unless it has a main.cpp, it gets
# doctest's. The `tsan` preset runs the tests that have the label `threads`.
function(ptxgen_add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_tests ${suite_SOURCES})
  target_link_libraries(${name}_tests PRIVATE ptxgen_test_support ${suite_LIBRARIES})
  if(NOT main.cpp IN_LIST suite_SOURCES)
    target_link_libraries(${name}_tests PRIVATE ptxgen_test_main)
  endif()
  ptxgen_configure(${name}_tests)
  add_test(NAME ${name} COMMAND ${name}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
    ENVIRONMENT PTXGEN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

# Every build compiles the fuzz targets, and the `fuzz` preset links them with libFuzzer.
function(ptxgen_add_fuzzer name source)
  add_library(ptxgen_${name} OBJECT ${source})
  target_include_directories(ptxgen_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(ptxgen_${name} PUBLIC ${ARGN})
  ptxgen_configure(ptxgen_${name})
  if(PTXGEN_FUZZ)
    add_executable(${name})
    target_link_libraries(${name} PRIVATE ptxgen_${name} -fsanitize=fuzzer)
    ptxgen_configure(${name})
  endif()
endfunction()

# Users' programs have no sanitizer, so they cannot link libraries that were built with one.
if(PTXGEN_INSTALL AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${PROJECT_BINARY_DIR} archive)
endif()

foreach(folder codegen checkpoint jit runtime tools burn device sim gpu c python)
  add_subdirectory(${folder})
endforeach()
