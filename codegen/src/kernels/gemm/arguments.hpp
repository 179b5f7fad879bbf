#pragma once

#include <ptxgen/detail/gemm/parameters.hpp>

#include "kernels/preamble.hpp"
#include "tile/kernel_reduction.hpp"

/// Reading a kernel's struct parameters. An offset is the `offsetof` a field.
namespace ptxgen::gemm_detail {

class TensorArgument {
 public:
  TensorArgument(const ptx::StructParam& parameter, std::size_t offset, std::string name = "matrix")
      : parameter_{parameter}, offset_{offset}, name_{std::move(name)} {}

  [[nodiscard]] ptx::Val<ptx::u64> address() const {
    return word(offsetof(Tensor, address), "_address");
  }
  [[nodiscard]] ptx::Val<ptx::u64> pitch() const { return word(offsetof(Tensor, pitch), "_pitch"); }
  [[nodiscard]] ptx::Val<ptx::u64> batch_bytes() const {
    return word(offsetof(Tensor, batch_bytes), "_stride");
  }

  /// Of one member of the batch.
  [[nodiscard]] ptx::Global<ptx::u8> start(const std::optional<ptx::Val<ptx::u32>>& member) const {
    const auto first = parameter_.field<ptx::Global<ptx::u8>>(offset_ + offsetof(Tensor, address));
    return named(member ? first[ptx::convert<ptx::u64>(*member) * batch_bytes()] : first, name_);
  }

 private:
  [[nodiscard]] ptx::Val<ptx::u64> word(std::size_t offset, const char* suffix) const {
    return parameter_.field<ptx::u64>(offset_ + offset).named(name_ + suffix);
  }

  ptx::StructParam parameter_;
  std::size_t offset_;
  std::string name_;
};

inline tile::Divisor<ptx::Val<ptx::u32>> divisor_at(const ptx::StructParam& parameter,
                                                    std::size_t offset) {
  using Host = tile::Divisor<std::uint32_t>;
  return {parameter.field<ptx::u32>(offset + offsetof(Host, value)),
          parameter.field<ptx::u32>(offset + offsetof(Host, multiplier)),
          parameter.field<ptx::u32>(offset + offsetof(Host, shift))};
}

/// Declares the parameter `operands`.
struct Arguments {
  explicit Arguments(ptx::Kernel& k) : all{k.struct_param<Operands>("operands")} {}

  [[nodiscard]] ptx::Val<ptx::u32> word(std::size_t offset, std::string_view name) const {
    return all.field<ptx::u32>(offset).named(name);
  }
  [[nodiscard]] tile::KernelReduction reduction() const {
    const TensorArgument partials{all, offsetof(Operands, partials), "partials"};
    return {partials.start({}),
            partials.batch_bytes(),
            word(offsetof(Operands, parts), "parts"),
            {rows, columns}};
  }

  ptx::StructParam all;
  ptx::Val<ptx::u32> rows = word(offsetof(Operands, rows), "rows");
  ptx::Val<ptx::u32> columns = word(offsetof(Operands, columns), "columns");
  ptx::Val<ptx::u32> depth = word(offsetof(Operands, k), "depth");
  TensorArgument a{all, offsetof(Operands, a), "a"};
  TensorArgument b{all, offsetof(Operands, b), "b"};
  TensorArgument c{all, offsetof(Operands, c), "c"};
  TensorArgument d{all, offsetof(Operands, d), "d"};
  TensorArgument a_scale{all, offsetof(Operands, a_scale), "a_scale"};
  TensorArgument b_scale{all, offsetof(Operands, b_scale), "b_scale"};
  TensorArgument d_scale{all, offsetof(Operands, d_scale), "d_scale"};
};

}  // namespace ptxgen::gemm_detail
