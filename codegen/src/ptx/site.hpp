#pragma once

#include <ptxgen/ptx/instructions.hpp>

#include "ptx/emitter.hpp"

namespace ptxgen::ptx::detail {

/// Turns typed values into operands, and emits for one kernel on behalf of one line.
class Site {
 public:
  Site(Emitter& out, Where where) : out_{out}, where_{where} {}
  Site(Kernel& k, Where where) : Site{Emitter::of(k), where} {}
  template <class T>
  Site(const Val<T>& value, Where where) : Site{*value.handle().emitter, where} {}
  template <Space kSpace, class T>
  Site(const Ptr<kSpace, T>& address, Where where) : Site{*address.place().base.emitter, where} {}

  template <class... Operands>
  void emit(std::string_view opcode, const Operands&... operands) const {
    out_.emit(std::string{opcode}, {operand(operands)...}, where_);
  }

  template <class... Operands>
  void emit_if(const Val<pred>& guard, std::string_view opcode, const Operands&... operands) const {
    out_.emit(std::string{opcode}, {operand(operands)...}, where_,
              out_.use(guard.handle(), where_));
  }

  template <class T, class... Operands>
  [[nodiscard]] Val<T> compute(std::string_view opcode, const Operands&... operands) const {
    return Val<T>{out_.compute(T::kType, std::string{opcode}, {operand(operands)...}, where_)};
  }

  template <class T>
  [[nodiscard]] std::vector<Val<T>> temporaries(int count, Type type = T::kType) const {
    std::vector<Val<T>> values;
    values.reserve(count);
    for (int i = 0; i < count; ++i) values.emplace_back(out_.temporary(type));
    return values;
  }

  template <class T>
  [[nodiscard]] std::vector<Val<T>> zeros(int count, Type type = T::kType) const {
    std::vector<Val<T>> values = temporaries<T>(count, type);
    for (const Val<T>& value : values) out_.move(value.handle(), In<Dynamic>{0, where_});
    return values;
  }

  /// One that is declared as untyped bits, as pairs of halves must be.
  [[nodiscard]] Val<u32> untyped_word() const {
    return Val<u32>{Handle{&out_, out_.temporary(Type::b32).reg, Type::u32}};
  }

  [[nodiscard]] Val<u32> untyped(const In<u32>& word) const {
    Val<u32> copy = untyped_word();
    emit("mov.b32", copy, word);
    return copy;
  }

  template <class Values>
  [[nodiscard]] ir::Vector vector(const Values& values) const {
    ir::Vector result;
    result.items.reserve(values.size());
    for (const auto& value : values) result.items.push_back(operand(value));
    return result;
  }

  template <class T>
  [[nodiscard]] ir::Scalar operand(const Val<T>& value) const {
    return out_.use(value.handle(), where_);
  }
  template <class T>
  [[nodiscard]] ir::Scalar operand(const In<T>& input) const {
    return out_.use(input, T::kType);
  }
  template <Space kSpace, class T>
  [[nodiscard]] ir::Operand operand(const Ptr<kSpace, T>& address) const {
    return out_.use(address.place(), where_);
  }
  [[nodiscard]] static ir::Operand operand(int number) { return ir::Integer{number}; }
  [[nodiscard]] static ir::Operand operand(const ir::Operand& ready) { return ready; }

 private:
  Emitter& out_;
  Where where_;
};

}  // namespace ptxgen::ptx::detail
