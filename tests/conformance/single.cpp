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

bool is_single(const isa::Form& form) {
  if (form.pattern.starts_with("bar")) return form.pattern.find(".red") != std::string_view::npos;
  return can_be_tried(form) &&
         !starts_with_any(
             form.pattern,
             {"cvta",           "isspacep", "mapa",  "getctarank", "bra",       "brx",
              "call",           "ret",      "exit",  "nanosleep",  "pmevent",   "setmaxnreg",
              "griddepcontrol", "membar",   "fence", "mbarrier",   "prefetch",  "applypriority",
              "createpolicy",   "discard",  "cp",    "st.async",   "red.async", "mma",
              "wmma",           "wgmma"});
}

class Trial {
 public:
  Trial(Case& into, std::string opcode, const isa::Signature& signature, std::size_t number)
      : case_{into}, opcode_{std::move(opcode)}, rules_{signature.operands}, number_{number} {}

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
  [[nodiscard]] int register_bits(Type type) const {
    return type == Type::pred ? 1 : std::max(bit_width(type), opcode_.starts_with("mov") ? 8 : 16);
  }

  static Type input_type(Type type) { return type == Type::b128 ? Type::b64 : type; }

  std::string next_register(int bits) {
    return bits == 1 ? formatted("%p{}", registers_++) : formatted("%b{}_{}", bits, registers_++);
  }

  std::string result(Type type) {
    results_.emplace_back(register_bits(type), registers_);
    return next_register(register_bits(type));
  }

  std::string load(Type type, int operand) {
    if (type == Type::b128) {
      const std::string halves = formatted("{{{0}, {0}}}", load(Type::b64, operand));
      std::string name = next_register(128);
      case_.add(formatted("mov.b128 {}, {};", name, halves));
      return name;
    }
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

  /// Video operands select other parts from one spelling to the next.
  [[nodiscard]] std::string_view selector(const isa::OperandRule& rule) const {
    using Choices = std::array<std::string_view, 3>;
    const auto one_of = [&](const Choices& results, const Choices& sources) {
      return (rule.written ? results : sources)[(number_ + sources_) % sources.size()];
    };
    const bool has_second =
        opcode_.ends_with("add") || opcode_.ends_with("min") || opcode_.ends_with("max");
    switch (rule.selection) {
      case isa::Selection::part:
        return one_of(has_second ? Choices{} : Choices{"", ".b2", ".h1"}, {"", ".b1", ".h1"});
      case isa::Selection::halves: return one_of({"", ".h0", ".h1"}, {"", ".h03", ".h21"});
      case isa::Selection::bytes: return one_of({"", ".b20", ".b310"}, {"", ".b0527", ".b4411"});
      default: return {};
    }
  }

  std::string scalar(const isa::OperandRule& rule) {
    if (rule.written) return result(rule.type).append(selector(rule));
    const bool is_last = &rule == &rules_.back();
    if (is_last && opcode_.find(".sync") != std::string::npos &&
        opcode_.find("matrix") == std::string::npos)
      return "-1";
    if (is_last && opcode_.find("cache_hint") != std::string::npos) {
      case_.add("createpolicy.fractional.L2::evict_first.b64 %wide;");
      return "%wide";
    }
    if (opcode_.starts_with("bar") && rule.type == Type::u32)
      return rule.limits.allow(3) ? "3" : "256";
    const std::string name = load(rule.type, sources_++);
    // PTX leaves a base of 32 or more open.
    if (opcode_.starts_with("fns") && sources_ == 2)
      case_.add(formatted("and.b32 {0}, {0}, 31;", name));
    const bool negates =
        rule.type == Type::pred && starts_with_any(opcode_, {"set", "vote", "bar"});
    return formatted("{}{}{}", negates ? "!" : "", name, selector(rule));
  }

  /// Sixteen bytes that hold inputs, and that are results afterwards if they can change.
  std::string cell(Space space) {
    if (space == Space::constant) return "[table+16]";
    if (space == Space::param) return "[words]";
    if (opcode_.starts_with("ldu")) {
      case_.add("ld.param.u64 %b64_14, [in];");
      return "[%b64_14+4096]";
    }
    if (opcode_.find(".nc") != std::string::npos) {
      case_.add("and.b64 %b64_14, %in, -16;");
      return formatted("[%b64_14+{}]", input_offset(input_type(rules_[0].type), 0));
    }
    const OperandKind first = rules_.front().kind;
    const Type type = input_type(rules_[first == OperandKind::address ? 1
                                        : first == OperandKind::sink  ? 2
                                                                      : 0]
                                     .type);
    // A generic ldmatrix or stmatrix points into shared memory.
    if (space == Space::generic && opcode_.find("matrix") != std::string::npos) {
      cell(Space::shared);
      case_.add("cvt.u64.u32 %b64_13, %b32_14;\ncvta.shared.u64 %b64_13, %b64_13;");
      return "[%b64_13]";
    }
    std::string address = space == Space::shared || space == Space::shared_cluster ? "[%b32_14]"
                          : space == Space::local                                  ? "[own]"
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
    if (rule.kind == OperandKind::sink) return "_";
    std::vector<std::string> items(rule.count);
    for (std::string& item : items) item = scalar(rule);
    if (rule.kind == OperandKind::pair) return items[0] + "|" + result(Type::pred);
    return rule.kind == OperandKind::vector ? formatted("{{{}}}", fmt::join(items, ", "))
                                            : items[0];
  }

  Case& case_;
  std::string opcode_;
  const std::vector<isa::OperandRule>& rules_;
  std::size_t number_;
  int registers_ = 0;
  int sources_ = 0;
  std::vector<std::pair<int, int>> results_;
  std::string read_back_;
};

}  // namespace

std::vector<Case> single_instructions(const isa::Form& form, bool samples) {
  const std::vector<std::string> opcodes =
      samples ? some_spellings(form, 24) : isa::spellings(form);
  const std::string name =
      formatted("{} ({}){}", form.pattern, form.operands, samples ? ", sampled" : "");
  std::vector cases{Case{name}, Case{name + ", approximate"}};
  for (std::size_t i = 0; i < opcodes.size(); ++i) {
    const std::string& opcode = opcodes[i];
    const auto has = [&](std::string_view text) { return opcode.find(text) != std::string::npos; };
    if ((opcode.starts_with("st") && has(".param")) || has("param::func")) continue;
    for (const isa::Signature& signature : isa::lookup(opcode, {&form, 1}))
      Trial{cases[has(".approx") || has(".full") ? 1 : 0], opcode, signature, i}.add();
  }
  std::erase_if(cases, [](const Case& each) { return each.labels.empty(); });
  return cases;
}

void add_single_instructions(std::vector<Case>& cases) {
  for (const isa::Form& form : isa::forms()) {
    if (is_single(form))
      std::ranges::move(single_instructions(form, true), std::back_inserter(cases));
  }
}

bool is_approximate(const Case& tried) { return tried.name.ends_with(", approximate"); }

}  // namespace ptxgen::test::conformance
