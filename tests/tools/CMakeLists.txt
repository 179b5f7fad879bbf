ptxgen_add_suite(tools
  SOURCES command_test.cpp formats_test.cpp run_test.cpp
  LIBRARIES ptxgen_tools)
add_dependencies(tools_tests ptxgen)
