#pragma once

#include <cuda.h>

#include <map>
#include <span>

#include "driver/allocations.hpp"
#include "gpu.hpp"

namespace ptxgen::stand_in {

class Kernel;

/// It is never unloaded, since a later finding may name one of its instructions.
struct Module {
  Module(const void* image, sim::Gpu& gpu, Allocations& allocations);

  sim::LoadedModule loaded;
  std::map<std::string, Kernel*> kernels;  ///< Those that the program has asked for.
};

/// A CUfunction, and a CUkernel too.
class Kernel {
 public:
  Kernel(const Module& module, const ptx::ir::Function& function, sim::Gpu& gpu)
      : module_{module}, function_{function}, gpu_{gpu} {}

  [[nodiscard]] const std::string& name() const { return function_.name; }
  [[nodiscard]] const std::vector<ptx::ir::Variable>& parameters() const {
    return function_.parameters;
  }
  /// Where a parameter lies when all are in one buffer.
  [[nodiscard]] std::size_t offset_of(std::size_t parameter) const;

  [[nodiscard]] int attribute(CUfunction_attribute which);
  void set_attribute(CUfunction_attribute which, int value);

  [[nodiscard]] int blocks_per_sm(int threads, std::size_t dynamic_shared_bytes);
  [[nodiscard]] int resident_clusters(const CUlaunchConfig& config);

  void launch(const CUlaunchConfig& config, void** arguments, Stream stream);

 private:
  [[nodiscard]] const sim::Program& program(int dynamic_shared_bytes = 0);
  [[nodiscard]] std::optional<Dim3> directive(std::string_view directive_name) const;
  [[nodiscard]] Dim3 cluster_of(const CUlaunchConfig& config);

  const Module& module_;
  const ptx::ir::Function& function_;
  sim::Gpu& gpu_;
  std::map<int, sim::Program> programs_;  ///< By their dynamic shared memory.
  std::map<CUfunction_attribute, int> chosen_;
};

}  // namespace ptxgen::stand_in
