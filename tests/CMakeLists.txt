if(NOT PTXGEN_PTXAS)
  message(FATAL_ERROR "The tests need ptxas: set CUDA_HOME, or run tools/setup.sh")
endif()

add_library(ptxgen_test_support STATIC
  conformance/case.cpp
  conformance/compare.cpp
  conformance/copies.cpp
  conformance/inputs.cpp
  conformance/multiplies.cpp
  conformance/protocols.cpp
  conformance/shapes.cpp
  conformance/signals.cpp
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
  set(seconds 900)
  if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
    set(seconds 5400)
  endif()
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT ${seconds}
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

# A program that is a test too, `<prefix>_<name>`. It exits with 77 if it lacks a GPU that it needs.
function(ptxgen_add_example prefix file)
  cmake_path(GET file STEM name)
  add_executable(${prefix}_${name} ${file})
  target_link_libraries(${prefix}_${name} PRIVATE ${ARGN})
  ptxgen_configure(${prefix}_${name})
  add_test(NAME ${prefix}_${name} COMMAND ${prefix}_${name})
  set_tests_properties(${prefix}_${name} PROPERTIES SKIP_RETURN_CODE 77
    ENVIRONMENT PTXGEN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

# The same for a script that two processes of torch.distributed run.
function(ptxgen_add_torch_example prefix file)
  if(NOT PTXGEN_PYTHON)
    return()
  endif()
  cmake_path(GET file STEM name)
  add_test(NAME ${prefix}_${name} COMMAND ${PTXGEN_PYTHON_COMMAND} -m torch.distributed.run
    --nproc-per-node 2 --standalone --local-addr 127.0.0.1 ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${prefix}_${name} PROPERTIES
    SKIP_REGULAR_EXPRESSION "No module named 'torch'" TIMEOUT 300)
endfunction()

# Users' programs have no sanitizer, so they cannot link libraries that were built with one.
if(PTXGEN_INSTALL AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${PROJECT_BINARY_DIR} archive)
endif()

foreach(folder codegen checkpoint jit runtime tools burn device tile sim programs gpu c python released)
  add_subdirectory(${folder})
endforeach()
