# A user's project. With SOURCE it fetches ptxgen from that git URL, and otherwise finds it installed.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES C CXX)

if(SOURCE)
  include(FetchContent)
  FetchContent_Declare(ptxgen GIT_REPOSITORY ${SOURCE} GIT_TAG ${REVISION})
  FetchContent_MakeAvailable(ptxgen)
else()
  find_package(ptxgen 0.1 REQUIRED COMPONENTS codegen)
endif()

function(add_program file)
  cmake_path(GET file STEM name)
  add_executable(${name} ${file})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

add_program(saxpy.cpp ptxgen::codegen)
if(TARGET ptxgen::runtime)
  add_program(gemm.cpp ptxgen::oracle ptxgen::sim)
  add_program(gemm_in_c.c ptxgen::c)
endif()
