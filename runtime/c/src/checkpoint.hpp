#pragma once

#include <ptxgen/checkpoint.hpp>

struct ptxgen_checkpoint {
  ptxgen::Checkpoint checkpoint;
};
