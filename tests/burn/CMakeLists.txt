ptxgen_add_suite(burn
  SOURCES command_test.cpp plan_test.cpp report_test.cpp run_test.cpp
  LIBRARIES ptxgen_tools)
target_include_directories(burn_tests PRIVATE ${PROJECT_SOURCE_DIR}/runtime/burn/src)
add_dependencies(burn_tests ptxgen)
set_tests_properties(burn PROPERTIES LABELS threads)
