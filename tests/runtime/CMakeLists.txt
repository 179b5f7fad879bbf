ptxgen_add_suite(runtime
  SOURCES gemm_test.cpp oracle_test.cpp tuning_test.cpp workspace_test.cpp
  LIBRARIES ptxgen::oracle)
set_tests_properties(runtime PROPERTIES LABELS threads)
