#include "codegen/sample_lines.hpp"

#include <algorithm>

#include <ptxgen/detail/ptx/loading.hpp>
#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;
using isa::OperandKind;

constexpr int kFirstLine = 2;

std::string registers_for(Type type, int count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (int i = 0; i < count; ++i) names.push_back(sample_register(type, i));
  return formatted("{{{}}}", fmt::join(names, ", "));
}

/// Untyped bits, which every instruction takes.
Type bits_for(Type type) {
  return isa::find_type(formatted("b{}", bit_width(type))).value_or(Type::pred);
}

std::string operand_for(const isa::OperandRule& rule, std::string_view opcode,
                        const isa::Signature& signature) {
  const Type type = bits_for(rule.type);
  const auto has_list = [&](bool written) {
    return std::ranges::any_of(signature.operands, [&](const isa::OperandRule& each) {
      return each.kind == OperandKind::list && each.written == written;
    });
  };
  switch (rule.kind) {
    case OperandKind::value:
    case OperandKind::source: return sample_register(type);
    case OperandKind::immediate: return std::to_string(rule.limits.lowest());
    case OperandKind::vector:
      return registers_for(type, rule.count) + (rule.has_predicate ? "|%pred_1" : "");
    case OperandKind::pair: return sample_register(type) + "|%pred_1";
    case OperandKind::address:
      if (rule.space == Space::param && opcode.starts_with("st")) return "[slot]";
      if (rule.space == Space::param && !contains(opcode, "::func")) return "[input]";
      return rule.space == Space::shared ? "[%b32_0]" : "[%b64_0]";
    case OperandKind::tensor: return formatted("[%b64_0, {}]", registers_for(type, rule.count));
    case OperandKind::tensor_memory: return "[%b32_0]";
    case OperandKind::label: return "$end";
    case OperandKind::function: return formatted("callee{:d}{:d}", has_list(true), has_list(false));
    case OperandKind::targets:
      return opcode.starts_with("brx") ? "$labels"
                                       : formatted("like{:d}{:d}", has_list(true), has_list(false));
    case OperandKind::list: return "(%b32_0)";
    case OperandKind::sink: return "_";
  }
  return {};
}

/// The lines follow a `ret`, so ptxas checks them but spends no time on their machine code.
std::string module_for(std::span<const std::string> lines, isa::Needs target) {
  std::string text = formatted(
      ".version {} .target {} .address_size 64 .global .b32 counter; .func callee00() {{ ret; }} "
      ".func callee01(.param .b32 x) {{ ret; }} .func (.param .b32 y) callee10() {{ ret; }} "
      ".func (.param .b32 y) callee11(.param .b32 x) {{ ret; }} "
      ".visible .entry k(.param .align 16 .b8 input[16]) .maxnreg 168 {{ "
      ".shared .align 16 .b8 tile[16]; .param .align 16 .b8 slot[16]; "
      "like00: .callprototype _ (); like01: .callprototype _ (.param .b32 _); "
      "like10: .callprototype (.param .b32 _) _ (); "
      "like11: .callprototype (.param .b32 _) _ (.param .b32 _); {}",
      isa::version_text(target.version), to_string(target.arch),
      target.version >= 60 ? "$labels: .branchtargets $end;" : "");
  for (const std::string_view type : split("pred b8 b16 b32 b64 u16 u32 s32 u64 f16 f32 f64", " "))
    text += formatted(".reg .{0} %{0}_<{1}>; ", type, type == "b32" ? 128 : 8);
  if (target.version >= 83 && sm_number(target.arch) >= 70) text += ".reg .b128 %b128_<8>; ";
  return formatted("{}ret;\n{}\n$end: ret; }}\n", text, fmt::join(lines, "\n"));
}

