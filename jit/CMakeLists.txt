ptxgen_add_layer(jit
  src/device.cpp
  src/files.cpp
  src/function.cpp
  src/shared_library.cpp
  src/tensor_map.cpp
  src/trace.cpp
  src/cuda/context.cpp
  src/cuda/cuda_backend.cpp
  src/cuda/driver.cpp
  src/cuda/graph.cpp)
target_link_libraries(ptxgen_jit
  PUBLIC ptxgen::codegen
  PRIVATE ptxgen_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
