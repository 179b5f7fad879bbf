# Stand-ins for NVIDIA's driver and runtime, which `ptxgen sim` loads into a program.

add_library(ptxgen_sim_session STATIC session/session.cpp session/suppressions.cpp)
target_include_directories(ptxgen_sim_session PUBLIC .)
target_link_libraries(ptxgen_sim_session PUBLIC ptxgen::sim ptxgen_support nlohmann_json::nlohmann_json)
ptxgen_configure(ptxgen_sim_session)

# The command looks for them here, from the folder above its own.
set(PTXGEN_STAND_IN_FOLDER lib/ptxgen CACHE INTERNAL "")

file(STRINGS ${PTXGEN_CUDA_INCLUDE_DIR}/cuda.h is_cuda_13 REGEX "#define CUDA_VERSION 13")
if(NOT is_cuda_13)
  message(STATUS "ptxgen: `ptxgen sim` needs the headers of CUDA 13, and will say so when it is run")
  return()
endif()

# Lists the functions and the error codes that NVIDIA's headers declare, as files to include.
function(ptxgen_list_api folder prefix functions_header errors_header)
  file(READ ${PTXGEN_CUDA_INCLUDE_DIR}/${functions_header} text)
  string(REGEX MATCHALL "API cu[A-Za-z0-9_]+ ?\\(|PT[DS][SZ]\\(cu[A-Za-z0-9_]+\\)|cu[A-Za-z0-9]+(_v[0-9]|WithFlags)" names "${text}")
  list(TRANSFORM names REPLACE "^API ([^ (]+).*" "\\1")
  list(TRANSFORM names REPLACE "^PTDS\\((.*)\\)" "\\1_ptds")
  list(TRANSFORM names REPLACE "^PTSZ\\((.*)\\)" "\\1_ptsz")
  list(FILTER names INCLUDE REGEX "^${prefix}[A-Z]")
  list(REMOVE_DUPLICATES names)
  list(JOIN names ")\nFUNCTION(" functions)
  file(CONFIGURE OUTPUT ${folder}/functions.inc CONTENT "FUNCTION(${functions})\n")

  file(READ ${PTXGEN_CUDA_INCLUDE_DIR}/${errors_header} text)
  string(REGEX MATCHALL "(CUDA_SUCCESS|CUDA_ERROR_|cudaSuccess|cudaError)[A-Za-z0-9_]* += +[0-9]+" errors "${text}")
  list(TRANSFORM errors REPLACE "([^ ]+) += +(.*)" "{\"\\1\", \\2},\n")
  list(JOIN errors "" errors)
  file(CONFIGURE OUTPUT ${folder}/errors.inc CONTENT "${errors}")
endfunction()

# Makes `ptxgen_cuda_<name>` of the folder `name`. The sources ON_STREAM are compiled once more, for
# programs with a default stream in each thread.
function(ptxgen_add_stand_in name)
  cmake_parse_arguments(PARSE_ARGV 1 its "" "FILE;SONAME;PREFIX" "HEADERS;SOURCES;ON_STREAM;LIBRARIES")
  set(target ptxgen_cuda_${name})
  list(TRANSFORM its_SOURCES PREPEND ${name}/)
  list(TRANSFORM its_ON_STREAM PREPEND ${name}/)
  ptxgen_list_api(${name} ${its_PREFIX} ${its_HEADERS})
  add_library(${target}_per_thread OBJECT ${its_ON_STREAM})
  target_compile_definitions(${target}_per_thread PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
  set_target_properties(${target}_per_thread PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_library(${target} SHARED missing.cpp ${its_SOURCES} ${its_ON_STREAM} $<TARGET_OBJECTS:${target}_per_thread>)
  foreach(part ${target} ${target}_per_thread)
    target_include_directories(${part} PRIVATE . ../src ${CMAKE_CURRENT_BINARY_DIR}/${name})
    target_link_libraries(${part} PRIVATE ptxgen_cuda_headers ${its_LIBRARIES})
    ptxgen_configure(${part})
  endforeach()
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${name}/exports.map)
  target_link_options(${target} PRIVATE LINKER:-soname,${its_SONAME},--version-script=${exports},--no-undefined,-Bsymbolic)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${its_FILE} PREFIX "" SUFFIX "" NO_SONAME ON SKIP_BUILD_RPATH ON LINK_DEPENDS ${exports}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${PTXGEN_STAND_IN_FOLDER})
  if(SKBUILD)
    install(TARGETS ${target} DESTINATION ptxgen/${PTXGEN_STAND_IN_FOLDER})
  elseif(PTXGEN_INSTALL)
    include(GNUInstallDirs)
    cmake_path(SET folder NORMALIZE ${CMAKE_INSTALL_BINDIR}/../${PTXGEN_STAND_IN_FOLDER})
    install(TARGETS ${target} DESTINATION ${folder})
  endif()
endfunction()

ptxgen_add_stand_in(driver FILE libcuda.so.1 SONAME libcuda.so.1
  PREFIX cu HEADERS cuda.h cuda.h
  SOURCES
    allocations.cpp
    context.cpp
    cubin_ptx.cpp
    device_attributes.cpp
    images.cpp
    line_table.cpp
    module.cpp
    process.cpp
    stream_table.cpp
    api/device.cpp
    api/entry_points.cpp
    api/memory.cpp
    api/modules.cpp
    api/streams.cpp
    api/tensor_maps.cpp
  ON_STREAM api/transfers.cpp api/work.cpp
  LIBRARIES ptxgen_sim_session ptxgen_zstd ptxgen_lz4)

# No other folder on the loader's path has a file of this name, so it is the one that gets preloaded.
ptxgen_add_stand_in(runtime FILE libptxgen_cudart.so SONAME libcudart.so.13
  PREFIX cuda HEADERS cuda_runtime_api.h driver_types.h
  SOURCES device.cpp kernels.cpp memory.cpp registry.cpp
  ON_STREAM work.cpp)
target_link_libraries(ptxgen_cuda_runtime PRIVATE -L$<TARGET_FILE_DIR:ptxgen_cuda_driver> -l:libcuda.so.1)
add_dependencies(ptxgen_cuda_runtime ptxgen_cuda_driver)
