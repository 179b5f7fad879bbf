ptxgen_add_suite(gpu
  SOURCES
    main.cpp
    burn_test.cpp
    command_test.cpp
    conformance_test.cpp
    context_test.cpp
    jit_test.cpp
    module_test.cpp
    routes_test.cpp
  LIBRARIES ptxgen_device_tests ptxgen_tools ptxgen_cuda_headers)

# A kernel that fails takes its context with it, so those tests start a process of their own.
add_executable(failing_kernel failing_kernel.cpp)
target_link_libraries(failing_kernel PRIVATE ptxgen_test_support)
ptxgen_configure(failing_kernel)
add_dependencies(gpu_tests ptxgen failing_kernel use_driver)
