// Loads the file that its argument names through the driver's API, and runs `fill` of faults.cu,
// first with as many threads as there are numbers and then with as many as its second argument
// says.

#include <cuda.h>

#include <array>
#include <cstdio>
#include <cstdlib>

namespace {

void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  std::puts(name);
  std::exit(1);
}

}  // namespace

int main(int /*count*/, char** arguments) {
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction fill = nullptr;
  CUdeviceptr out = 0;
  std::array<int, 8> numbers{};
  check(cuInit(0));
  check(cuCtxCreate(&context, nullptr, 0, 0));
  check(cuModuleLoad(&module, arguments[1]));
  check(cuModuleGetFunction(&fill, module, "_Z4fillPi"));
  check(cuMemAlloc(&out, sizeof numbers));

  std::array<void*, 1> pointers{&out};
  check(cuLaunchKernel(fill, 1, 1, 1, numbers.size(), 1, 1, 0, nullptr, pointers.data(), nullptr));
  check(cuMemsetD32(out, 100, numbers.size() - 1));
  std::size_t bytes = sizeof out;
  std::array<void*, 5> packed{CU_LAUNCH_PARAM_BUFFER_POINTER, &out, CU_LAUNCH_PARAM_BUFFER_SIZE,
                              &bytes, CU_LAUNCH_PARAM_END};
  const auto threads = static_cast<unsigned>(std::strtoul(arguments[2], nullptr, 10));
  check(cuLaunchKernel(fill, 1, 1, 1, threads, 1, 1, 0, nullptr, nullptr, packed.data()));
  check(cuMemcpyDtoH(numbers.data(), out, sizeof numbers));
  for (const int number : numbers) std::printf("%d ", number);
}
