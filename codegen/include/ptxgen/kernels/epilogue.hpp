#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <ptxgen/dtype.hpp>
#include <ptxgen/ptx/kernel.hpp>

namespace ptxgen {

/// A further tensor that an epilogue reads.
struct EpilogueInput {
  enum class Shape {
    scalar,
    per_row,     ///< M numbers.
    per_column,  ///< N numbers.
    matrix,      ///< M × N, in D's layout.
  };

  std::string name{};
  Shape shape = Shape::per_column;
  std::optional<DType> dtype{};  ///< By default D's, or bf16 where that is FP8.
};

/// One element of D, on its way out. All its numbers are f32, or f64 in a product of f64.
struct EpilogueElement {
  ptx::Kernel& k;
  ptx::Value value;  ///< alpha · op(A) · op(B) + beta · C.
  /// These may lie outside D. The inputs are then zero, and the result is dropped.
  ptx::Val<ptx::u32> row;
  ptx::Val<ptx::u32> column;
  ptx::Val<ptx::u32> batch;
  std::span<const ptx::Value> inputs;  ///< The elements that go with this one, as declared.
  DType output;                        ///< What the result will be rounded to.
  /// For the function of a gated epilogue: the odd column of the pair. `value` is the even one.
  std::optional<ptx::Value> up{};
};

/// What is done to each element of a product before it is stored. It is compiled into the kernel.
class GemmEpilogue {
 public:
  using Function = std::function<ptx::Value(const EpilogueElement&)>;

  static constexpr std::size_t kMostInputs = 4;

  /// One that does nothing.
  GemmEpilogue() = default;

  /// `function` runs while a product is prepared, once for each register of a thread, and must emit
  /// the same each time.
  GemmEpilogue(std::string name, std::vector<EpilogueInput> inputs, Function function);

  [[nodiscard]] static GemmEpilogue bias(
      EpilogueInput::Shape shape = EpilogueInput::Shape::per_column,
      std::optional<DType> dtype = {});
  [[nodiscard]] static GemmEpilogue residual(std::optional<DType> dtype = {});
  [[nodiscard]] static GemmEpilogue relu();
  /// The form with tanh.
  [[nodiscard]] static GemmEpilogue gelu();
  [[nodiscard]] static GemmEpilogue silu();

  /// Makes one column of the result from each two neighbours of the product, so D has N / 2
  /// columns. Its inputs and columns are the result's, and so are those of all that follows it.
  [[nodiscard]] static GemmEpilogue gated(std::string name, std::vector<EpilogueInput> inputs,
                                          Function function);
  /// silu(gate) · up, where the even columns are gates and the odd ones ups.
  [[nodiscard]] static GemmEpilogue swiglu();

  /// This one and then `next`, whose inputs follow these.
  [[nodiscard]] GemmEpilogue then(const GemmEpilogue& next) const;

  [[nodiscard]] bool is_empty() const { return !function_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<EpilogueInput>& inputs() const { return inputs_; }
  [[nodiscard]] ptx::Value operator()(const EpilogueElement& element) const;

  [[nodiscard]] bool is_gated() const { return before_gate_ != nullptr; }
  /// The steps that see the product's own columns, which is all of them unless it is gated. They
  /// have the first of the inputs. Calling a gated epilogue runs the other steps, with the others.
  [[nodiscard]] const GemmEpilogue& before_gate() const {
    return is_gated() ? *before_gate_ : *this;
  }

 private:
  std::string name_;
  std::vector<EpilogueInput> inputs_;
  Function function_;
  std::shared_ptr<const GemmEpilogue> before_gate_;
};

/// Built-in ones in the order of their names, as in `bias,gelu` or `bias+relu+residual`, or `none`.
[[nodiscard]] GemmEpilogue parse_gemm_epilogue(std::string_view text);

}  // namespace ptxgen
