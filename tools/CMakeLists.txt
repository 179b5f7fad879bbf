# All of the command but its argument parsing, so that tests can link it.
add_library(ptxgen_tools STATIC
  bench/decode_bench.cpp
  bench/decode_sweep.cpp
  bench/gemm_bench.cpp
  bench/grouped_bench.cpp
  bench/timing.cpp
  command/arguments.cpp
  command/bench.cpp
  command/bench_chart.cpp
  command/bench_decode.cpp
  command/bench_jit.cpp
  command/bench_launch.cpp
  command/bench_sweep.cpp
  command/burn.cpp
  command/burn_chart.cpp
  command/burn_metrics.cpp
  command/burn_options.cpp
  command/burn_report.cpp
  command/cache.cpp
  command/cache_warm.cpp
  command/check.cpp
  command/child.cpp
  command/compile.cpp
  command/decode.cpp
  command/decode_flags.cpp
  command/devices.cpp
  command/emit.cpp
  command/flags.cpp
  command/grouped.cpp
  command/grouped_flags.cpp
  command/info.cpp
  command/plan.cpp
  command/plan_chart.cpp
  command/report.cpp
  command/run.cpp
  command/run_ptx.cpp
  command/selftest.cpp
  command/selftest_paths.cpp
  command/signals.cpp
  command/sim.cpp
  command/tune.cpp
  formats/csv.cpp
  formats/element.cpp
  formats/npy.cpp
  formats/suite.cpp
  formats/svg.cpp
  formats/unicode.cpp)
target_include_directories(ptxgen_tools PUBLIC .)
target_link_libraries(ptxgen_tools PUBLIC ptxgen::burn ptxgen::checkpoint ptxgen::oracle ptxgen::sim ptxgen_support nlohmann_json::nlohmann_json)
target_compile_definitions(ptxgen_tools PUBLIC PTXGEN_VERSION="${PROJECT_VERSION}")
ptxgen_configure(ptxgen_tools)
target_link_libraries(ptxgen_tools PRIVATE ptxgen_sim_session)
set_property(SOURCE command/sim.cpp PROPERTY COMPILE_DEFINITIONS
  PTXGEN_STAND_IN_FOLDER="${PTXGEN_STAND_IN_FOLDER}")

add_executable(ptxgen command/command_line.cpp command/flag_syntax.cpp command/help.cpp command/main.cpp)
target_link_libraries(ptxgen PRIVATE ptxgen_tools CLI11::CLI11)
ptxgen_configure(ptxgen)
if(TARGET ptxgen_cuda_runtime)
  add_dependencies(ptxgen ptxgen_cuda_runtime)
endif()

# Under this name, the command is `ptxgen burn`.
add_custom_command(TARGET ptxgen POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink ptxgen $<TARGET_FILE_DIR:ptxgen>/ptxgen-burn)

# The cost models, for tools/costs/fit.py.
add_library(ptxgen_costs MODULE costs/decode_model.cpp costs/model.cpp)
target_link_libraries(ptxgen_costs PRIVATE ptxgen::codegen ptxgen_support)
ptxgen_configure(ptxgen_costs)
if(NOT PTXGEN_BUILD_TESTS)
  set_target_properties(ptxgen_costs PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
