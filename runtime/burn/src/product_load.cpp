// Launches a product, as a generated kernel or through cuBLASLt.

#include <algorithm>

#include <ptxgen/detail/burn/parameters.hpp>
#include <ptxgen/detail/gemm/parameters.hpp>
#include <ptxgen/detail/gemm/work.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

#include "exact_product.hpp"
#include "load.hpp"

namespace ptxgen::burn_detail {
namespace {

using detail::CublasLt;
using detail::MatrixOperand;

struct Matrices {
  MatrixOperand a;
  MatrixOperand b;
  MatrixOperand d;
};

/// The data, and the order in which its copies are used.
class ProductLoad : public Load {
 public:
  ProductLoad(const Workplace& place, const ProductPlan& plan)
      : place_{place},
        plan_{plan},
        exact_{plan},
        expected_{place.device.allocate(exact_.expected.size())},
        check_{place.device.load(generate_product_check(sum_dtype(plan.problem)))} {
    place.device.upload(expected_, exact_.expected.data(), expected_.size(), place.stream);
  }

  void begin_turn() override {
    const Matrices first = copy(0);
    repeat_rows(first.a.memory, plan_.bytes_of(GemmOperand::a), exact_.a);
    repeat_rows(first.b.memory, plan_.bytes_of(GemmOperand::b), exact_.b);
    // NaN, so that a result that is never stored is wrong.
    place_.device.fill(first.d.memory, 0xff, plan_.bytes_of(GemmOperand::d), place_.stream);
    repeat(place_.memory, plan_.copy_bytes, plan_.copies * plan_.copy_bytes);
  }

  Effort enqueue(std::uint32_t passes) override {
    // A launch of fewer passes leaves the tensor cores idle for too much of the time.
    constexpr std::uint32_t kLeastPasses = 16;
    const auto copies = static_cast<std::uint32_t>(plan_.copies);
    const std::uint32_t each = std::max(passes / copies, std::min(passes, kLeastPasses));
    const GemmProblem& problem = plan_.problem;
    Effort effort;
    for (std::uint32_t i = 0; i < passes / each; ++i) {
      multiply(copy(next_copy_++ % copies), each, effort);
      effort.work += 2.0 * each * static_cast<double>(problem.m * problem.n * plan_.depth());
    }
    return effort;
  }

  [[nodiscard]] DeviceSpan output() const override { return copy(0).d.memory; }

 protected:
  [[nodiscard]] Matrices copy(std::size_t index) const {
    std::size_t offset = index * plan_.copy_bytes;
    const auto next = [&](std::string_view name, GemmOperand operand) {
      const StoredShape shape = stored_shape(plan_.problem, operand);
      const DeviceSpan memory = place_.memory.subspan(offset, plan_.bytes_of(operand));
      offset += plan_.bytes_of(operand);
      return MatrixOperand{name, memory, dtype_of(plan_.problem, operand), shape, shape.length};
    };
    return {next("A", GemmOperand::a), next("B", GemmOperand::b), next("D", GemmOperand::d)};
  }

  void check(const MatrixOperand& d) const {
    check_({.grid = d.shape.lines, .block = kThreads, .stream = place_.stream},
           place_.ledger.data(), expected_.data(), d.memory.data(),
           static_cast<std::uint32_t>(d.shape.length));
  }

  Workplace place_;
  ProductPlan plan_;
  ExactProduct exact_;
  Buffer expected_;

 private:
  /// Adds its launches and results to the effort.
  virtual void multiply(const Matrices& matrices, std::uint32_t passes, Effort& effort) = 0;

  void repeat_rows(DeviceSpan matrix, std::size_t bytes,
                   const std::vector<std::byte>& period) const {
    place_.device.upload(matrix, period.data(), std::min(bytes, period.size()), place_.stream);
    repeat(matrix, period.size(), bytes);
  }

  /// Fills `bytes` of memory with the `period` at its start.
  void repeat(DeviceSpan memory, std::size_t period, std::size_t bytes) const {
    for (std::size_t done = period; done < bytes; done *= 2)
      place_.device.copy(memory.subspan(done), memory, std::min(done, bytes - done), place_.stream);
  }

  Function check_;
  std::size_t next_copy_ = 0;
};

class GeneratedProduct final : public ProductLoad {
 public:
  using ProductLoad::ProductLoad;

 private:
  static std::uint64_t pitch_of(const MatrixOperand& matrix) {
    return matrix.ld * size_of(matrix.dtype);
  }

