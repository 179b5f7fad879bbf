#pragma once

#include <cstddef>
#include <variant>

#include <ptxgen/ptx/pointer.hpp>

/// What a kernel refers to, other than values and addresses.
namespace ptxgen::ptx {

class Kernel;
class Module;

/// A C++ number, as an initial value.
class Number {
 public:
  template <std::integral T>
  Number(T number) : value_{static_cast<std::int64_t>(number)} {}
  template <std::floating_point T>
  Number(T number) : value_{static_cast<double>(number)} {}

 private:
  friend class Module;
  std::variant<std::int64_t, double> value_;
};

/// A value, a C++ number or an address, for a call, a printf or an instruction.
class Argument {
 public:
  template <class T>
  requires std::constructible_from < In<Dynamic>,
  const T&, Where > Argument(const T& value, Where where = Where::here())
      : content{detail::Input{In<Dynamic>{value, where}}} {}

  template <Space kSpace, class T>
  Argument(const Ptr<kSpace, T>& address) : content{address.place()} {}

  std::variant<detail::Input, detail::Place> content;
};

/// A place in a kernel to jump to.
class Label {
 private:
  friend class Kernel;
  Label(const detail::Emitter* emitter, std::uint32_t symbol)
      : emitter_{emitter}, symbol_{symbol} {}

  const detail::Emitter* emitter_;
  std::uint32_t symbol_;
};

/// A module's function.
class Func {
 private:
  friend class Kernel;
  friend class Module;
  explicit Func(detail::ModuleSymbol symbol) : symbol_{symbol} {}

  detail::ModuleSymbol symbol_;
};

/// A module's variable. Kernel::address_of gives its address.
template <Space kSpace, class T>
class Array {
 private:
  friend class Kernel;
  friend class Module;
  explicit Array(detail::ModuleSymbol symbol) : symbol_{symbol} {}

  detail::ModuleSymbol symbol_;
};

/// A C++ struct that is passed by value.
class StructParam {
 public:
  /// The field at `offsetof(Struct, member)`: a `Val<T>`, or for `Global<T>` that pointer.
  template <class T>
  [[nodiscard]] auto field(std::size_t offset, Where where = Where::here()) const {
    if constexpr (requires { T::kType; }) {
      return field(T::kType, offset, where).template as<T>();
    } else {
      using Element = typename T::Element;
      static_assert(std::same_as<T, Global<Element>>, "a pointer in a parameter must be Global");
      return T{detail::to_global(field(Type::u64, offset, where).handle(), Element::kType, where)};
    }
  }
  [[nodiscard]] Value field(Type type, std::size_t offset, Where where = Where::here()) const;

  /// Its generic address, as TMA wants for a tensor map.
  [[nodiscard]] Val<u64> address(Where where = Where::here()) const;

 private:
  friend class Kernel;
  StructParam(detail::Emitter* emitter, std::uint32_t symbol, std::size_t bytes)
      : emitter_{emitter}, symbol_{symbol}, bytes_{bytes} {}

  detail::Emitter* emitter_;
  std::uint32_t symbol_;
  std::size_t bytes_;
};

}  // namespace ptxgen::ptx
