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

# NVML's header is a package of its own, which a partial toolkit lacks.
find_path(PTXGEN_NVML_INCLUDE_DIR nvml.h PATH_SUFFIXES include
  HINTS $ENV{NVML_HOME} ${PTXGEN_CUDA_INCLUDE_DIR} ${cuda_roots} ${PROJECT_SOURCE_DIR}/.deps/nvml/cu13)
set(advice "set NVML_HOME to a folder with include/nvml.h, or run ${PROJECT_SOURCE_DIR}/tools/setup.sh")
if(PTXGEN_NVML_INCLUDE_DIR)
  add_library(ptxgen_nvml_header INTERFACE)
  target_include_directories(ptxgen_nvml_header SYSTEM INTERFACE ${PTXGEN_NVML_INCLUDE_DIR})
elseif(PROJECT_IS_TOP_LEVEL)
  message(FATAL_ERROR "NVML's header is missing: ${advice}")
else()
  message(STATUS "ptxgen: without NVML's header, ptxgen::burn reads no sensors. To have them, ${advice}")
endif()
