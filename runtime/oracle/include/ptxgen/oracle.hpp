#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <ptxgen/gemm.hpp>

namespace ptxgen::oracle {

enum class Reference {
  cublaslt,  ///< cuBLASLt 13 or 12, with f32 output, or f64 for f64.
  cpu,       ///< float64. Above 2^31 multiplications it checks a sample of rows and columns.
};

[[nodiscard]] std::string_view to_string(Reference reference);

/// One element of D beside the reference.
struct Element {
  std::int64_t row = 0;
  std::int64_t column = 0;
  double value = 0;
  double expected = 0;
  double bound = 0;  ///< The most that they may differ.
  double share = 0;  ///< The difference over the bound. Above 1 is wrong.
  std::int64_t batch = 0;
};

struct Verdict {
  Reference reference = Reference::cublaslt;  ///< The one that was really used.
  std::int64_t checked = 0;
  std::int64_t wrong = 0;
  Element worst{};
  bool padding_intact = true;  ///< Whether the gaps between D's lines kept their bytes.

  [[nodiscard]] bool passed() const { return wrong == 0 && padding_intact; }
};

[[nodiscard]] std::string to_string(const Verdict& verdict);

/// A number, and the most by which a device's may differ from it.
struct Estimate {
  double value = 0;
  double error = 0;
};

/// An EpilogueElement on the host.
struct HostElement {
  Estimate estimate;
  std::int64_t row = 0;
  std::int64_t column = 0;
  std::int64_t batch = 0;
  std::span<const double> inputs{};
};

/// What a GemmEpilogue should give. It passes the error on, and adds that of its own arithmetic.
using HostEpilogue = std::function<Estimate(const HostElement&)>;

/// Checks a matrix product, whoever computes it. Use one from one thread at a time.
class GemmOracle {
 public:
  /// Throws `unavailable` if the reference is cuBLASLt and that cannot be opened.
  explicit GemmOracle(const Device& device, Reference reference = Reference::cublaslt);
  GemmOracle(GemmOracle&&) noexcept;
  GemmOracle& operator=(GemmOracle&&) noexcept;
  ~GemmOracle();

  /// Reads the inputs, calls `compute`, waits for `args.stream`, and judges D.
  [[nodiscard]] Verdict check(const GemmProblem& problem, const GemmArgs& args,
                              const std::function<void()>& compute);

  /// The same for a launch of `gemm`.
  [[nodiscard]] Verdict check(const Gemm& gemm, const GemmArgs& args);

  /// The same for one whose epilogue is not made of the built-in ones.
  [[nodiscard]] Verdict check(const Gemm& gemm, const GemmArgs& args, const HostEpilogue& expected);

  /// How many cases cuBLASLt has refused. The CPU checked those.
  [[nodiscard]] int refusals() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ptxgen::oracle
