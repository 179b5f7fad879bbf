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

find_package(Threads REQUIRED)
ptxgen_require(fmt 9 fmtlib/fmt 9.1.0)
ptxgen_require(nlohmann_json 3.11 nlohmann/json v3.11.3)
if(PTXGEN_BUILD_TOOLS OR PTXGEN_BUILD_TESTS)
  ptxgen_require(CLI11 2.1 CLIUtils/CLI11 v2.4.2)
endif()
if(PTXGEN_BUILD_TESTS)
  ptxgen_require(doctest 2.4 doctest/doctest v2.4.11)
endif()
