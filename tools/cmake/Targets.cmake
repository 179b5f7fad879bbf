# What every target of the project has in common.

if(PROJECT_IS_TOP_LEVEL)
  find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER "")
  endif()
endif()

function(ptxgen_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE
    -fno-semantic-interposition
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
    $<$<BOOL:${PTXGEN_WERROR}>:-Werror>)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20
    CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()

# A layer, `ptxgen::<name>`, whose public headers are in the `include` folder beside its list file.
function(ptxgen_add_layer name)
  add_library(ptxgen_${name} STATIC ${ARGN})
  add_library(ptxgen::${name} ALIAS ptxgen_${name})
  target_include_directories(ptxgen_${name} PUBLIC include PRIVATE src)
  target_link_libraries(ptxgen_${name} PRIVATE ptxgen_support)
  ptxgen_configure(ptxgen_${name})
endfunction()