/// Has ptxas go over the lines until it takes what is left of them.
void judge(std::vector<std::string> lines, isa::Needs target, std::span<std::string> verdicts) {
  constexpr std::string_view kPlace = "kernel.ptx, line ";
  while (true) {
    const Outcome outcome = assemble(module_for(lines, target), target.arch);
    if (outcome.status == 0) return;
    bool has_blamed = false;
    for (const std::string_view message : split(outcome.err, "\n")) {
      const std::size_t at = message.find(kPlace);
      if (at == std::string_view::npos ||
          !(contains(message, "; error") || contains(message, "; fatal")))
        continue;
      const std::string_view rest = message.substr(at + kPlace.size());
      const auto index = static_cast<std::size_t>(
          parse_integer(rest.substr(0, rest.find(';'))).value_or(0) - kFirstLine);
      if (index >= lines.size() || lines[index].empty()) continue;
      verdicts[index] = rest.substr(rest.find(':') + 2);
      lines[index].clear();
      has_blamed = true;
    }
    if (has_blamed) continue;
    if (lines.size() == 1)
      return static_cast<void>(verdicts[0] =
                                   outcome.err.empty() ? std::string{kCrash} : outcome.err);
    const auto half = std::ssize(lines) / 2;
    judge({lines.begin(), lines.begin() + half}, target, verdicts.first(half));
    return judge({lines.begin() + half, lines.end()}, target, verdicts.subspan(half));
  }
}

/// A kernel cannot have both sizes of `.cta_group`, so the lines for pairs are judged apart.
Verdicts in_two_kernels(std::span<const std::string> lines, isa::Needs target,
                        Verdicts (*ask)(std::span<const std::string>, isa::Needs)) {
  std::array<std::vector<std::string>, 2> parts;
  const auto part_of = [](const std::string& line) {
    return contains(line, "cta_group::2") ? 1 : 0;
  };
  for (const std::string& line : lines) parts[part_of(line)].push_back(line);
  const std::array answers{ask(parts[0], target), ask(parts[1], target)};
  std::array next{answers[0].begin(), answers[1].begin()};
  Verdicts verdicts;
  for (const std::string& line : lines) verdicts.push_back(*next[part_of(line)]++);
  return verdicts;
}

Verdicts verdicts_of_ptxas(std::span<const std::string> lines, isa::Needs target) {
  // A syntax error makes ptxas start again, so it gets few lines at a time.
  constexpr std::size_t kBatch = 400;
  Verdicts verdicts(lines.size());
  for (std::size_t first = 0; first < lines.size(); first += kBatch) {
    const auto batch = lines.subspan(first, std::min(kBatch, lines.size() - first));
    judge({batch.begin(), batch.end()}, target, std::span{verdicts}.subspan(first, batch.size()));
  }
  return verdicts;
}

Verdicts verdicts_of_validator(std::span<const std::string> lines, isa::Needs target) {
  constexpr std::size_t kBatch = 100;
  Verdicts verdicts(lines.size());
  for (std::size_t first = 0; first < lines.size(); first += kBatch) {
    const auto part = lines.subspan(first, std::min(kBatch, lines.size() - first));
    std::vector<std::string> batch{part.begin(), part.end()};
    for (bool is_read = false; !is_read;) {
      std::vector<Diagnostic> faults;
      const ir::Module module = parse_all(module_for(batch, target), "lines", faults);
      is_read = faults.empty();
      if (is_read) faults = validate(module);
      for (const Diagnostic& fault : faults) {
        if (fault.assembles) continue;
        batch.at(fault.position.line - kFirstLine).clear();
        verdicts[first + fault.position.line - kFirstLine] = fault.message;
      }
    }
  }
  return verdicts;
}

}  // namespace

std::string sample_register(Type type, int number) {
  return formatted("%{}_{}", to_string(type), number);
}

std::vector<std::string> sample_operands(std::string_view opcode, const isa::Signature& signature) {
  std::vector<std::string> operands;
  operands.reserve(signature.operands.size());
  for (const isa::OperandRule& rule : signature.operands)
    operands.push_back(operand_for(rule, opcode, signature));
  return operands;
}

std::string line_of(std::string_view opcode, std::span<const std::string> operands) {
  return formatted("{} {};", opcode, fmt::join(operands, ", "));
}

Verdicts ask_ptxas(std::span<const std::string> lines, isa::Needs target) {
  return in_two_kernels(lines, target, verdicts_of_ptxas);
}

Verdicts ask_validator(std::span<const std::string> lines, isa::Needs target) {
  return in_two_kernels(lines, target, verdicts_of_validator);
}

}  // namespace ptxgen::test
