# NVIDIA's headers, from a toolkit or from the wheels that tools/setup.sh unpacks. Nothing is
# linked: the libraries are opened at run time.

if(PTXGEN_CODEGEN_ONLY)
  return()
endif()

set(cuda_roots
  $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${PROJECT_SOURCE_DIR}/.deps/nvidia/cu13 /usr/local/cuda)

find_path(PTXGEN_CUDA_INCLUDE_DIR cublasLt.h HINTS ${cuda_roots} PATH_SUFFIXES include)
if(NOT PTXGEN_CUDA_INCLUDE_DIR)
  set(advice "set CUDA_HOME, or run ${PROJECT_SOURCE_DIR}/tools/setup.sh")
  if(PROJECT_IS_TOP_LEVEL)
    message(FATAL_ERROR "NVIDIA's headers are missing: ${advice}, or set PTXGEN_CODEGEN_ONLY")
  endif()
  message(STATUS "ptxgen: without NVIDIA's headers there is only ptxgen::codegen. For the rest, ${advice}")
  set(PTXGEN_CODEGEN_ONLY ON)
  return()
endif()
find_program(PTXGEN_PTXAS ptxas HINTS ${cuda_roots} PATH_SUFFIXES bin)

add_library(ptxgen_cuda_headers INTERFACE)
target_include_directories(ptxgen_cuda_headers SYSTEM INTERFACE ${PTXGEN_CUDA_INCLUDE_DIR})
