// Each spelling of a row, on operands that come from the inputs.

#include <algorithm>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/support/format.hpp>

#include "conformance/conformance.hpp"

namespace ptxgen::test::conformance {
namespace {

using namespace ptx;
using isa::OperandKind;

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return text.starts_with(start); });
}

bool is_part_of_a_protocol(const isa::Form& form) {
  return !form.pattern.starts_with("bar .red") &&
         starts_with_any(form.pattern,
                         {"cvta", "isspacep", "mapa", "bra", "call", "ret", "nanosleep",
                          "setmaxnreg", "griddepcontrol", "bar", "membar", "fence", "mbarrier",
                          "prefetch", "discard", "cp", "st .async", "mma", "wgmma"});
}

class Trial {
 public:
  Trial(Case& into, std::string opcode, const isa::Signature& signature)
      : case_{into}, opcode_{std::move(opcode)}, rules_{signature.operands} {}

  void add() {
    std::vector<std::string> operands;
    operands.reserve(rules_.size());
    for (const isa::OperandRule& rule : rules_) operands.push_back(operand(rule));
    const bool has_carry = starts_with_any(opcode_, {"addc", "subc", "madc"}) ||
                           opcode_.find(".cc") != std::string::npos;
    const std::string_view family = opcode_.starts_with("sub") ? "sub" : "add";
    if (has_carry)
      case_.add(formatted("{}.cc.u32 %b32_15, {}, 0x80000000;", family, load(Type::u32, 3)));
    case_.add(formatted("{} {};", opcode_, fmt::join(operands, ", ")));
    if (has_carry) case_.add(formatted("{}c.u32 {}, 0, 0;", family, result(Type::u32)));
    if (!read_back_.empty()) {
      case_.add(read_back_);
      results_.insert(results_.end(), {{64, 14}, {64, 15}});
    }
    for (const auto& [bits, number] : results_) case_.keep(opcode_, bits, number);
  }

 private:
  /// A byte sits in a wider register, which shows how it is extended.
  static int register_bits(Type type) {
    return type == Type::pred ? 1 : std::max(bit_width(type), 16);
  }

  std::string next_register(int bits) {
    return bits == 1 ? formatted("%p{}", registers_++) : formatted("%b{}_{}", bits, registers_++);
  }

  std::string result(Type type) {
    results_.emplace_back(register_bits(type), registers_);
    return next_register(register_bits(type));
  }

  std::string load(Type type, int operand) {
    const std::string address = formatted("[%in+{}]", input_offset(type, operand));
    std::string name = next_register(register_bits(type));
    if (type == Type::pred) {
      case_.add(
          formatted("ld.global.b64 %wide, {};\nand.b64 %wide, %wide, 1;\nsetp.ne.b64 {}, %wide, 0;",
                    address, name));
    } else {
      case_.add(formatted("ld.global.b{} {}, {};", register_bits(type), name, address));
    }
    return name;
  }

  std::string scalar(const isa::OperandRule& rule) {
    if (rule.written) return result(rule.type);
    const bool is_members = &rule == &rules_.back() && opcode_.find(".sync") != std::string::npos &&
                            rule.count == 1 && !opcode_.starts_with("stmatrix");
    if (is_members) return "-1";
    if (opcode_.starts_with("bar") && rule.type == Type::u32) return "3";
    return (rule.may_be_negated ? "!" : "") + load(rule.type, sources_++);
  }

  /// Sixteen bytes that hold inputs, and that are results afterwards if they can change.
  std::string cell(Space space) {
    if (space == Space::constant) return "[table+16]";
    if (space == Space::param) return "[words]";
    if (opcode_.find(".nc") != std::string::npos) {
      case_.add("and.b64 %b64_14, %in, -16;");
      return formatted("[%b64_14+{}]", input_offset(rules_[0].type, 0));
    }
    const Type type = rules_[rules_.front().kind == OperandKind::address ? 1 : 0].type;
    std::string address = space == Space::shared  ? "[%b32_14]"
                          : space == Space::local ? "[own]"
                                                  : "[%cell]";
    const std::string where = space == Space::generic ? "" : formatted(".{}", to_string(space));
    case_.add(
        formatted("ld.global.b64 %b64_14, [%in+{}];\nld.global.b64 %b64_15, [%in+{}];\n"
                  "mad.lo.u32 %b32_14, %t, 16, %shared;\nbar.warp.sync -1;\n"
                  "st{}.v2.b64 {}, {{%b64_14, %b64_15}};\nbar.warp.sync -1;",
                  input_offset(type, 1), input_offset(Type::b64, 3), where, address));
    if (!opcode_.starts_with("ld"))
      read_back_ =
          formatted("bar.warp.sync -1;\nld{}.v2.b64 {{%b64_14, %b64_15}}, {};", where, address);
    return address;
  }

  std::string operand(const isa::OperandRule& rule) {
    if (rule.kind == OperandKind::address) return cell(rule.space);
    if (rule.kind == OperandKind::immediate) return "0xb4";
    std::vector<std::string> items(rule.count);
    for (std::string& item : items) item = scalar(rule);
    if (rule.kind == OperandKind::pair) return items[0] + "|" + result(Type::pred);
    return rule.kind == OperandKind::vector ? formatted("{{{}}}", fmt::join(items, ", "))
                                            : items[0];
  }

  Case& case_;
  std::string opcode_;
  const std::vector<isa::OperandRule>& rules_;
  int registers_ = 0;
  int sources_ = 0;
  std::vector<std::pair<int, int>> results_;
  std::string read_back_;
};

}  // namespace

void add_single_instructions(std::vector<Case>& cases) {
  for (const isa::Form& form : isa::forms()) {
    if (is_part_of_a_protocol(form)) continue;
    const std::string name = formatted("{} ({})", form.pattern, form.operands);
    std::array<Case, 2> exact_and_not{Case{name}, Case{name + ", approximate"}};
    for (const std::string& opcode : isa::spellings(form)) {
      if (opcode.starts_with("st.param")) continue;
      const bool is_rough =
          opcode.find(".approx") != std::string::npos || opcode.find(".full") != std::string::npos;
      Trial{exact_and_not[is_rough ? 1 : 0], opcode, isa::lookup(opcode, {&form, 1}).front()}.add();
    }
    std::ranges::copy_if(exact_and_not, std::back_inserter(cases),
                         [](const Case& each) { return !each.labels.empty(); });
  }
}

bool is_approximate(const Case& tried) { return tried.name.ends_with(", approximate"); }

}  // namespace ptxgen::test::conformance
