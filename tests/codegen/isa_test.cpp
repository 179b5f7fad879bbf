// What ptxgen says of each target, against ptxas.

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/support/format.hpp>

#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;

/// A kernel that uses `shared_bytes` of static shared memory.
std::string kernel_for(Arch target, int version, int shared_bytes = 4) {
  return formatted(
      ".version {}\n.target {}\n.address_size 64\n"
      ".entry k() {{ .shared .b8 s[{}]; st.volatile.shared.u8 [s], 1; ret; }}\n",
      isa::version_text(version), to_string(target), shared_bytes);
}

TEST_CASE("each target has ptxas's first PTX version and limit of static shared memory") {
  for (const Arch arch : all_archs()) {
    const int first = lowest_ptx_version(arch);
    const int most = to_string(arch).ends_with('a') ? max_shared_bytes(arch) : 48 << 10;
    const int before = first == 90 ? 88 : first == 80 ? 78 : first - 1;
    for (const auto& [version, bytes] : {std::pair{first, most}, {first, most + 1}, {before, 4}}) {
      const std::string text = kernel_for(arch, version, bytes);
      const bool is_right = version == first && bytes == most;
      CAPTURE(text);
      // The manual gives sm_88 version 9.0, but ptxas takes earlier ones too.
      const bool is_let_through = arch == Arch::sm_88 && version == before;
      CHECK((assemble(text, arch).status == 0) == (is_right || is_let_through));
      CHECK(validate(parse(text, "k")).empty() == is_right);
    }
  }
}

TEST_CASE("can_run agrees with ptxas on which GPU takes which target") {
  for (const Arch gpu : all_archs()) {
    if (sm_number(gpu) < 89 || best_arch_for(sm_number(gpu)) != gpu) continue;
    for (const Arch target : all_archs()) {
      if (sm_number(target) < 88) continue;
      INFO(to_string(gpu), " and ", to_string(target));
      CHECK(can_run(gpu, target) == (assemble(kernel_for(target, 90), gpu).status == 0));
    }
  }
}

TEST_CASE("a GPU that is not known gets the richest target that it is sure to run") {
  using enum Arch;
  for (const auto& [capability, arch] : {std::pair{53, sm_52},
                                         {72, sm_70},
                                         {88, sm_88},
                                         {91, sm_90},
                                         {101, sm_100},
                                         {102, sm_100f},
                                         {103, sm_103a},
                                         {107, sm_103f},
                                         {110, sm_110a},
                                         {121, sm_121a},
                                         {122, sm_121f},
                                         {130, sm_121}})
    CHECK(to_string(best_arch_for(capability)) == to_string(arch));
}

}  // namespace
}  // namespace ptxgen::test
