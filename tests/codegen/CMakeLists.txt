ptxgen_add_suite(codegen
  SOURCES
    builder_test.cpp
    decode_plan_test.cpp
    dtype_test.cpp
    gemm_plan_test.cpp
    module_test.cpp
    parser_test.cpp
    partition_test.cpp
    validator_test.cpp)

ptxgen_add_suite(assembly SOURCES agreement_test.cpp assembly_test.cpp isa_test.cpp sample_lines.cpp)

# Older drivers compile as this ptxas does. It does not know every target.
find_program(PTXGEN_CUDA12_PTXAS ptxas
  PATHS ${PROJECT_SOURCE_DIR}/.deps/cuda12/cuda_nvcc/bin NO_DEFAULT_PATH)
add_test(NAME assembly_cuda12 COMMAND assembly_tests --source-file=*/assembly_test.cpp
  "--test-case-exclude=the LCG kernel*,the native kernels*")
set_tests_properties(assembly_cuda12 PROPERTIES ENVIRONMENT PTXGEN_PTXAS=${PTXGEN_CUDA12_PTXAS})
if(NOT PTXGEN_CUDA12_PTXAS)
  set_tests_properties(assembly_cuda12 PROPERTIES DISABLED ON)
endif()

ptxgen_add_fuzzer(parser_fuzz parser_fuzz.cpp ptxgen::codegen)
