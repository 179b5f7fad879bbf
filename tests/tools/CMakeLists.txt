ptxgen_add_suite(tools
  SOURCES command_test.cpp formats_test.cpp interruption_test.cpp run_test.cpp
  LIBRARIES ptxgen_tools)
set_property(SOURCE interruption_test.cpp PROPERTY COMPILE_DEFINITIONS
  PTXGEN_STAND_IN="$<TARGET_FILE_DIR:stand_in_driver>")
add_dependencies(tools_tests ptxgen stand_in_driver)
