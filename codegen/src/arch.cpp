#include <ptxgen/arch.hpp>

#include <algorithm>
#include <array>

#include <ptxgen/device_info.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen {
namespace {

/// Up to CUDA 12.9, the GPU that is now 11.0 called itself 10.1. It is not of sm_100's family.
constexpr int family_of(int capability) { return capability == 101 ? 0 : capability / 10; }

struct Target {
  Arch arch;
  std::string_view name;
  int sm;
  int ptx_version;
  int shared_kib;

  [[nodiscard]] bool is_specific() const { return name.back() == 'a'; }
  [[nodiscard]] bool is_family() const { return name.back() == 'f'; }

  [[nodiscard]] bool runs_on(int capability) const {
    if (is_specific()) return capability == sm;
    return capability >= sm && (!is_family() || family_of(capability) == family_of(sm));
  }
};

// In the order of Arch.
constexpr std::array kTargets{
    Target{Arch::sm_50, "sm_50", 50, 40, 48},       Target{Arch::sm_52, "sm_52", 52, 41, 48},
    Target{Arch::sm_60, "sm_60", 60, 50, 48},       Target{Arch::sm_61, "sm_61", 61, 50, 48},
    Target{Arch::sm_70, "sm_70", 70, 60, 96},       Target{Arch::sm_75, "sm_75", 75, 63, 64},
    Target{Arch::sm_80, "sm_80", 80, 70, 163},      Target{Arch::sm_86, "sm_86", 86, 71, 99},
    Target{Arch::sm_87, "sm_87", 87, 74, 163},      Target{Arch::sm_89, "sm_89", 89, 78, 99},
    Target{Arch::sm_90, "sm_90", 90, 78, 227},      Target{Arch::sm_90a, "sm_90a", 90, 80, 227},
    Target{Arch::sm_100, "sm_100", 100, 86, 227},   Target{Arch::sm_100a, "sm_100a", 100, 86, 227},
    Target{Arch::sm_120, "sm_120", 120, 87, 99},    Target{Arch::sm_120a, "sm_120a", 120, 87, 99},
    Target{Arch::sm_88, "sm_88", 88, 90, 99},       Target{Arch::sm_100f, "sm_100f", 100, 88, 227},
    Target{Arch::sm_103, "sm_103", 103, 88, 227},   Target{Arch::sm_103a, "sm_103a", 103, 88, 227},
    Target{Arch::sm_103f, "sm_103f", 103, 88, 227}, Target{Arch::sm_110, "sm_110", 110, 90, 227},
    Target{Arch::sm_110a, "sm_110a", 110, 90, 227}, Target{Arch::sm_110f, "sm_110f", 110, 90, 227},
    Target{Arch::sm_120f, "sm_120f", 120, 88, 99},  Target{Arch::sm_121, "sm_121", 121, 88, 99},
    Target{Arch::sm_121a, "sm_121a", 121, 88, 99},  Target{Arch::sm_121f, "sm_121f", 121, 88, 99},
};

template <class Field>
constexpr auto column(Field Target::*field) {
  std::array<Field, kTargets.size()> values{};
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = kTargets[i].*field;
  return values;
}

constexpr auto kArchs = column(&Target::arch);
constexpr auto kNames = column(&Target::name);

const Target& target_of(Arch arch) {
  const auto index = static_cast<std::size_t>(arch);
  require(index < kTargets.size(), "arch is {}, which is no Arch", static_cast<int>(arch));
  return kTargets[index];
}

}  // namespace

std::span<const Arch> all_archs() { return kArchs; }
std::string_view to_string(Arch arch) { return target_of(arch).name; }
Arch parse_arch(std::string_view text) { return kArchs[index_of_name("arch", text, kNames)]; }
int sm_number(Arch arch) { return target_of(arch).sm; }
int lowest_ptx_version(Arch arch) { return target_of(arch).ptx_version; }
int max_shared_bytes(Arch arch) { return target_of(arch).shared_kib * 1024; }

bool has_wgmma(Arch arch) { return arch == Arch::sm_90a; }
bool has_fp8_conversions(Arch arch) { return sm_number(arch) >= 89; }

bool has_tensor_memory(Arch arch) {
  return can_run(arch, Arch::sm_100f) || can_run(arch, Arch::sm_110f);
}

bool can_move_registers(Arch arch) {
  return target_of(arch).is_specific() || target_of(arch).is_family();
}

bool can_run(Arch arch, Arch target) {
  const Target& own = target_of(arch);
  const Target& wanted = target_of(target);
  if (wanted.is_specific()) return arch == target;
  return wanted.runs_on(own.sm) && (!wanted.is_family() || own.is_specific() || own.is_family());
}

Arch best_arch_for(int compute_capability) {
  const Target* best = nullptr;
  for (const Target& target : kTargets) {
    if (target.runs_on(compute_capability) && (best == nullptr || can_run(target.arch, best->arch)))
      best = &target;
  }
  if (best != nullptr) return best->arch;
  fail(ErrorCode::unsupported, "the compute capability is {}.{}, but the lowest known is 5.0",
       compute_capability / 10, compute_capability % 10);
}

DeviceInfo describe_device(Arch arch) {
  return {.name = formatted("nominal {}", to_string(arch)),
          .arch = arch,
          .sm_count = 132,
          .shared_bytes_per_block = max_shared_bytes(arch),
          .l2_bytes = std::size_t{50} << 20,
          .memory_bytes = std::size_t{80} << 30};
}

}  // namespace ptxgen
