// Kernel::instruction: operands for any row of the table, from a flat list of arguments.

#include <algorithm>

#include <ptxgen/support/text.hpp>

#include "ptx/emitter.hpp"
#include "ptx/spelling.hpp"

namespace ptxgen::ptx {
namespace {

using detail::Emitter;
using detail::refuse;
using isa::OperandKind;
using isa::OperandRule;

/// A rule for each argument that the signature takes.
std::vector<OperandRule> arguments_wanted(const isa::Signature& signature) {
  std::vector<OperandRule> wanted;
  for (const OperandRule& rule : signature.operands) {
    if (rule.kind == OperandKind::tensor) wanted.push_back({.type = Type::u64});
    if (rule.read && rule.kind != OperandKind::sink) wanted.insert(wanted.end(), rule.count, rule);
  }
  return wanted;
}

/// Whether it is an address or a predicate just where the rule wants one.
bool suits(const Argument& argument, const OperandRule& rule) {
  const auto* input = std::get_if<detail::Input>(&argument.content);
  if (input == nullptr) return rule.kind == OperandKind::address || rule.type == Type::u64;
  const auto* value = std::get_if<detail::Handle>(&input->value);
  return rule.kind != OperandKind::address &&
         (value == nullptr || (value->type == Type::pred) == (rule.type == Type::pred));
}

/// Untyped bits come back as unsigned numbers.
Type result_type(Type type) {
  if (type == Type::b16) return Type::u16;
  if (type == Type::b32) return Type::u32;
  return type == Type::b64 ? Type::u64 : type;
}

class OperandMaker {
 public:
  OperandMaker(Emitter& out, std::span<const Argument> arguments, Where where)
      : out_{out}, arguments_{arguments}, where_{where} {}

  ir::Operand make(const OperandRule& rule) {
    switch (rule.kind) {
      case OperandKind::value:
      case OperandKind::source: return scalar(rule);
      case OperandKind::immediate: return scalar({.type = Type::s64});
      case OperandKind::pair: return ir::Pair{scalar(rule), result({.type = Type::pred})};
      case OperandKind::sink: return ir::Sink{};
      case OperandKind::address: return address(rule.space);
      case OperandKind::vector: return ir::Vector{items(rule)};
      case OperandKind::tensor_memory: return ir::Address{scalar({.is_raw = true})};
      case OperandKind::tensor: return ir::Address{handle(), 0, items(rule)};
      default: refuse(where_, "an operand is a label or a call's, which no argument can give");
    }
  }

  std::vector<Value> results;

 private:
  template <class T>
  const T& take(std::string_view what) {
    const T* content = std::get_if<T>(&arguments_[taken_++].content);
    if (content == nullptr) refuse(where_, "argument {} must be {}", taken_, what);
    return *content;
  }

  ir::Scalar result(const OperandRule& rule) {
    const Type type = rule.is_raw ? rule.type : result_type(rule.type);
    return out_.use(results.emplace_back(out_.temporary(type)).handle(), where_);
  }

  ir::Scalar scalar(const OperandRule& rule) {
    if (!rule.read) return result(rule);
    const auto& input = take<detail::Input>("a value");
    const auto* value = std::get_if<detail::Handle>(&input.value);
    if (rule.written && (value == nullptr || !out_.can_change(out_.use(*value, where_)))) {
      refuse(where_, "argument {} is written, so it must be a Var", taken_);
    }
    if (value == nullptr) return out_.use(input, rule.type);
    if (rule.is_raw && rule.type == Type::b8 && value->type != Type::b8) {
      // No mov has 8 bits.
      const std::string opcode = detail::spell({"cvt.u8", to_string(value->type)});
      return out_.use(out_.compute(Type::b8, opcode, {out_.use(*value, where_)}, where_), where_);
    }
    // ptxas takes no integer register for packed floats.
    const bool is_packed = rule.is_raw || rule.type == Type::f16x2 || rule.type == Type::bf16x2;
    if (!is_packed || rule.written || value->type != result_type(detail::bits_type(rule.type)))
      return out_.use(*value, where_);
    const Type bits = detail::bits_type(rule.type);
    return out_.use(out_.compute(bits, detail::spell({"mov", to_string(bits)}),
                                 {out_.use(*value, where_)}, where_),
                    where_);
  }

  std::vector<ir::Scalar> items(const OperandRule& rule) {
    std::vector<ir::Scalar> all;
    all.reserve(rule.count);
    for (int i = 0; i < rule.count; ++i) all.push_back(scalar(rule));
    return all;
  }

  /// A tensor map's generic address, or a texture's or a surface's handle.
  ir::Scalar handle() {
    if (!std::holds_alternative<detail::Place>(arguments_[taken_].content))
      return scalar({.type = Type::u64});
    const ir::Address map = address(Space::generic);
    return out_.use(out_.compute(Type::u64, "add.u64", {map.base, ir::Integer{map.offset}}, where_),
                    where_);
  }

  ir::Address address(Space space) {
    const auto& place = take<detail::Place>("an address");
    if (place.space != space) {
      refuse(where_, "argument {} is a {} address, but must be a {} one", taken_,
             to_string(place.space), to_string(space));
    }
    return out_.use(place, where_);
  }

  Emitter& out_;
  std::span<const Argument> arguments_;
  Where where_;
  std::size_t taken_ = 0;
};

}  // namespace

std::vector<Value> Kernel::instruction(std::string_view opcode,
                                       const std::vector<Argument>& arguments, Where where) {
  const std::string spelling = printable(opcode);
  const std::vector<isa::Signature>& signatures =
      emitter_->module().checker.signatures_of(spelling);
  // Emitting an opcode that has no row gives the error for that.
  if (signatures.empty()) emitter_->emit(spelling, {}, where);
  auto signature = std::ranges::find_if(signatures, [&](const auto& each) {
    return std::ranges::equal(arguments, arguments_wanted(each), suits);
  });
  // One with the right number of arguments says what is wrong with them.
  if (signature == signatures.end()) {
    signature = std::ranges::find(signatures, arguments.size(),
                                  [](const auto& each) { return arguments_wanted(each).size(); });
  }
  if (signature == signatures.end()) {
    refuse(where, "{} takes {} arguments, but got {}", spelling,
           arguments_wanted(signatures.front()).size(), arguments.size());
  }
  OperandMaker maker{*emitter_, arguments, where};
  std::vector<ir::Operand> operands;
  for (const OperandRule& rule : signature->operands) operands.push_back(maker.make(rule));
  emitter_->emit(spelling, std::move(operands), where);
  return std::move(maker.results);
}

}  // namespace ptxgen::ptx
