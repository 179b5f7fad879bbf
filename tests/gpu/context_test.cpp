// Green contexts, and contexts that are reset.

#include <cuda.h>

#include <ptxgen/detail/cuda.hpp>
#include <ptxgen/detail/shared_library.hpp>

#include "device/decode_rig.hpp"
#include "jit/reset.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

template <class Function, class... Args>
void call_driver(const char* name, Args... args) {
  Function* function = nullptr;
  detail::SharedLibrary{"the driver", {"libcuda.so.1"}}.bind(function, name);
  REQUIRE(function(args...) == CUDA_SUCCESS);
}

#define CALL_DRIVER(name, ...) call_driver<decltype(name)>(#name, __VA_ARGS__)

CUgreenCtx make_green_context(unsigned sms, unsigned flags) {
  CUdevResource whole{};
  CUdevResource part{};
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  unsigned parts = 1;
  CALL_DRIVER(cuDeviceGetDevResource, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
  CALL_DRIVER(cuDevSmResourceSplitByCount, &part, &parts, &whole, nullptr, flags, sms);
  CALL_DRIVER(cuDevResourceGenerateDesc, &description, &part, 1U);
  CALL_DRIVER(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  return green;
}

void expect_products_on_16_sms(const Device& device) {
  CHECK(device.info().sm_count == 16);
  DecodeRig rig{{device, oracle::GemmOracle{device, oracle::Reference::cpu}}};
  for (const GemmProblem& problem : {GemmProblem{512, 768, 64}, {16, 128, 8192}, {64, 64, 4097}}) {
    const Product product{Gemm{device, problem}};
    CHECK(product.gemm.plan().sm_count <= 16);
    rig.Rig::expect_match(product);
  }
  rig.expect_match(detail::random_layer({.n = 256, .k = 8192}, 1), {DType::bf16, 4, 8192, 1}, {});
}

TEST_CASE("a green context of 16 SMs is planned for 16, even if it has no room for clusters") {
  for (const unsigned flags : {0U, unsigned{CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING}}) {
    CUgreenCtx green = make_green_context(16, flags);
    CUcontext context = nullptr;
    CALL_DRIVER(cuCtxFromGreenCtx, &context, green);
    const Device device = [&] {
      const detail::ContextScope scope{context};
      return Device::current();
    }();
    expect_products_on_16_sms(device);
    CHECK(&detail::device_of_stream(0, device.create_stream()).backend() == &device.backend());
    CALL_DRIVER(cuGreenCtxDestroy, green);
    CHECK_REFUSED("has been reset or destroyed", device.allocate(1));
  }
}

TEST_CASE("what outlives a reset of its context harms nothing in the next") {
  // Whether the driver hands out the old address again depends on the process's random layout.
  std::string output;
  for (int tries = 0; tries < 20 && (tries == 0 || contains(output, "the address is new")); ++tries)
    output = run_built("use_driver", "reset").out;
  check_outcome_of_reset(output);
}

}  // namespace
}  // namespace ptxgen::test