  [[nodiscard]] TensorMap map_of(const MatrixOperand& matrix,
                                 const tile::StagedTile& staged) const {
    const tile::Box box = staged.tile.slice();
    return place_.device.tensor_map(
        {.start = matrix.memory.data(),
         .element_bytes = size_of(matrix.dtype),
         .axes = {{{matrix.shape.length, box.columns},
                   {matrix.shape.lines, box.rows, static_cast<std::int64_t>(pitch_of(matrix))}}},
         .swizzle_bytes = box.swizzle_bytes()});
  }

  void multiply(const Matrices& matrices, std::uint32_t passes, Effort& effort) override {
    const auto tensor = [](const MatrixOperand& matrix) {
      return gemm_detail::Tensor{matrix.memory.address(), pitch_of(matrix)};
    };
    const gemm_detail::Operands operands{.a = tensor(matrices.a),
                                         .b = tensor(matrices.b),
                                         .d = tensor(matrices.d),
                                         .rows = static_cast<std::uint32_t>(plan_.problem.m),
                                         .columns = static_cast<std::uint32_t>(plan_.problem.n),
                                         .k = static_cast<std::uint32_t>(plan_.problem.k)};
    const auto launch = [&](const auto&... maps) {
      kernel_({.grid = sm_count_, .block = blueprint_.team.threads(), .stream = place_.stream},
              place_.ledger.data(), expected_.data(), passes, operands, work_, maps...);
    };
    if (blueprint_.uses_tma()) {
      launch(map_of(matrices.a, blueprint_.a), map_of(matrices.b, blueprint_.b));
    } else {
      launch();
    }
    check(matrices.d);
    effort.launches += 2;
    effort.results += std::uint64_t{passes} * plan_.problem.m * plan_.problem.n;
  }

  int sm_count_ = place_.device.info().sm_count;
  gemm_detail::GemmBlueprint blueprint_{plan_.problem, plan_.config, plan_.arch};
  tile::WorkParameter work_ = gemm_detail::divide_work(plan_.problem, plan_.config, sm_count_);
  Function kernel_ = place_.device.load(generate_product(plan_));
};

class CublasLtProduct final : public ProductLoad {
 public:
  CublasLtProduct(const Workplace& place, const ProductPlan& plan, const CublasLt& library)
      : ProductLoad{place, plan} {
    const Matrices first = copy(0);
    if (plan.is_e2m1()) {
      constexpr int kScaledTogether = 16;
      const std::int64_t lines = round_up(std::max(plan.problem.m, plan.problem.n), 128);
      scales_ = place.device.allocate(lines * plan.depth() / kScaledTogether);
      place.device.fill(scales_, static_cast<std::uint8_t>(encode(DType::e4m3, 2)), scales_.size(),
                        place.stream);
      product_ = library.plan_e2m1(plan.problem, first.a, first.b, scales_);
    } else {
      product_ = library.plan(plan.problem, first.a, first.b, 1);
    }
    if (product_.algorithms() == 0) refuse();
  }

  [[nodiscard]] bool has_left_result() const override {
    std::uint32_t word = kSpoiltWord;
    place_.device.download(&word, last_result_, sizeof word, place_.stream);
    return word != kSpoiltWord;
  }

 private:
  /// No exact product has such a word.
  static constexpr std::uint32_t kSpoiltWord = ~std::uint32_t{0};

  [[noreturn]] void refuse() const {
    fail(ErrorCode::unsupported, "cuBLASLt has no algorithm for {}", to_string(plan_.profile));
  }

  void multiply(const Matrices& matrices, std::uint32_t passes, Effort& effort) override {
    // Otherwise an earlier D would pass for the result of products that never ran.
    last_result_ = matrices.d.memory;
    place_.device.fill(last_result_, 0xff, sizeof kSpoiltWord, place_.stream);
    for (std::uint32_t pass = 0; pass < passes; ++pass) {
      if (!product_.run(0, matrices.a.memory, matrices.b.memory, matrices.d.memory, place_.stream))
        refuse();
      check(matrices.d);
    }
    effort.launches += 2 * std::int64_t{passes};
  }

  Buffer scales_;
  CublasLt::Product product_;
  DeviceSpan last_result_;
};

}  // namespace

std::unique_ptr<Load> product_load(const Workplace& place, const ProductPlan& plan,
                                   const CublasLt* cublaslt) {
  if (cublaslt != nullptr) return std::make_unique<CublasLtProduct>(place, plan, *cublaslt);
  return std::make_unique<GeneratedProduct>(place, plan);
}

}  // namespace ptxgen::burn_detail
