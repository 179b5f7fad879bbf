#pragma once

#include <ptxgen/detail/gemm/blueprint.hpp>

/// What stands at the top of every kernel that is made of tiles.
namespace ptxgen {

inline void describe(ptx::Kernel& k, const std::string& config, const tile::SharedPlan& memory) {
  k.add_header_line(config);
  k.add_header_line("");
  for (const std::string& line : memory.describe()) k.add_header_line(line);
}

inline ptx::Val<ptx::u64> map_parameter(ptx::Kernel& k, std::string_view name) {
  return k.struct_param(name, gemm_detail::kTensorMapBytes, gemm_detail::kTensorMapAlignment)
      .address()
      .named(name);
}

}  // namespace ptxgen
