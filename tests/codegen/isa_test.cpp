// ptxas must take every opcode in the table, at the lowest target and version that its row states.

#include <map>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/support/format.hpp>

#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;
using isa::OperandKind;

constexpr std::size_t kOpcodesPerKernel = 100;

std::string register_for(Type type, int number) {
  return type == Type::pred ? "%p" : formatted("%b{}_{}", bit_width(type), number);
}

std::string registers_for(Type type, int count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (int i = 0; i < count; ++i) names.push_back(register_for(type, i));
  return formatted("{{{}}}", fmt::join(names, ", "));
}

std::string operand_for(const isa::OperandRule& rule, std::string_view opcode,
                        const isa::Form& form) {
  switch (rule.kind) {
    case OperandKind::value:
    case OperandKind::source: return register_for(rule.type, 0);
    case OperandKind::immediate:
      return opcode.starts_with("setmaxnreg")    ? "168"
             : opcode.starts_with("cp.async.cg") ? "16"
             : opcode.starts_with("discard")     ? "128"
                                                 : "1";
    case OperandKind::vector: return registers_for(rule.type, rule.count);
    case OperandKind::pair: return register_for(rule.type, 0) + "|%p";
    case OperandKind::address:
      return rule.space != Space::param ? "[%b64_0]"
             : opcode.starts_with("st") ? "[slot]"
                                        : "[input]";
    case OperandKind::tensor:
      return formatted("[%b64_0, {}]", registers_for(Type::s32, rule.count));
    case OperandKind::label: return "$end";
    case OperandKind::function:
      return formatted("callee_{:d}{:d}", form.operands.starts_with('='),
                       form.operands.ends_with(')'));
    case OperandKind::list: return "(%b32_0)";
    case OperandKind::sink: return "_";
  }
  return {};
}

std::string instruction_for(const isa::Form& form, const std::string& opcode) {
  for (const isa::Signature& signature : isa::lookup(opcode)) {
    if (signature.form != &form) continue;
    std::vector<std::string> operands;
    operands.reserve(signature.operands.size());
    for (const isa::OperandRule& rule : signature.operands)
      operands.push_back(operand_for(rule, opcode, form));
    return formatted("{} {};", opcode, fmt::join(operands, ", "));
  }
  return "lookup does not find " + opcode;
}

std::string module_for(Arch arch, int version, std::span<const std::string> instructions) {
  std::string text = formatted(".version {}.{}\n.target {}\n.address_size 64\n", version / 10,
                               version % 10, to_string(arch));
  text +=
      ".func callee_00() { ret; }\n"
      ".func callee_01(.param .b32 x) { ret; }\n"
      ".func (.param .b32 y) callee_10() { ret; }\n"
      ".func (.param .b32 y) callee_11(.param .b32 x) { ret; }\n"
      ".func consume(.param .align 16 .b8 x[16]) { ret; }\n";
  for (std::size_t first = 0; first < instructions.size(); first += kOpcodesPerKernel) {
    text += formatted(
        ".visible .entry kernel{}(.param .align 16 .b8 input[16]) .maxnreg 168 {{\n"
        ".reg .pred %p; .reg .b8 %b8_<4>; .reg .b16 %b16_<4>; .reg .b32 %b32_<128>; .reg .b64 "
        "%b64_<4>;\n",
        first);
    for (const std::string& line :
         instructions.subspan(first, std::min(kOpcodesPerKernel, instructions.size() - first))) {
      text +=
          contains(line, "[slot]")
              ? formatted("{{ .param .align 16 .b8 slot[16]; {} call consume, (slot); }}\n", line)
              : line + '\n';
    }
    text += "$end: ret;\n}\n";
  }
  return text;
}

TEST_CASE("ptxas accepts every form at its lowest target and version, and so does the validator") {
  std::map<std::pair<Arch, int>, std::vector<std::string>> groups;
  const auto group_for = [&](const isa::Needs& needs) -> auto& {
    return groups[{needs.arch, std::max(needs.version, lowest_ptx_version(needs.arch))}];
  };
  for (const isa::Form& form : isa::forms()) {
    for (const std::string& opcode : isa::spellings(form))
      group_for(form.needs).push_back(instruction_for(form, opcode));
  }
  for (const isa::SpecialRegister& special : isa::special_registers()) {
    group_for(special.needs)
        .push_back(formatted("mov.{} {}, %{};", to_string(special.type),
                             register_for(special.type, 0), special.name));
  }
  for (const auto& [needs, instructions] : groups) {
    const std::string text = module_for(needs.first, needs.second, instructions);
    const Outcome outcome = assemble(text, needs.first);
    CHECK_MESSAGE(outcome.status == 0, text.substr(0, text.find(".address_size")),
                  outcome.err.substr(0, 1500));
    for (const Diagnostic& fault : validate(parse(text, "forms")))
      CHECK_CONTAINS(fault.message, "never written");
  }
}

/// A kernel that uses `shared_bytes` of static shared memory.
std::string kernel_for(Arch target, int version, int shared_bytes = 4) {
  return formatted(
      ".version {}\n.target {}\n.address_size 64\n"
      ".entry k() {{ .shared .b8 s[{}]; st.volatile.shared.u8 [s], 1; ret; }}\n",
      isa::version_text(version), to_string(target), shared_bytes);
}

TEST_CASE("each target has ptxas's first PTX version and limit of static shared memory") {
  for (const Arch arch : all_archs()) {
    const int first = lowest_ptx_version(arch);
    const int most = to_string(arch).ends_with('a') ? max_shared_bytes(arch) : 48 << 10;
    const int before = first == 90 ? 88 : first == 80 ? 78 : first - 1;
    for (const auto& [version, bytes] : {std::pair{first, most}, {first, most + 1}, {before, 4}}) {
      const std::string text = kernel_for(arch, version, bytes);
      const bool is_right = version == first && bytes == most;
      CAPTURE(text);
      // The manual gives sm_88 version 9.0, but ptxas takes earlier ones too.
      const bool is_let_through = arch == Arch::sm_88 && version == before;
      CHECK((assemble(text, arch).status == 0) == (is_right || is_let_through));
      CHECK(validate(parse(text, "k")).empty() == is_right);
    }
  }
}

TEST_CASE("can_run agrees with ptxas on which GPU takes which target") {
  for (const Arch gpu : all_archs()) {
    if (sm_number(gpu) < 89 || best_arch_for(sm_number(gpu)) != gpu) continue;
    for (const Arch target : all_archs()) {
      if (sm_number(target) < 88) continue;
      INFO(to_string(gpu), " and ", to_string(target));
      CHECK(can_run(gpu, target) == (assemble(kernel_for(target, 90), gpu).status == 0));
    }
  }
}

TEST_CASE("a GPU that is not known gets the richest target that it is sure to run") {
  using enum Arch;
  for (const auto& [capability, arch] : {std::pair{53, sm_52},
                                         {72, sm_70},
                                         {88, sm_88},
                                         {91, sm_90},
                                         {101, sm_100},
                                         {102, sm_100f},
                                         {103, sm_103a},
                                         {107, sm_103f},
                                         {110, sm_110a},
                                         {121, sm_121a},
                                         {122, sm_121f},
                                         {130, sm_121}})
    CHECK(to_string(best_arch_for(capability)) == to_string(arch));
}

}  // namespace
}  // namespace ptxgen::test
