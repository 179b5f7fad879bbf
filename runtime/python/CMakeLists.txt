find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(ptxgen_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  src/call.cpp
  src/decode.cpp
  src/emit.cpp
  src/grouped.cpp
  src/layers.cpp
  src/layout.cpp
  src/library.cpp
  src/matmul.cpp
  src/module.cpp
  src/tensor.cpp)
target_link_libraries(ptxgen_python PRIVATE ptxgen::checkpoint ptxgen::sim ptxgen_dlpack ptxgen_support)
target_compile_definitions(ptxgen_python PRIVATE PTXGEN_VERSION="${PROJECT_VERSION}")
target_link_options(ptxgen_python PRIVATE LINKER:--exclude-libs,ALL)
ptxgen_configure(ptxgen_python)

set(package ${PROJECT_BINARY_DIR}/python/ptxgen)
set_target_properties(ptxgen_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS ptxgen_python DESTINATION ptxgen)
  install(TARGETS ptxgen DESTINATION ptxgen/bin)
else()
  # With links to the rest, the package can be imported from the build folder.
  file(GLOB parts CONFIGURE_DEPENDS LIST_DIRECTORIES ON RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ptxgen ptxgen/*)
  file(MAKE_DIRECTORY ${package})
  foreach(part IN LISTS parts)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ptxgen/${part} ${package}/${part} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${package}/bin SYMBOLIC)
  set(PTXGEN_PYTHON_COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/python
    PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/pycache
    PTXGEN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache ${Python_EXECUTABLE}
    PARENT_SCOPE)
endif()
