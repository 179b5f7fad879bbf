#pragma once

#include <ptxgen/burn.hpp>

#include "command/commands.hpp"

namespace ptxgen::tools {

/// What the flags ask for, less the callbacks.
[[nodiscard]] BurnOptions burn_options_of(const BurnFlags& flags);

}  // namespace ptxgen::tools
