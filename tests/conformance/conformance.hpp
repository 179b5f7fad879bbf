#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/device.hpp>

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

/// Whether the cases try the row. They leave out what an H100 or the simulator cannot run.
[[nodiscard]] bool can_be_tried(const ptx::isa::Form& form);

/// At most `most` of the row's spellings, always the same ones.
[[nodiscard]] std::vector<std::string> some_spellings(const ptx::isa::Form& form, std::size_t most);

/// The same for each row of the table whose pattern starts with `start`, with all their signatures.
struct Spelling {
  std::string opcode;
  ptx::isa::Signature signature;

  [[nodiscard]] bool has(std::string_view text) const { return opcode.find(text) != opcode.npos; }
};
[[nodiscard]] std::vector<Spelling> some_of_each_row(std::string_view start, std::size_t most);

/// PTX that waits for the whole cluster, or for a phase of an mbarrier.
inline constexpr std::string_view kSyncCluster = "barrier.cluster.arrive;\nbarrier.cluster.wait;";
[[nodiscard]] std::string wait_for(std::string_view barrier, int parity,
                                   std::string_view space = "shared");

/// The exact and the approximate spellings of a row, if they can be tried one at a time. A case is
/// named after the row, so that its recorded results outlive changes to the table.
[[nodiscard]] std::vector<Case> single_instructions(const ptx::isa::Form& form, bool samples);

void add_single_instructions(std::vector<Case>& cases);
/// The other rows: control flow, addresses, barriers, copies and matrix multiplies.
void add_protocols(std::vector<Case>& cases);
void add_signals(std::vector<Case>& cases);
void add_copies(std::vector<Case>& cases);
void add_multiplies(std::vector<Case>& cases);
void add_shapes(std::vector<Case>& cases);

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
