#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ptxgen/device.hpp>
#include <ptxgen/ptx/types.hpp>

/// Kernels that put every form of the instruction table to work, on any device.
namespace ptxgen::test::conformance {

/// Each thread has its own value of each type for each of an instruction's operands. Between them
/// the threads have all pairs of 32 edge values, and random ones.
inline constexpr int kThreads = 2048;
inline constexpr int kOperands = 4;

[[nodiscard]] std::uint64_t input(ptx::Type type, int operand, int thread);

/// Where thread 0's lies among the inputs.
[[nodiscard]] std::size_t input_offset(ptx::Type type, int operand);

/// A kernel of `kThreads` threads in clusters of two blocks, and what each of its results is.
class Case {
 public:
  static constexpr int kBlockSize = 256;
  static constexpr int kSharedBytes = 40 << 10;
  static constexpr int kTensorBytes = 64 << 10;

  explicit Case(std::string case_name) : name{std::move(case_name)} {}

  /// Adds PTX, in which `%in` and `%out` point to the thread's first input and result, `%t` is its
  /// index in the block, and `%shared` is the address of `arena`.
  void add(std::string_view text) { (body_ += text) += '\n'; }

  /// Adds a result: register `%b<bits>_<number>`, or for 1 bit `%p<number>`.
  void keep(std::string label, int bits, int number = 0);

  [[nodiscard]] KernelSource source() const;

  /// Result after result, `kThreads` of each, and then the tensor that it can store to.
  [[nodiscard]] std::vector<std::uint64_t> run(const Device& device, const Buffer& inputs) const;

  std::string name;
  std::vector<std::string> labels;
  std::optional<TensorMapSpec> tensor;  ///< For `load_map` and `store_map`.

 private:
  std::string body_;
};

[[nodiscard]] Buffer upload_inputs(const Device& device);

/// A case for each row whose instructions can be tried one at a time, with all their spellings.
void add_single_instructions(std::vector<Case>& cases);
/// The other rows: control flow, addresses, barriers and TMA, and then mma and wgmma.
void add_protocols(std::vector<Case>& cases);
void add_multiplies(std::vector<Case>& cases);

[[nodiscard]] std::vector<Case> all_cases();

/// Each instruction that writes the carry flag, followed by each that reads it.
[[nodiscard]] Case carry_pairs();

/// Whether the manual leaves the last bits of the case's results open.
[[nodiscard]] bool is_approximate(const Case& tried);

/// A line for each result that the simulator has wrong, with its first few examples.
[[nodiscard]] std::string differences(const Case& tried, const std::vector<std::uint64_t>& gpu,
                                      const std::vector<std::uint64_t>& simulated);

/// A hash of the results and the case's name, as a line of tests/data/h100_results.txt.
[[nodiscard]] std::string digest(const Case& tried, const std::vector<std::uint64_t>& results);

}  // namespace ptxgen::test::conformance
