#pragma once

#include <ptxgen/decode.hpp>
#include <ptxgen/jit.hpp>

#include "formats/suite.hpp"

namespace ptxgen::tools {

inline constexpr std::string_view kDecodeSweepColumns =
    "weights,act,variant,m,n,k,arch,sms,gb_per_s,config,floor_us,us\n";

/// Times up to `count` configs for each row of a suite of layers, and reports a line of CSV for
/// each. It checks no result. Beside m, n and k, the suite has the columns `weights`, `act` and
/// `variant`, which is `plain`, `quantized` for tokens that start as bf16, `rounded`, or `bare` for
/// a workspace of plain memory.
void sweep_decode(const Device& device, const Suite& suite, std::size_t count,
                  const jit::Options& compiling, const std::function<void(std::string)>& report);

}  // namespace ptxgen::tools
