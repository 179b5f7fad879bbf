add_library(stand_in_driver MODULE stand_in_driver.cpp)
target_link_libraries(stand_in_driver PRIVATE ptxgen_cuda_headers)
ptxgen_configure(stand_in_driver)
set_target_properties(stand_in_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY stand_in)

add_executable(load_kernels load_kernels.cpp)
target_link_libraries(load_kernels PRIVATE ptxgen::runtime)
ptxgen_configure(load_kernels)

add_executable(use_driver use_driver.cpp)
target_link_libraries(use_driver PRIVATE ptxgen::runtime ptxgen_cuda_headers)
ptxgen_configure(use_driver)

ptxgen_add_suite(jit
  SOURCES
    cache_test.cpp
    compile_test.cpp
    device_test.cpp
    driver_test.cpp
    files_test.cpp
    routes_test.cpp
  LIBRARIES ptxgen::sim nlohmann_json::nlohmann_json)
target_compile_definitions(jit_tests PRIVATE
  PTXGEN_STAND_IN="$<TARGET_FILE_DIR:stand_in_driver>" $<$<BOOL:${PTXGEN_LLVM}>:PTXGEN_LLVM>)
add_dependencies(jit_tests ptxgen load_kernels stand_in_driver use_driver)

set_tests_properties(jit PROPERTIES LABELS threads)
