// A burn's shapes, data and kernels, with no device.

#include <cstring>

#include <ptxgen/detail/burn/parameters.hpp>

#include "allotment.hpp"
#include "exact_product.hpp"
#include "support/checks.hpp"
#include "support/process.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

using namespace burn_detail;

constexpr std::size_t kPlenty = std::size_t{80} << 30;

double number_at(const std::vector<std::byte>& bytes, DType dtype, std::int64_t index) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes.at(index * size_of(dtype)), size_of(dtype));
  return decode(dtype, bits);
}

TEST_CASE("every SM gets one tile, and the profiles stay within the buffer and fill it") {
  Random random{6};
  for (int i = 0; i < 300; ++i) {
    DeviceInfo device = describe_device(random.pick(
        {Arch::sm_80, Arch::sm_86, Arch::sm_89, Arch::sm_90a, Arch::sm_100a, Arch::sm_120a}));
    device.sm_count = static_cast<int>(random.size(200));
    const BurnOptions options{.buffer_bytes = static_cast<std::size_t>(random.size(100'000)) << 20};
    INFO(device.name, " with ", device.sm_count, " SMs and ", options.buffer_bytes, " bytes");
    const Allotment allotment{device, kPlenty, options, true};
    CHECK(allotment.buffer_bytes < kPlenty);
    for (const Assignment& job : allotment.assignments) {
      CHECK(job.offset + job.bytes <= allotment.buffer_bytes);
      if (!job.product) continue;
      const ProductPlan& plan = *job.product;
      CHECK(plan.problem.m * plan.problem.n ==
            device.sm_count * plan.config.tile.m * plan.config.tile.n);
      CHECK(plan.copies * plan.copy_bytes <= job.bytes);
      CHECK(plan.copies * plan.copy_bytes > job.bytes / 2);
    }
  }
}

TEST_CASE("the products split the buffer evenly, with at least 4 MB each") {
  const DeviceInfo device = describe_device(Arch::sm_90a);
  const Allotment usual{device, kPlenty, {}, false};
  CHECK(usual.buffer_bytes == 64 * kMegabyte);
  for (std::size_t i = 0; i < 4; ++i) {
    CHECK(usual.assignments[i].offset == i * 16 * kMegabyte);
    CHECK(usual.assignments[i].bytes == 16 * kMegabyte);
  }
  CHECK(usual.warnings.empty());

  const Allotment least{device, kPlenty, {.buffer_bytes = 1}, false};
  CHECK(least.buffer_bytes == 16 * kMegabyte);
  CHECK_CONTAINS(least.warnings.at(0), "memory's 16 MB fit in the 50 MB of L2");
  CHECK(Allotment{device, kPlenty, {.memory_share = 0.9}, false}.buffer_bytes == std::size_t{72}
                                                                                     << 30);
  CHECK(Allotment{device, kPlenty, {.memory_share = 1, .profiles = {BurnProfile::lcg}}, false}
            .buffer_bytes == 64 * kMegabyte);
}

TEST_CASE("each GPU skips what it lacks") {
  const auto reasons = [](Arch arch, bool has_cublaslt) {
    std::string text;
    for (const BurnProfileReport& profile :
         Allotment{describe_device(arch), kPlenty, {}, has_cublaslt}.profiles)
      text += profile.reason + ";";
    return text;
  };
  CHECK(reasons(Arch::sm_75, true) == "cc<80;cc<80;cc<89;cc<89;cc<100;cc<80;;;");
  CHECK(reasons(Arch::sm_86, true) == ";;cc<89;cc<89;cc<100;;;;");
  CHECK(reasons(Arch::sm_100a, false) == ";;;;unsupported;;;;");
  CHECK(reasons(Arch::sm_100a, true) == ";;;;;;;;");
  CHECK(reasons(Arch::sm_120a, false) == ";;;;;;;;");
}

TEST_CASE("the expected product is that of the stored numbers, and no order of adding can round") {
  for (const BurnProfile profile :
       {BurnProfile::fp32_tf32, BurnProfile::fp16_tensor, BurnProfile::fp8_e4m3,
        BurnProfile::fp8_e5m2, BurnProfile::fp64}) {
    for (const std::size_t megabytes : {4, 127}) {
      const ProductPlan plan =
          plan_product(profile, describe_device(Arch::sm_90a), megabytes << 20);
      const ExactProduct exact{plan};
      const DType dtype = plan.problem.dtype;
      const std::int64_t depth = plan.depth();
      INFO(to_string(profile), " with K = ", depth);
      for (int row = 0; row < kPeriodOfA; ++row) {
        const int column = row * 5;
        std::array<double, 2> by_sign{};
        double of_128 = 0;
        double most_of_128 = 0;
        for (std::int64_t k = 0; k < depth; ++k) {
          const double term = number_at(exact.a, dtype, row * depth + k) *
                              number_at(exact.b, dtype, column % kPeriodOfB * depth + k);
          by_sign[term < 0 ? 1 : 0] += std::abs(term);
          of_128 = (k % 128 == 0 ? 0 : of_128) + std::abs(term);
          most_of_128 = std::max(most_of_128, of_128);
        }
        CHECK(number_at(exact.expected, sum_dtype(plan.problem), row * kExpectedColumns + column) ==
              by_sign[0] - by_sign[1]);
        CHECK(std::max(by_sign[0], by_sign[1]) < (dtype == DType::f64 ? 0x1p53 : 0x1p24));
        if (size_of(dtype) == 1) CHECK(most_of_128 < 0x1p14);
      }
    }
  }
}

TEST_CASE("the burn kernels assemble cleanly") {
  for (const Arch arch : {Arch::sm_80, Arch::sm_90a, Arch::sm_100a, Arch::sm_120a}) {
    for (const std::size_t megabytes : {1, 64}) {
      const BurnOptions options{
          .buffer_bytes = megabytes << 20,
          .backend = arch == Arch::sm_100a ? BurnBackend::native : BurnBackend::generated};
      for (const Assignment& job :
           Allotment{describe_device(arch), kPlenty, options, false}.assignments) {
        INFO(to_string(job.profile), " on ", to_string(arch));
        if (job.product)
          CHECK(assembler_complaints(generate_product(*job.product).ptx, arch) == "");
      }
    }
  }
  for (const BurnProfile profile :
       {BurnProfile::fp8_e4m3, BurnProfile::fp64, BurnProfile::lcg, BurnProfile::memory}) {
    for (const KernelSource& kernel : generate_burn(profile, describe_device(Arch::sm_90a))) {
      CHECK(assembler_complaints(kernel.ptx, kernel.arch) == "");
      if (profile >= BurnProfile::lcg) CHECK_CONTAINS(kernel.ptx, ".target sm_50\n");
    }
  }
  CHECK_REFUSED("has a kernel for sm_120a",
                generate_burn(BurnProfile::fp4_e2m1, describe_device(Arch::sm_100a)));
}

}  // namespace
}  // namespace ptxgen::test
