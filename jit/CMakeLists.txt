add_custom_command(OUTPUT build_digest.cpp
  COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:ptxgen_codegen> -DVERSION=${PROJECT_VERSION}
    -DOUTPUT=build_digest.cpp -P ${PROJECT_SOURCE_DIR}/tools/cmake/BuildDigest.cmake
  DEPENDS ptxgen_codegen
  VERBATIM)

ptxgen_add_layer(jit
  ${CMAKE_CURRENT_BINARY_DIR}/build_digest.cpp
  src/cubin.cpp
  src/descriptor.cpp
  src/device.cpp
  src/files.cpp
  src/function.cpp
  src/loader.cpp
  src/module.cpp
  src/parallel.cpp
  src/shared_library.cpp
  src/tensor_map.cpp
  src/trace.cpp
  src/cache/digest.cpp
  src/cache/entries.cpp
  src/cache/folder.cpp
  src/compile/compile.cpp
  src/compile/header_walk.cpp
  src/compile/llvm.cpp
  src/compile/log.cpp
  src/compile/nvrtc.cpp
  src/compile/older_compilers.cpp
  src/compile/program.cpp
  src/compile/ptxas.cpp
  src/compile/source.cpp
  src/compile/standard_headers.cpp
  src/compile/variants.cpp
  src/cuda/context.cpp
  src/cuda/cuda_backend.cpp
  src/cuda/driver.cpp
  src/cuda/graph.cpp)
target_link_libraries(ptxgen_jit PUBLIC ptxgen::codegen PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
ptxgen_use(ptxgen_jit ptxgen_cuda_headers ptxgen_xxhash nlohmann_json::nlohmann_json)

set(llc "")
if(PTXGEN_LLVM)
  find_program(PTXGEN_LLC NAMES llc-22 llc-21 llc-20 llc-19 llc REQUIRED)
  set(llc ${PTXGEN_LLC})
endif()
set_property(SOURCE src/compile/llvm.cpp PROPERTY COMPILE_DEFINITIONS PTXGEN_LLC="${llc}")
cmake_path(GET PTXGEN_CUDA_INCLUDE_DIR PARENT_PATH toolkit)
if(SKBUILD)
  # A wheel's build has its headers in a temporary folder, which anyone could make again later.
  set(toolkit /usr/local/cuda)
endif()
set_property(SOURCE src/shared_library.cpp PROPERTY COMPILE_DEFINITIONS PTXGEN_TOOLKIT="${toolkit}")

add_subdirectory(sim)
