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

ptxgen_add_fuzzer(parser_fuzz parser_fuzz.cpp ptxgen::codegen)
