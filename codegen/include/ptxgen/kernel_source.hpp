#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <ptxgen/arch.hpp>
#include <ptxgen/ptx/types.hpp>

namespace ptxgen {

struct KernelParameter {
  std::string name{};
  std::size_t bytes = 0;
};

/// A line of PTX, from 1, and the line of C++ that emitted it.
struct Origin {
  int ptx_line = 0;
  ptx::Where where{};
};

/// A kernel's PTX together with what a launch of it needs.
struct KernelSource {
  std::string name{};
  std::string ptx{};
  Arch arch = Arch::sm_90a;
  std::vector<KernelParameter> parameters{};
  int block_size = 0;             ///< The threads it was written for, or 0 if any number will do.
  int shared_bytes = 0;           ///< Dynamic shared memory per block.
  int cluster_size = 1;           ///< Blocks per cluster, along x.
  std::vector<Origin> origins{};  ///< In order. The simulator's findings name them.
};

}  // namespace ptxgen
