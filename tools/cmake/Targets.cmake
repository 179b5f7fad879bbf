# What every target of the project has in common.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER "")
  endif()
endif()

function(ptxgen_configure target)
  # A shared library has the C interface, whose users need no C++.
  get_target_property(type ${target} TYPE)
  if(NOT type STREQUAL SHARED_LIBRARY)
    target_compile_features(${target} PUBLIC cxx_std_20)
  endif()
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

# Makes `ptxgen_<name>` the library `ptxgen::<name>`, with the public headers of the `include` folder
# beside its list file.
function(ptxgen_publish name)
  set(target ptxgen_${name})
  add_library(ptxgen::${name} ALIAS ${target})
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
  ptxgen_use(${target} ptxgen_support)
  ptxgen_configure(${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  if(NOT PTXGEN_INSTALL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  set_property(GLOBAL APPEND PROPERTY ptxgen_libraries ${target})
endfunction()

function(ptxgen_add_layer name)
  add_library(ptxgen_${name} STATIC ${ARGN})
  ptxgen_publish(${name})
endfunction()

# Libraries of headers alone, which the installed package does not need.
function(ptxgen_use target)
  foreach(library IN LISTS ARGN)
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:${library}>)
  endforeach()
endfunction()
