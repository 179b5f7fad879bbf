# libptxgen.so holds every layer, and exports the C interface alone.
add_library(ptxgen_c SHARED
  src/blobs.cpp
  src/burn.cpp
  src/checkpoint.cpp
  src/decode.cpp
  src/device.cpp
  src/gemm.cpp
  src/grouped.cpp
  src/problems.cpp
  src/status.cpp)
ptxgen_publish(c)
target_link_libraries(ptxgen_c PRIVATE ptxgen::burn ptxgen::checkpoint ptxgen::sim)
target_compile_definitions(ptxgen_c PRIVATE PTXGEN_VERSION="${PROJECT_VERSION}")
target_link_options(ptxgen_c PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined)
set_target_properties(ptxgen_c PROPERTIES
  OUTPUT_NAME ptxgen
  VERSION ${PROJECT_VERSION}
  SOVERSION 0
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
