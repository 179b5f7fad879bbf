# Each stand-in has a folder of its own, for LD_LIBRARY_PATH.
function(ptxgen_add_stand_in name file source headers)
  add_library(stand_in_${name} MODULE ${source})
  target_link_libraries(stand_in_${name} PRIVATE ${headers})
  ptxgen_configure(stand_in_${name})
  set_target_properties(stand_in_${name} PROPERTIES
    OUTPUT_NAME ${file} PREFIX "" SUFFIX "" LIBRARY_OUTPUT_DIRECTORY ${name})
endfunction()

ptxgen_add_stand_in(cublaslt libcublasLt.so.13 stand_in_cublaslt.cpp "")
ptxgen_add_stand_in(nvml libnvidia-ml.so.1 stand_in_nvml.cpp ptxgen_nvml_header)
ptxgen_add_stand_in(old_nvml libnvidia-ml.so.1 stand_in_nvml.cpp ptxgen_nvml_header)
target_compile_definitions(stand_in_old_nvml PRIVATE PTXGEN_OLD_NVML)

add_executable(burn_with_nvml burn_with_nvml.cpp)
target_include_directories(burn_with_nvml PRIVATE ..)
target_link_libraries(burn_with_nvml PRIVATE ptxgen_tools)
ptxgen_configure(burn_with_nvml)

ptxgen_add_suite(burn
  SOURCES command_test.cpp libraries_test.cpp plan_test.cpp report_test.cpp run_test.cpp
  LIBRARIES ptxgen_tools)
target_include_directories(burn_tests PRIVATE ${PROJECT_SOURCE_DIR}/runtime/burn/src)
set_property(SOURCE libraries_test.cpp PROPERTY COMPILE_DEFINITIONS
  PTXGEN_STAND_IN="$<TARGET_FILE_DIR:stand_in_driver>" PTXGEN_STAND_INS="${CMAKE_CURRENT_BINARY_DIR}/")
add_dependencies(burn_tests
  ptxgen burn_with_nvml stand_in_cublaslt stand_in_driver stand_in_nvml stand_in_old_nvml)
set_tests_properties(burn PROPERTIES LABELS threads)
