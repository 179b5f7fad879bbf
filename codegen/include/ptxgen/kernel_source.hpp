#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <ptxgen/arch.hpp>

namespace ptxgen {

struct KernelParameter {
  std::string name{};
  std::size_t bytes = 0;
};

/// A kernel's PTX together with what a launch of it needs.
struct KernelSource {
  std::string name{};
  std::string ptx{};
  Arch arch = Arch::sm_90a;
  std::vector<KernelParameter> parameters{};
  int block_size = 0;    ///< The threads it was written for, or 0 if any number will do.
  int shared_bytes = 0;  ///< Dynamic shared memory per block.
  int cluster_size = 1;  ///< Blocks per cluster, along x.
};

}  // namespace ptxgen
