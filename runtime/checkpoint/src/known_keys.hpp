#pragma once

#include "config.hpp"

namespace ptxgen::checkpoint {

/// A key that is new to ptxgen may change what the weights mean.
void warn_of_unknown_keys(const std::vector<Config>& configs, const Checkpoint::Warn& warn);

}  // namespace ptxgen::checkpoint
