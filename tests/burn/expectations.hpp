#pragma once

#include <algorithm>

#include <ptxgen/burn.hpp>

#include "support/checks.hpp"

/// What a burn must give, on a GPU as on the simulator.
namespace ptxgen::test {

inline BurnGpuReport burn_one(const Device& device, const BurnOptions& options) {
  return burn({&device, 1}, options).gpus.at(0);
}

inline std::vector<BurnProfileReport> profiles_that_ran(const BurnGpuReport& gpu) {
  std::vector<BurnProfileReport> ran = gpu.profiles;
  std::erase_if(ran, [](const BurnProfileReport& profile) { return profile.launches == 0; });
  return ran;
}

inline void expect_healthy(const BurnGpuReport& gpu, std::size_t profiles) {
  for (const std::string& error : gpu.errors) CHECK(error == "");
  CHECK(gpu.faults.empty());
  CHECK(gpu.status <= BurnStatus::degraded);
  CHECK(profiles_that_ran(gpu).size() == profiles);
}

inline void expect_work_on_every_sm(const BurnGpuReport& gpu) {
  for (const BurnProfileReport& profile : profiles_that_ran(gpu)) {
    CAPTURE(to_string(profile.profile));
    CHECK(std::ssize(profile.sms) == gpu.device.sm_count);
    if (profile.k == 0) continue;
    double results = 0;
    for (const auto& [sm, work] : profile.sms) results += static_cast<double>(work.results);
    CHECK(2 * results * static_cast<double>(profile.k) ==
          doctest::Approx(profile.work).epsilon(1e-9));
  }
}

/// There is one fault for each profile, of one result.
inline void expect_injection_placed(const BurnGpuReport& gpu, const BurnInjection& injection) {
  const std::vector<BurnProfileReport> ran = profiles_that_ran(gpu);
  CHECK(gpu.status == BurnStatus::fault);
  REQUIRE(gpu.faults.size() == ran.size());
  for (std::size_t i = 0; i < ran.size(); ++i) {
    const BurnFault& fault = gpu.faults[i];
    CAPTURE(to_string(ran[i].profile));
    CHECK(fault.profile == ran[i].profile);
    CHECK(fault.sm == (ran[i].sms.empty() ? std::nullopt : injection.sm));
    CHECK(fault.count == 1);
    CHECK(fault.address != 0);
    CHECK((injection.is_nan ? fault.bits > 1 : fault.bits == 1));
  }
}

}  // namespace ptxgen::test
