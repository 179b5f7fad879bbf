#pragma once

#include <functional>
#include <mutex>

#include <ptxgen/jit.hpp>

namespace ptxgen::detail {

/// Gets one GPU's PTX loaded, from the cache or by the first route that works.
class Loader {
 public:
  /// Hands PTX or a cubin to the driver.
  using LoadImage = std::function<void*(const std::string&)>;

  [[nodiscard]] void* load(const KernelSource& kernel, const DeviceInfo& device,
                           const LoadImage& load_image);

  void configure(const jit::Options& options);
  [[nodiscard]] jit::Options options();
  [[nodiscard]] std::vector<jit::Loaded> history();

 private:
  std::mutex mutex_;
  std::optional<jit::Options> options_;
  std::vector<jit::Loaded> history_;
};

}  // namespace ptxgen::detail
