#pragma once

#include <ptxgen/detail/cuda.hpp>
#include <ptxgen/detail/memo.hpp>
#include <ptxgen/kernels/decode.hpp>

#include "token_rows.hpp"

/// What the product, the gather and the quantizer have in common on the host.
namespace ptxgen::detail {

inline constexpr int kRowAlignment = 16;

/// Only the kernels for a target with wgmma wait for the launch before them.
inline bool uses_pdl(const DecodeOptions& options, Arch arch) {
  return options.pdl && has_wgmma(arch);
}

/// For a kernel that runs while the product after it starts to load its weights.
inline Function load_beside_product(const Device& device, const std::string& key,
                                    const std::function<KernelSource()>& generate) {
  Function kernel = load_built_in(device, key, generate);
  prefer_shared_memory(device, key);
  return kernel;
}

inline Function load_token_kernel(const Device& device, std::string_view name, DType dtype,
                                  Arch arch, KernelSource (*generate)(DType, Arch)) {
  return load_beside_product(device, formatted("{} {} {}", name, to_string(dtype), to_string(arch)),
                             [&] { return generate(dtype, arch); });
}

inline Footprint token_scales_of(DeviceSpan scales, std::int64_t m) {
  return TokenRows{"token_scales", scales, m, 1, {}, sizeof(float)}.checked();
}

}  // namespace ptxgen::detail
