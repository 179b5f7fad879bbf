# CUDA programs, built as their authors would, for `ptxgen sim` to run. They have no sanitizer, so
# they cannot load stand-ins that were built with one.
if(NOT TARGET ptxgen_cuda_runtime OR CMAKE_CXX_FLAGS MATCHES -fsanitize)
  return()
endif()

cmake_path(GET PTXGEN_PTXAS PARENT_PATH tools)
find_program(PTXGEN_NVCC nvcc HINTS ${tools} REQUIRED)
# NVIDIA's wheel has no libcudart.so, which `-cudart shared` asks for.
find_library(PTXGEN_CUDART libcudart.so.13 HINTS ${tools}/.. PATH_SUFFIXES lib64 lib REQUIRED)
cmake_path(GET PTXGEN_CUDART PARENT_PATH libraries)
set(shared -cudart none -L${libraries} -l:libcudart.so.13)

if(PTXGEN_WERROR)
  set(warnings -Werror all-warnings)
endif()

function(ptxgen_add_program name source)
  add_custom_command(OUTPUT ${name}
    COMMAND ${PTXGEN_NVCC} -std=c++17 ${warnings} ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${ARGN} -o ${name}
    DEPENDS ${source} check.cuh VERBATIM)
  set(programs ${programs} ${name} PARENT_SCOPE)
endfunction()

ptxgen_add_program(services services.cu ${shared} -arch=compute_90a -lineinfo)
ptxgen_add_program(libraries libraries.cu ${shared} -arch=compute_90 -lineinfo)
# With an RPATH to the real runtime.
ptxgen_add_program(faults faults.cu ${shared} -arch=sm_80 -lineinfo -Xlinker --disable-new-dtags,-rpath,${libraries})
ptxgen_add_program(faults_static faults.cu -L${libraries} -arch=sm_80)
ptxgen_add_program(faults_per_thread faults.cu ${shared} -arch=sm_80 --default-stream per-thread --compress-mode=speed)
ptxgen_add_program(plain.fatbin faults.cu -fatbin -arch=sm_80 --no-compress)
ptxgen_add_program(no_ptx.fatbin faults.cu -fatbin -gencode arch=compute_80,code=sm_80)
ptxgen_add_program(bare.cubin faults.cu -cubin -arch=sm_80)
ptxgen_add_program(faults.ptx faults.cu -ptx -arch=sm_80 -lineinfo)
add_custom_command(OUTPUT lines.cubin
  COMMAND ${PTXGEN_PTXAS} -arch=sm_80 faults.ptx -lineinfo -o lines.cubin
  DEPENDS faults.ptx)
add_custom_target(ptxgen_test_programs DEPENDS ${programs} lines.cubin)

add_executable(driver_user driver_user.cpp)
target_link_libraries(driver_user PRIVATE ptxgen_cuda_headers -L$<TARGET_FILE_DIR:ptxgen_cuda_driver> -l:libcuda.so.1)
ptxgen_configure(driver_user)
add_dependencies(driver_user ptxgen_cuda_driver)

ptxgen_add_suite(programs SOURCES programs_test.cpp LIBRARIES nlohmann_json::nlohmann_json)
target_compile_definitions(programs_tests PRIVATE PTXGEN_PROGRAMS="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(programs_tests ptxgen ptxgen_test_programs driver_user)

# Each takes a minute to compile. The Python package nvidia-cutlass has the headers.
set(PTXGEN_CUTLASS_DIR "" CACHE PATH "CUTLASS's include folder, to test its GEMM on the simulator")
if(PTXGEN_CUTLASS_DIR)
  unset(warnings) # Those headers are not ours to mend.
  ptxgen_add_program(cutlass_gemm cutlass_gemm.cu ${shared} -I${PTXGEN_CUTLASS_DIR} -DNDEBUG -lineinfo
    --expt-relaxed-constexpr -gencode arch=compute_90a,code=compute_90a)
  foreach(blocks 1 2)
    ptxgen_add_program(cutlass_gemm_${blocks} cutlass_gemm.cu ${shared} -I${PTXGEN_CUTLASS_DIR} -DNDEBUG -lineinfo
      -DBLOCKS=${blocks} --expt-relaxed-constexpr -gencode arch=compute_100a,code=compute_100a)
    add_test(NAME cutlass_sm_100a_${blocks} COMMAND ptxgen sim --arch sm_100a --sms 4 -- ./cutlass_gemm_${blocks} 520 776 392)
  endforeach()
  add_custom_target(ptxgen_test_cutlass ALL DEPENDS cutlass_gemm cutlass_gemm_1 cutlass_gemm_2)
  add_test(NAME cutlass COMMAND ptxgen sim --sms 4 -- ./cutlass_gemm 520 264 392)
endif()

function(ptxgen_add_script_test name arch script)
  add_test(NAME ${name} COMMAND ptxgen sim --arch ${arch} -- ${Python_EXECUTABLE} ${script} ${ARGN}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "No module named 'torch'"
    ENVIRONMENT "TRITON_CACHE_DIR=${PROJECT_BINARY_DIR}/triton-cache;PYTHONDONTWRITEBYTECODE=;PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/pycache")
endfunction()

if(PTXGEN_PYTHON)
  ptxgen_add_script_test(example_triton_softmax sm_90a docs/examples/triton_softmax.py)
  ptxgen_add_script_test(triton_sm_80 sm_80 tests/programs/triton_kernels.py)
  ptxgen_add_script_test(triton_sm_90a sm_90a tests/programs/triton_kernels.py)
  ptxgen_add_script_test(triton_sm_100a sm_100a tests/programs/triton_kernels.py)
  ptxgen_add_script_test(triton_stray sm_90a tests/programs/triton_kernels.py stray)
  set_tests_properties(triton_stray PROPERTIES PASS_REGULAR_EXPRESSION "out_of_bounds.*triton_kernels.py:46\n")
  ptxgen_add_script_test(python_cuda_tensors sm_90a tests/programs/cuda_tensors.py)
  set_property(TEST python_cuda_tensors APPEND PROPERTY ENVIRONMENT
    PYTHONPATH=${PROJECT_BINARY_DIR}/python:tests/python PTXGEN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endif()
