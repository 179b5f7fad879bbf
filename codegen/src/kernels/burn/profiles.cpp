#include <array>

#include <ptxgen/detail/burn/plan.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen {
namespace {

using burn_detail::ProfileFacts;

// In the order of BurnProfile.
constexpr std::array kFacts{
    ProfileFacts{"fp32_tf32", 80, DType::tf32, "fp32"},
    ProfileFacts{"fp16_tensor", 80, DType::f16, "fp16"},
    ProfileFacts{"fp8_e4m3", 89, DType::e4m3, "fp8"},
    ProfileFacts{"fp8_e5m2", 89, DType::e5m2, "fp8"},
    ProfileFacts{"fp4_e2m1", 100, DType::e4m3, "fp4"},
    ProfileFacts{"fp64", 80, DType::f64},
    ProfileFacts{"lcg", 50},
    ProfileFacts{"memory", 50},
};

template <class Make>
constexpr auto for_each_profile(const Make& make) {
  std::array<decltype(make(0)), kFacts.size()> values{};
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = make(i);
  return values;
}

constexpr auto kNames = for_each_profile([](std::size_t i) { return kFacts[i].name; });
constexpr auto kProfiles =
    for_each_profile([](std::size_t i) { return static_cast<BurnProfile>(i); });

}  // namespace

const ProfileFacts& burn_detail::facts_of(BurnProfile profile) {
  const auto index = static_cast<std::size_t>(profile);
  require(index < kFacts.size(), "profile is {}, which is no BurnProfile",
          static_cast<int>(profile));
  return kFacts[index];
}

std::vector<KernelSource> burn_detail::generate_all(const DeviceInfo& device) {
  std::vector kernels{generate_checked_lcg(), generate_memory_write(), generate_memory_check()};
  for (const BurnProfile profile : kProfiles) {
    const ProfileFacts& facts = facts_of(profile);
    if (!facts.dtype || sm_number(device.arch) < facts.lowest_capability) continue;
    kernels.push_back(generate_product_check(facts.dtype == DType::f64 ? DType::f64 : DType::f32));
    for (const ProductPlan& shape : product_shapes(profile, device)) {
      if (!shape.is_e2m1() || multiplies_e2m1(device.arch, false))
        kernels.push_back(generate_product(shape));
    }
  }
  return kernels;
}

std::span<const BurnProfile> all_burn_profiles() { return kProfiles; }
std::string_view to_string(BurnProfile profile) { return burn_detail::facts_of(profile).name; }

BurnProfile parse_burn_profile(std::string_view text) {
  return kProfiles[index_of_name("profile", text, kNames)];
}

std::vector<KernelSource> generate_burn(BurnProfile profile, const DeviceInfo& device) {
  using namespace burn_detail;
  if (profile == BurnProfile::lcg) return {generate_checked_lcg()};
  if (profile == BurnProfile::memory) return {generate_memory_write(), generate_memory_check()};
  const ProductPlan plan = plan_product(profile, device, std::size_t{64} << 20);
  return {generate_product(plan), generate_product_check(sum_dtype(plan.problem))};
}

}  // namespace ptxgen
