// Kernel::instruction: operands for any row of the table, from a flat list of arguments.

#include <algorithm>

#include <ptxgen/support/text.hpp>

#include "ptx/emitter.hpp"

namespace ptxgen::ptx {
namespace {

using detail::Emitter;
using detail::refuse;
using isa::OperandKind;
using isa::OperandRule;

std::size_t arguments_wanted(const isa::Signature& signature) {
  std::size_t count = 0;
  for (const OperandRule& rule : signature.operands) {
    if (rule.read && rule.kind != OperandKind::sink) count += rule.count;
  }
  return count;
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
      case OperandKind::pair: return ir::Pair{scalar(rule), result(Type::pred)};
      case OperandKind::sink: return ir::Sink{};
      case OperandKind::address: return address(rule.space);
      case OperandKind::vector: {
        ir::Vector vector;
        for (int i = 0; i < rule.count; ++i) vector.items.push_back(scalar(rule));
        return vector;
      }
      default:
        refuse(where_, "an operand is a label, a call's or a tensor, which no argument can give");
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

  ir::Scalar result(Type type) {
    return out_.use(results.emplace_back(out_.temporary(result_type(type))).handle(), where_);
  }

  ir::Scalar scalar(const OperandRule& rule) {
    if (!rule.read) return result(rule.type);
    const auto& input = take<detail::Input>("a value");
    const auto* value = std::get_if<detail::Handle>(&input.value);
    if (rule.written && (value == nullptr || !out_.can_change(out_.use(*value, where_)))) {
      refuse(where_, "argument {} is written, so it must be a Var", taken_);
    }
    return value != nullptr ? out_.use(*value, where_) : out_.use(input, rule.type);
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
  const auto signature = std::find_if(signatures.begin(), signatures.end(), [&](const auto& each) {
    return arguments_wanted(each) == arguments.size();
  });
  if (signature == signatures.end()) {
    refuse(where, "{} takes {} arguments, but got {}", spelling,
           arguments_wanted(signatures.front()), arguments.size());
  }
  OperandMaker maker{*emitter_, arguments, where};
  std::vector<ir::Operand> operands;
  for (const OperandRule& rule : signature->operands) operands.push_back(maker.make(rule));
  emitter_->emit(spelling, std::move(operands), where);
  return std::move(maker.results);
}

}  // namespace ptxgen::ptx
