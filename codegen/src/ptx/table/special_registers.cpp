#include <algorithm>

#include "ptx/table/table.hpp"

namespace ptxgen::ptx::isa {
namespace {

constexpr Needs kSm80Reserved{Arch::sm_80, 76};

// clang-format off
constexpr SpecialRegister kRegisters[] = {
  {"tid.x"},    {"tid.y"},    {"tid.z"},    {"tid.w"},
  {"ntid.x"},   {"ntid.y"},   {"ntid.z"},   {"ntid.w"},
  {"ctaid.x"},  {"ctaid.y"},  {"ctaid.z"},  {"ctaid.w"},
  {"nctaid.x"}, {"nctaid.y"}, {"nctaid.z"}, {"nctaid.w"},
  {"laneid"},   {"warpid"},   {"nwarpid"},  {"smid"},  {"nsmid"},  {"gridid", Type::u64},
  {"lanemask_eq"}, {"lanemask_le"}, {"lanemask_lt"}, {"lanemask_ge"}, {"lanemask_gt"},

  // Time, and performance counters
  {"clock"}, {"clock_hi", Type::u32, since(50)}, {"clock64", Type::u64},
  {"globaltimer", Type::u64}, {"globaltimer_lo"}, {"globaltimer_hi"},
  {"pm0"}, {"pm1"}, {"pm2"}, {"pm3"}, {"pm4"}, {"pm5"}, {"pm6"}, {"pm7"},
  {"pm0_64", Type::u64}, {"pm1_64", Type::u64}, {"pm2_64", Type::u64}, {"pm3_64", Type::u64},
  {"pm4_64", Type::u64}, {"pm5_64", Type::u64}, {"pm6_64", Type::u64}, {"pm7_64", Type::u64},

  // What the driver sets
  {"envreg0"},  {"envreg1"},  {"envreg2"},  {"envreg3"},  {"envreg4"},  {"envreg5"},  {"envreg6"},  {"envreg7"},
  {"envreg8"},  {"envreg9"},  {"envreg10"}, {"envreg11"}, {"envreg12"}, {"envreg13"}, {"envreg14"}, {"envreg15"},
  {"envreg16"}, {"envreg17"}, {"envreg18"}, {"envreg19"}, {"envreg20"}, {"envreg21"}, {"envreg22"}, {"envreg23"},
  {"envreg24"}, {"envreg25"}, {"envreg26"}, {"envreg27"}, {"envreg28"}, {"envreg29"}, {"envreg30"}, {"envreg31"},
  {"current_graph_exec", Type::u64, since(80)},

  // Shared memory
  {"dynamic_smem_size",          Type::u32, since(41)},
  {"total_smem_size",            Type::u32, since(41)},
  {"aggr_smem_size",             Type::u32, {Arch::sm_90, 81}},
  {"reserved_smem_offset_begin", Type::u32, kSm80Reserved},
  {"reserved_smem_offset_end",   Type::u32, kSm80Reserved},
  {"reserved_smem_offset_cap",   Type::u32, kSm80Reserved},
  {"reserved_smem_offset_0",     Type::u32, kSm80Reserved},
  {"reserved_smem_offset_1",     Type::u32, kSm80Reserved},

  // Clusters
  {"is_explicit_cluster", Type::pred, kSm90},
  {"cluster_ctarank",  Type::u32, kSm90}, {"cluster_nctarank", Type::u32, kSm90},
  {"clusterid.x",      Type::u32, kSm90}, {"clusterid.y",      Type::u32, kSm90},
  {"clusterid.z",      Type::u32, kSm90}, {"clusterid.w",      Type::u32, kSm90},
  {"nclusterid.x",     Type::u32, kSm90}, {"nclusterid.y",     Type::u32, kSm90},
  {"nclusterid.z",     Type::u32, kSm90}, {"nclusterid.w",     Type::u32, kSm90},
  {"cluster_ctaid.x",  Type::u32, kSm90}, {"cluster_ctaid.y",  Type::u32, kSm90},
  {"cluster_ctaid.z",  Type::u32, kSm90}, {"cluster_ctaid.w",  Type::u32, kSm90},
  {"cluster_nctaid.x", Type::u32, kSm90}, {"cluster_nctaid.y", Type::u32, kSm90},
  {"cluster_nctaid.z", Type::u32, kSm90}, {"cluster_nctaid.w", Type::u32, kSm90},
};
// clang-format on

}  // namespace

std::span<const SpecialRegister> special_registers() { return kRegisters; }

std::optional<std::uint32_t> find_special_register(std::string_view name) {
  const auto* found = std::ranges::find(kRegisters, name, &SpecialRegister::name);
  if (found == std::end(kRegisters)) return std::nullopt;
  return static_cast<std::uint32_t>(found - kRegisters);
}

}  // namespace ptxgen::ptx::isa
