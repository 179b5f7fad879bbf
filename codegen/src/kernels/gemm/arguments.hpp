#pragma once

#include <optional>

#include <ptxgen/detail/gemm/parameters.hpp>
#include <ptxgen/ptx/kernel.hpp>

/// Reading a kernel's struct parameters. An offset is the `offsetof` a field.
namespace ptxgen::gemm_detail {

class TensorArgument {
 public:
  TensorArgument(const ptx::StructParam& parameter, std::size_t offset)
      : parameter_{parameter}, offset_{offset} {}

  [[nodiscard]] ptx::Val<ptx::u64> address() const { return word(offsetof(Tensor, address)); }
  [[nodiscard]] ptx::Val<ptx::u64> pitch() const { return word(offsetof(Tensor, pitch)); }
  [[nodiscard]] ptx::Val<ptx::u64> batch_bytes() const {
    return word(offsetof(Tensor, batch_bytes));
  }

  /// Of one member of the batch.
  [[nodiscard]] ptx::Global<ptx::u8> start(const std::optional<ptx::Val<ptx::u32>>& member) const {
    const auto first = parameter_.field<ptx::Global<ptx::u8>>(offset_ + offsetof(Tensor, address));
    return member ? first[ptx::convert<ptx::u64>(*member) * batch_bytes()] : first;
  }

 private:
  [[nodiscard]] ptx::Val<ptx::u64> word(std::size_t offset) const {
    return parameter_.field<ptx::u64>(offset_ + offset);
  }

  const ptx::StructParam& parameter_;
  std::size_t offset_;
};

inline tile::Divisor<ptx::Val<ptx::u32>> divisor_at(const ptx::StructParam& parameter,
                                                    std::size_t offset) {
  using Host = tile::Divisor<std::uint32_t>;
  return {parameter.field<ptx::u32>(offset + offsetof(Host, value)),
          parameter.field<ptx::u32>(offset + offsetof(Host, multiplier)),
          parameter.field<ptx::u32>(offset + offsetof(Host, shift))};
}

}  // namespace ptxgen::gemm_detail
