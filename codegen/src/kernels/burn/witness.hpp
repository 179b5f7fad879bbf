#pragma once

#include <functional>

#include <ptxgen/detail/burn/parameters.hpp>
#include <ptxgen/ptx/instructions.hpp>

namespace ptxgen::burn_detail {

/// A thread's part in checking results, and in keeping its SM's record.
class Witness {
 public:
  /// Finds a result's place in memory by its tag.
  using Locator = std::function<ptx::Global<ptx::Dynamic>(const ptx::Val<ptx::u32>&)>;

  /// One thread of each block is the `clerk`. Results have the type `type`.
  Witness(ptx::Kernel& k, const ptx::Global<ptx::u8>& ledger, const ptx::Val<ptx::u32>& sm,
          const ptx::Val<ptx::pred>& is_clerk, ptx::Type type);

  /// The result, spoilt if the host has ordered that and it has not been done yet.
  [[nodiscard]] ptx::Value tampered(const ptx::Value& result) const;

  /// Compares without a branch, so that the loads of many expected values can overlap.
  void expect(const ptx::Value& result, const ptx::Value& expected, ptx::In<ptx::u32> tag) const;

  /// Records a wrong result, if there has been one since the last call.
  void report(const Locator& locate) const;

  /// Records the whole block's number of results, and the time since the constructor.
  void sign_off(ptx::In<ptx::u64> results) const;

 private:
  [[nodiscard]] ptx::Global<ptx::u64> field(std::size_t offset) const;

  ptx::Kernel& k_;
  ptx::Global<ptx::u8> record_;
  ptx::Val<ptx::pred> is_clerk_;
  ptx::Val<ptx::u64> start_;
  ptx::Var<ptx::Dynamic> flip_;
  ptx::Var<ptx::Dynamic> wrong_bits_;
  ptx::Var<ptx::u32> wrong_tag_;
};

/// The number of the SM that runs this thread, as an index into the ledger.
[[nodiscard]] ptx::Val<ptx::u32> own_sm(ptx::Kernel& k);

}  // namespace ptxgen::burn_detail
