# Libraries: an installed copy first, else a pinned release.

include(FetchContent)

function(ptxgen_require package version repository tag)
  FetchContent_Declare(${package}
    GIT_REPOSITORY https://github.com/${repository}.git
    GIT_TAG ${tag}
    GIT_SHALLOW ON
    SYSTEM
    FIND_PACKAGE_ARGS ${version} CONFIG GLOBAL)
  FetchContent_MakeAvailable(${package})
endfunction()

set(FMT_INSTALL OFF)
ptxgen_require(fmt 9 fmtlib/fmt 9.1.0)
if(PTXGEN_CODEGEN_ONLY)
  return()
endif()

find_package(Threads REQUIRED)
ptxgen_require(nlohmann_json 3.11 nlohmann/json v3.11.3)

# A library of which only the headers are used, as the target ptxgen_<name>. In its repository they are
# in `folder`, which has no list file, so that the library's own targets stay out.
function(ptxgen_require_headers name header repository tag folder)
  string(TOUPPER PTXGEN_${name}_DIR found)
  find_path(${found} ${header})
  set(headers ${${found}})
  if(NOT headers)
    FetchContent_Declare(${name}
      GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON SOURCE_SUBDIR ${folder})
    FetchContent_MakeAvailable(${name})
    set(headers ${${name}_SOURCE_DIR}/${folder})
    # PCRE2's repository has its header under another name.
    if(EXISTS ${headers}/${header}.generic)
      configure_file(${headers}/${header}.generic ${${name}_BINARY_DIR}/${header} COPYONLY)
      set(headers ${${name}_BINARY_DIR})
    endif()
  endif()
  add_library(ptxgen_${name} INTERFACE)
  target_include_directories(ptxgen_${name} SYSTEM INTERFACE ${headers})
endfunction()

ptxgen_require_headers(xxhash xxhash.h Cyan4973/xxHash v0.8.2 .)
ptxgen_require_headers(pcre2 pcre2.h PCRE2Project/pcre2 pcre2-10.42 src)
# Only RapidJSON's reader is used. Its document.h does not compile with g++ 14 or clang 19.
ptxgen_require_headers(rapidjson rapidjson/reader.h Tencent/rapidjson v1.1.0 include)

# Distributions' copies of dlpack.h lack the C exchange functions. Its makers publish a current one in
# the Python package apache-tvm-ffi.
if(PTXGEN_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u; print(*u.find_spec('tvm_ffi').submodule_search_locations)"
    OUTPUT_VARIABLE tvm_ffi OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_path(PTXGEN_DLPACK_DIR dlpack/dlpack.h PATHS ${tvm_ffi} PATH_SUFFIXES include NO_DEFAULT_PATH)
  if(NOT PTXGEN_DLPACK_DIR)
    # SOURCE_SUBDIR names a folder with no list file, so that DLPack's own targets stay out.
    FetchContent_Declare(dlpack
      GIT_REPOSITORY https://github.com/dmlc/dlpack.git GIT_TAG v1.2 GIT_SHALLOW ON SOURCE_SUBDIR include)
    FetchContent_MakeAvailable(dlpack)
    set(PTXGEN_DLPACK_DIR ${dlpack_SOURCE_DIR}/include)
  endif()
  add_library(ptxgen_dlpack INTERFACE)
  target_include_directories(ptxgen_dlpack SYSTEM INTERFACE ${PTXGEN_DLPACK_DIR})
endif()

# Makes `ptxgen_<name>` of an installed C library, or else of these patterns of its sources.
function(ptxgen_require_c name repository tag)
  find_path(PTXGEN_${name}_DIR ${name}.h)
  find_library(PTXGEN_${name}_LIBRARY ${name})
  if(PTXGEN_${name}_DIR AND PTXGEN_${name}_LIBRARY)
    add_library(ptxgen_${name} INTERFACE)
    target_include_directories(ptxgen_${name} SYSTEM INTERFACE ${PTXGEN_${name}_DIR})
    target_link_libraries(ptxgen_${name} INTERFACE ${PTXGEN_${name}_LIBRARY})
    return()
  endif()
  FetchContent_Declare(${name}
    GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON SOURCE_SUBDIR lib)
  FetchContent_MakeAvailable(${name})
  list(TRANSFORM ARGN PREPEND ${${name}_SOURCE_DIR}/lib/)
  file(GLOB sources ${ARGN})
  add_library(ptxgen_${name} STATIC ${sources})
  target_include_directories(ptxgen_${name} SYSTEM PUBLIC ${${name}_SOURCE_DIR}/lib)
  target_compile_definitions(ptxgen_${name} PRIVATE ZSTD_DISABLE_ASM)
  set_target_properties(ptxgen_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

if(PTXGEN_BUILD_TOOLS OR PTXGEN_BUILD_TESTS OR PTXGEN_PYTHON)
  # nvcc compresses PTX with these two. Only the stand-in for the driver links them.
  enable_language(C)
  ptxgen_require_c(zstd facebook/zstd v1.5.7 common/*.c decompress/*.c)
  ptxgen_require_c(lz4 lz4/lz4 v1.10.0 lz4.c)
  ptxgen_require(CLI11 2.1 CLIUtils/CLI11 v2.4.2)
endif()
if(PTXGEN_BUILD_TESTS)
  set(DOCTEST_NO_INSTALL ON)
  ptxgen_require(doctest 2.4 doctest/doctest v2.4.11)
endif()
