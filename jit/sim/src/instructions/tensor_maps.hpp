#pragma once

#include "step.hpp"
#include "tensor_map.hpp"

namespace ptxgen::sim {

/// The tensor map at the address that is the lane's `source`.
[[nodiscard]] EncodedMap read_map(const Step& step, int lane, std::size_t source);

}  // namespace ptxgen::sim
