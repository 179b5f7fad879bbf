#include <algorithm>
#include <cmath>
#include <numbers>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/dtype.hpp>
#include <ptxgen/support/format.hpp>

#include "conformance/conformance.hpp"

namespace ptxgen::test::conformance {
namespace {

using ptx::Type;

/// The PTX manual's bound on an approximate instruction's error, where the true result is `exact`.
double bound(std::string_view opcode, DType dtype, double operand, double exact) {
  const double ulp = 2 * rounding_error(dtype, exact);
  const double size = std::abs(exact);
  if (opcode.starts_with("sin") || opcode.starts_with("cos")) {
    const double turns = std::abs(operand) / (2 * std::numbers::pi);
    return turns <= 1 ? std::exp2(-20.5) : turns <= 50 ? std::exp2(-14.7) : HUGE_VAL;
  }
  if (opcode.starts_with("lg2")) return 0x1p-22 * std::max(size, 1.0);
  if (dtype == DType::bf16) return opcode.starts_with("tanh") ? 0x1p-8 : 0x1p-7 * size;
  if (opcode.starts_with("tanh")) return dtype == DType::f16 ? std::exp2(-10.987) : 0x1p-11 * size;
  // The manual gives a relative bound, which no subnormal result can keep: those may be a step off.
  if (opcode.starts_with("ex2") && dtype == DType::f16)
    return std::max(std::exp2(-9.9) * size, 0x1p-24);
  // These two work on the upper word of a double alone, which has 20 bits of fraction.
  if (opcode.ends_with("ftz.f64")) return 0x1p-19 * size;
  if (opcode.starts_with("rsqrt")) return std::exp2(-22.9) * size;
  if (opcode.starts_with("sqrt")) return 0x1p-23 * size;
  return opcode.starts_with("rcp") ? ulp : 2 * ulp;
}

bool is_within_bound(const std::string& opcode, int thread, std::uint64_t gpu,
                     std::uint64_t simulated) {
  const Type type = ptx::isa::lookup(opcode).front().operands[0].type;
  const DType dtype = parse_dtype(to_string(type).substr(0, to_string(type).find('x')));
  for (int shift = 0; shift < bit_width(type); shift += 8 * size_of(dtype)) {
    const double theirs = decode(dtype, gpu >> shift);
    const double ours = decode(dtype, simulated >> shift);
    if (theirs == ours || (std::isnan(theirs) && std::isnan(ours))) continue;
    // Ours is the true result, rounded.
    const double most = bound(opcode, dtype, decode(dtype, input(type, 0, thread) >> shift), ours);
    if (!(std::abs(theirs - ours) <= most + rounding_error(dtype, ours))) return false;
  }
  return true;
}

std::string operands_of(const std::string& label, int thread) {
  std::string text;
  int operand = 0;
  for (const ptx::isa::Signature& signature : ptx::isa::lookup(label)) {
    for (const ptx::isa::OperandRule& rule : signature.operands) {
      if (rule.read && rule.type != Type::b128)
        text += formatted(" {:#x}", input(rule.type, operand++, thread));
    }
    break;
  }
  return text;
}

}  // namespace

std::string differences(const Case& tried, const std::vector<std::uint64_t>& gpu,
                        const std::vector<std::uint64_t>& simulated) {
  constexpr int kExamples = 3;
  std::string text;
  for (std::size_t first = 0; first < gpu.size(); first += kThreads) {
    const std::size_t result = first / kThreads;
    const std::string label =
        result < tried.labels.size() ? tried.labels[result] : "the stored tensor";
    int wrong = 0;
    for (int thread = 0; thread < kThreads; ++thread) {
      const std::uint64_t theirs = gpu[first + thread];
      const std::uint64_t ours = simulated[first + thread];
      if (theirs == ours || (is_approximate(tried) && is_within_bound(label, thread, theirs, ours)))
        continue;
      if (wrong++ == 0) text += label + ":";
      if (wrong <= kExamples)
        text += formatted(" [thread {}{}: {:#x}, not {:#x}]", thread, operands_of(label, thread),
                          theirs, ours);
    }
    if (wrong != 0) text += formatted(" {} in all\n", wrong);
  }
  return text;
}

std::string digest(const Case& tried, const std::vector<std::uint64_t>& results) {
  std::uint64_t hash = 0;
  for (const std::uint64_t result : results) {
    hash = (hash ^ result) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  }
  return formatted("{:016x} {}\n", hash, tried.name);
}

}  // namespace ptxgen::test::conformance
