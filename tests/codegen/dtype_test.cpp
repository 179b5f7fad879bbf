#include <ptxgen/dtype.hpp>

#include <bit>
#include <cmath>

#include <ptxgen/arch.hpp>

#include "support/checks.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

TEST_CASE("known values have their known bits") {
  CHECK(encode(DType::bf16, 1) == 0x3f80);
  CHECK(encode(DType::f16, -2) == 0xc000);
  CHECK(encode(DType::f16, 65504) == 0x7bff);
  CHECK(encode(DType::f16, 65520) == 0x7c00);
  CHECK(encode(DType::f16, std::ldexp(1, -24)) == 1);
  CHECK(encode(DType::e4m3, 448) == 0x7e);
  CHECK(std::isnan(decode(DType::e4m3, encode(DType::e4m3, 500))));
  CHECK(encode(DType::e5m2, 57344) == 0x7b);
  CHECK(encode(DType::tf32, 1 + std::ldexp(1, -10)) == 0x3f802000);
}

TEST_CASE("every small float survives a round trip, and halfway cases go to the even one") {
  for (const DType dtype : {DType::bf16, DType::f16, DType::e4m3, DType::e5m2}) {
    int faults = 0;
    for (std::uint64_t bits = 0; bits < std::uint64_t{1} << (8 * size_of(dtype)); ++bits) {
      const double value = decode(dtype, bits);
      const double next = decode(dtype, bits + 1);
      if (!std::isnan(value) && encode(dtype, value) != bits) ++faults;
      if (!std::isfinite(value) || !std::isfinite(next)) continue;
      if (encode(dtype, (value + next) / 2) != bits + bits % 2) ++faults;
      if (rounding_error(dtype, value) != std::abs(next - value) / 2) ++faults;
    }
    CHECK(faults == 0);
  }
}

TEST_CASE("f32 and f64 agree with the host's") {
  Random random{1};
  for (int i = 0; i < 10000; ++i) {
    const double value = std::ldexp(static_cast<double>(random.bits()), random.between(-230, 60));
    CHECK(encode(DType::f32, value) == std::bit_cast<std::uint32_t>(static_cast<float>(value)));
    CHECK(encode(DType::f64, value) == std::bit_cast<std::uint64_t>(value));
  }
}

TEST_CASE("names are read in any letter case, and a wrong one lists the choices") {
  CHECK(parse_dtype(" BF16") == DType::bf16);
  CHECK(parse_arch("SM_90a") == Arch::sm_90a);
  CHECK_REFUSED("dtype is 'int4', but must be one of bf16, f16", parse_dtype("int4"));
  CHECK(parse_dtype("INT8") == DType::s8);
}

TEST_CASE("integers round to even and stop at their limits") {
  CHECK(encode(DType::s8, -2.5) == 0xfe);
  CHECK(decode(DType::s8, encode(DType::s8, -1000)) == -128);
  CHECK(decode(DType::s32, encode(DType::s32, 1e20)) == 0x7fffffff);
}

TEST_CASE("a target with an `a` runs on its own GPU alone") {
  CHECK(best_arch_for(90) == Arch::sm_90a);
  CHECK(best_arch_for(72) == Arch::sm_70);
  CHECK(best_arch_for(121) == Arch::sm_121a);
  CHECK(best_arch_for(130) == Arch::sm_121);
  CHECK(can_run(Arch::sm_90a, Arch::sm_80));
  CHECK_FALSE(can_run(Arch::sm_100a, Arch::sm_90a));
  CHECK_FALSE(can_run(Arch::sm_80, Arch::sm_90));
}

}  // namespace
}  // namespace ptxgen::test
