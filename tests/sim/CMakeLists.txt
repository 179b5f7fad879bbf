ptxgen_add_suite(sim
  SOURCES
    clock_test.cpp
    conformance_test.cpp
    e2m1_test.cpp
    everyday_test.cpp
    findings_test.cpp
    instructions_test.cpp
    later_instructions_test.cpp
    mutation_test.cpp
    ordering_test.cpp
    tensor_memory_test.cpp
    untracked_test.cpp
  LIBRARIES ptxgen::sim ptxgen::oracle)
target_include_directories(sim_tests PRIVATE ${PROJECT_SOURCE_DIR}/jit/sim/src)
add_test(NAME sim_threads COMMAND sim_tests --source-file=*untracked*)
set_tests_properties(sim_threads PROPERTIES LABELS threads)

ptxgen_add_suite(simulated SOURCES main.cpp LIBRARIES ptxgen_device_tests ptxgen::sim)
add_test(NAME simulated_threads COMMAND simulated_tests --test-case=*thread*)
set_tests_properties(simulated_threads PROPERTIES LABELS threads)
