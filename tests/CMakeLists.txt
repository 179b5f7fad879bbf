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

# A suite is one executable, `<name>_tests`, and one CTest test.
function(ptxgen_add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_tests ${suite_SOURCES})
  target_link_libraries(${name}_tests PRIVATE ptxgen_test_support ${suite_LIBRARIES})
  ptxgen_configure(${name}_tests)
  add_test(NAME ${name} COMMAND ${name}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
    ENVIRONMENT PTXGEN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

ptxgen_add_suite(codegen
  SOURCES
    support/main.cpp
    codegen/builder_test.cpp
    codegen/dtype_test.cpp
    codegen/gemm_plan_test.cpp
    codegen/module_test.cpp
    codegen/parser_test.cpp
    codegen/partition_test.cpp
    codegen/validator_test.cpp)

ptxgen_add_suite(assembly SOURCES support/main.cpp codegen/assembly_test.cpp codegen/isa_test.cpp)

# Every build compiles the fuzz targets, and the `fuzz` preset links them with libFuzzer.
function(ptxgen_add_fuzzer name source)
  add_library(ptxgen_${name} OBJECT ${source})
  target_include_directories(ptxgen_${name} PRIVATE .)
  target_link_libraries(ptxgen_${name} PUBLIC ${ARGN})
  ptxgen_configure(ptxgen_${name})
  if(PTXGEN_FUZZ)
    add_executable(${name})
    target_link_libraries(${name} PRIVATE ptxgen_${name} -fsanitize=fuzzer)
    ptxgen_configure(${name})
  endif()
endfunction()

add_library(ptxgen_checkpoint_internals INTERFACE)
target_include_directories(ptxgen_checkpoint_internals INTERFACE ../runtime/checkpoint/src)
target_link_libraries(ptxgen_checkpoint_internals INTERFACE ptxgen::checkpoint nlohmann_json::nlohmann_json)

ptxgen_add_fuzzer(parser_fuzz codegen/parser_fuzz.cpp ptxgen::codegen)
ptxgen_add_fuzzer(checkpoint_fuzz checkpoint/checkpoint_fuzz.cpp ptxgen_checkpoint_internals)

ptxgen_add_suite(checkpoint
  SOURCES support/main.cpp checkpoint/checkpoint_test.cpp
  LIBRARIES ptxgen_checkpoint_internals ptxgen_tools)
add_dependencies(checkpoint_tests ptxgen)

add_library(stand_in_driver MODULE jit/stand_in_driver.cpp)
target_link_libraries(stand_in_driver PRIVATE ptxgen_cuda_headers)
ptxgen_configure(stand_in_driver)
set_target_properties(stand_in_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY stand_in)

add_executable(load_kernels jit/load_kernels.cpp)
target_link_libraries(load_kernels PRIVATE ptxgen::runtime)
ptxgen_configure(load_kernels)

ptxgen_add_suite(jit
  SOURCES
    support/main.cpp
    jit/cache_test.cpp
    jit/compile_test.cpp
    jit/device_test.cpp
    jit/files_test.cpp
    jit/routes_test.cpp
  LIBRARIES ptxgen::sim nlohmann_json::nlohmann_json)
target_compile_definitions(jit_tests PRIVATE
  PTXGEN_STAND_IN="$<TARGET_FILE_DIR:stand_in_driver>" $<$<BOOL:${PTXGEN_LLVM}>:PTXGEN_LLVM>)
add_dependencies(jit_tests ptxgen load_kernels stand_in_driver)

ptxgen_add_suite(runtime
  SOURCES support/main.cpp runtime/gemm_test.cpp runtime/oracle_test.cpp runtime/tuning_test.cpp
  LIBRARIES ptxgen::oracle)

ptxgen_add_suite(tools
  SOURCES support/main.cpp tools/command_test.cpp tools/formats_test.cpp tools/run_test.cpp
  LIBRARIES ptxgen_tools)
add_dependencies(tools_tests ptxgen)

ptxgen_add_suite(burn
  SOURCES support/main.cpp burn/command_test.cpp burn/plan_test.cpp burn/report_test.cpp burn/run_test.cpp
  LIBRARIES ptxgen_tools)
target_include_directories(burn_tests PRIVATE ${PROJECT_SOURCE_DIR}/runtime/burn/src)
add_dependencies(burn_tests ptxgen)

ptxgen_add_suite(sim
  SOURCES
    support/main.cpp
    sim/clock_test.cpp
    sim/conformance_test.cpp
    sim/e2m1_test.cpp
    sim/everyday_test.cpp
    sim/findings_test.cpp
    sim/mutation_test.cpp
    sim/ordering_test.cpp
  LIBRARIES ptxgen::sim ptxgen::oracle)
target_include_directories(sim_tests PRIVATE ${PROJECT_SOURCE_DIR}/runtime/sim/src)

# These run on the simulator, scaled down, and on a GPU.
add_library(ptxgen_device_tests OBJECT
  device/builder_test.cpp
  device/decode_cases_test.cpp
  device/decode_random_test.cpp
  device/gemm_cases_test.cpp
  device/gemm_concurrency_test.cpp
  device/gemm_epilogue_test.cpp
  device/gemm_random_test.cpp
  device/gemm_surface_test.cpp)
target_link_libraries(ptxgen_device_tests PUBLIC ptxgen_test_support ptxgen::oracle)
ptxgen_configure(ptxgen_device_tests)

ptxgen_add_suite(simulated SOURCES sim/main.cpp LIBRARIES ptxgen_device_tests ptxgen::sim)

ptxgen_add_suite(gpu
  SOURCES
    gpu/main.cpp
    gpu/burn_test.cpp
    gpu/command_test.cpp
    gpu/conformance_test.cpp
    gpu/jit_test.cpp
    gpu/module_test.cpp
    gpu/routes_test.cpp
  LIBRARIES ptxgen_device_tests ptxgen_tools)

# A kernel that fails takes its context with it, so those tests start a process of their own.
add_executable(failing_kernel gpu/failing_kernel.cpp)
target_link_libraries(failing_kernel PRIVATE ptxgen_test_support)
ptxgen_configure(failing_kernel)
add_dependencies(gpu_tests ptxgen failing_kernel)

# What the `tsan` preset runs.
add_test(NAME simulated_threads COMMAND simulated_tests --test-case=*thread*)
set_tests_properties(burn jit runtime simulated_threads PROPERTIES LABELS threads)

add_executable(c_tests c/interface_test.c)
target_link_libraries(c_tests PRIVATE ptxgen::c m)
ptxgen_configure(c_tests)
set_target_properties(c_tests PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
add_test(NAME c COMMAND c_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(c PROPERTIES ENVIRONMENT PTXGEN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)

# Users' programs have no sanitizer, so they cannot link libraries that were built with one.
if(PTXGEN_INSTALL AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${PROJECT_BINARY_DIR} archive)
endif()

if(PTXGEN_PYTHON)
  foreach(name arrays torch)
    add_test(NAME python_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
      COMMAND ${PTXGEN_PYTHON_COMMAND} -m pytest -q -rs -p no:cacheprovider tests/python/test_${name}.py)
    # That is pytest's status when a whole file is skipped.
    set_tests_properties(python_${name} PROPERTIES SKIP_RETURN_CODE 5)
  endforeach()
endif()
