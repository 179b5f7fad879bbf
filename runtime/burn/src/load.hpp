#pragma once

#include <memory>

#include <ptxgen/detail/cublaslt.hpp>

#include "allotment.hpp"

namespace ptxgen::burn_detail {

/// Where a load runs.
struct Workplace {
  Device device;
  Stream stream;
  DeviceSpan ledger;
  DeviceSpan memory;  ///< The assignment's part of the buffer.
};

struct Effort {
  std::int64_t launches = 0;
  double work = 0;
  std::uint64_t results = 0;  ///< That the SMs must enter in the ledger.
};

/// A profile, compiled for a device.
class Load {
 public:
  Load() = default;
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;
  virtual ~Load() = default;

  /// Puts back what the other profiles have overwritten.
  virtual void begin_turn() {}

  /// Enqueues work and its checks, for a time in proportion to `passes`.
  virtual Effort enqueue(std::uint32_t passes) = 0;

  /// For work that enters nothing in the ledger: whether the last of it has left a result.
  [[nodiscard]] virtual bool has_left_result() const { return true; }

  [[nodiscard]] virtual DeviceSpan output() const = 0;
};

/// By cuBLASLt if that is given, and then it throws `unsupported` if cuBLASLt refuses.
[[nodiscard]] std::unique_ptr<Load> product_load(const Workplace& place, const ProductPlan& plan,
                                                 const detail::CublasLt* cublaslt);
[[nodiscard]] std::unique_ptr<Load> lcg_load(const Workplace& place, std::size_t bytes);
[[nodiscard]] std::unique_ptr<Load> memory_load(const Workplace& place, std::size_t bytes);

}  // namespace ptxgen::burn_detail
