# Libraries, all used header-only: an installed copy first, else a pinned release.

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

# xxHash installs no CMake package, and is used as one header.
find_path(PTXGEN_XXHASH_DIR xxhash.h)
if(NOT PTXGEN_XXHASH_DIR)
  FetchContent_Declare(xxhash
    GIT_REPOSITORY https://github.com/Cyan4973/xxHash.git GIT_TAG v0.8.2 GIT_SHALLOW ON)
  FetchContent_MakeAvailable(xxhash)
  set(PTXGEN_XXHASH_DIR ${xxhash_SOURCE_DIR})
endif()
add_library(ptxgen_xxhash INTERFACE)
target_include_directories(ptxgen_xxhash SYSTEM INTERFACE ${PTXGEN_XXHASH_DIR})

if(PTXGEN_BUILD_TOOLS OR PTXGEN_BUILD_TESTS OR PTXGEN_PYTHON)
  ptxgen_require(CLI11 2.1 CLIUtils/CLI11 v2.4.2)
endif()
if(PTXGEN_BUILD_TESTS)
  set(DOCTEST_NO_INSTALL ON)
  ptxgen_require(doctest 2.4 doctest/doctest v2.4.11)
endif()
