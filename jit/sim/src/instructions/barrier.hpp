#pragma once

#include "state.hpp"

namespace ptxgen::sim {

/// Opens the barriers of a block and its cluster that waited only for threads that have ended.
void open_abandoned_barriers(Block& block);

}  // namespace ptxgen::sim
