add_library(ptxgen_checkpoint_internals INTERFACE)
target_include_directories(ptxgen_checkpoint_internals INTERFACE ${PROJECT_SOURCE_DIR}/runtime/checkpoint/src)
target_link_libraries(ptxgen_checkpoint_internals INTERFACE ptxgen::checkpoint nlohmann_json::nlohmann_json)

ptxgen_add_fuzzer(checkpoint_fuzz checkpoint_fuzz.cpp ptxgen_checkpoint_internals)

ptxgen_add_suite(checkpoint
  SOURCES checkpoint_test.cpp folders_test.cpp nvfp4_test.cpp rules_test.cpp scaled_test.cpp unknowns_test.cpp
  LIBRARIES ptxgen_checkpoint_internals ptxgen_tools)
add_dependencies(checkpoint_tests ptxgen)
