#pragma once

#include <concepts>
#include <string_view>
#include <type_traits>

#include <ptxgen/detail/ptx/handle.hpp>
#include <ptxgen/ptx/types.hpp>

namespace ptxgen::ptx {

template <class T>
class Val;
template <class T>
class Var;

/// A value whose type is chosen, and checked, while generating.
using Value = Val<Dynamic>;

/// Whether a `Val<From>` may stand where a `Val<To>` is wanted.
template <class From, class To>
concept UsableAs = std::same_as<From, To> || std::same_as<To, Dynamic>;

template <class T>
concept HoldsFractions = std::same_as<T, Dynamic> || std::same_as<T, f16> ||
    std::same_as<T, bf16> || std::same_as<T, f32> || std::same_as<T, f64>;

/// An argument: a `Val<T>`, or a C++ number that becomes one. It notes the caller's line, which is
/// how an operator can name it in an error.
template <class T>
class In : public detail::Input {
 public:
  template <UsableAs<T> U>
  In(const Val<U>& from, Where at = Where::here()) : Input{from.handle(), at} {}

  template <std::integral Number>
  In(Number from, Where at = Where::here()) : Input{static_cast<std::int64_t>(from), at} {}

  template <std::floating_point Number>
  requires HoldsFractions<T> In(Number from, Where at = Where::here())
      : Input{static_cast<double>(from), at} {}
};

/// A value that the device computes. It never changes; operators make new ones. It belongs to the
/// Kernel that made it, and to the loop or branch that it was made in.
template <class T>
class Val {
 public:
  explicit Val(detail::Handle handle) : handle_{handle} {}

  template <UsableAs<T> U>
  Val(const Val<U>& value) : handle_{value.handle()} {}

  /// What the variable holds now.
  template <UsableAs<T> U>
  Val(const Var<U>& variable, Where where = Where::here())
      : handle_{detail::copy({variable.handle(), where})} {}

  template <UsableAs<T> U>
  Val& operator=(const Var<U>& variable) {
    *this = Val{variable};
    return *this;
  }

  /// The same value under a compile-time type. Throws if it has another.
  template <class U>
  [[nodiscard]] Val<U> as(Where where = Where::here()) const {
    return Val<U>{detail::expect_type(U::kType, handle_, where)};
  }

  /// Gives the register a name in the PTX.
  Val named(std::string_view name, Where where = Where::here()) const {
    detail::rename(handle_, name, where);
    return *this;
  }

  [[nodiscard]] Type type() const { return handle_.type; }
  [[nodiscard]] detail::Handle handle() const { return handle_; }

  friend Val operator+(In<T> a, In<T> b) { return apply(Op::add, a, b); }
  friend Val operator-(In<T> a, In<T> b) { return apply(Op::sub, a, b); }
  friend Val operator*(In<T> a, In<T> b) { return apply(Op::mul, a, b); }
  friend Val operator/(In<T> a, In<T> b) { return apply(Op::div, a, b); }
  friend Val operator%(In<T> a, In<T> b) { return apply(Op::rem, a, b); }
  friend Val operator&(In<T> a, In<T> b) { return apply(Op::bit_and, a, b); }
  friend Val operator|(In<T> a, In<T> b) { return apply(Op::bit_or, a, b); }
  friend Val operator^(In<T> a, In<T> b) { return apply(Op::bit_xor, a, b); }
  friend Val operator<<(const Val& a, In<u32> b) { return apply(Op::shl, {a.handle_, b.where}, b); }
  friend Val operator>>(const Val& a, In<u32> b) { return apply(Op::shr, {a.handle_, b.where}, b); }
  friend Val operator-(In<T> a) { return Val{detail::negate(a)}; }
  friend Val operator~(In<T> a) { return Val{detail::invert(a)}; }

  friend Val<pred> operator==(In<T> a, In<T> b) { return test(Comparison::eq, a, b); }
  friend Val<pred> operator!=(In<T> a, In<T> b) { return test(Comparison::ne, a, b); }
  friend Val<pred> operator<(In<T> a, In<T> b) { return test(Comparison::lt, a, b); }
  friend Val<pred> operator<=(In<T> a, In<T> b) { return test(Comparison::le, a, b); }
  friend Val<pred> operator>(In<T> a, In<T> b) { return test(Comparison::gt, a, b); }
  friend Val<pred> operator>=(In<T> a, In<T> b) { return test(Comparison::ge, a, b); }

  friend Val min(In<T> a, In<T> b) { return apply(Op::min, a, b); }
  friend Val max(In<T> a, In<T> b) { return apply(Op::max, a, b); }
  /// The upper half of the full product.
  friend Val mul_high(In<T> a, In<T> b) { return apply(Op::mul_high, a, b); }
  /// `a * b + c`, rounded once.
  friend Val mad(In<T> a, In<T> b, In<T> c) { return Val{detail::multiply_add(a, b, c)}; }

 private:
  using Op = detail::Op;
  using Comparison = detail::Comparison;

  static Val apply(Op op, const detail::Input& a, const detail::Input& b) {
    return Val{detail::binary(op, a, b)};
  }
  static Val<pred> test(Comparison comparison, const detail::Input& a, const detail::Input& b);

  detail::Handle handle_;
};

template <class T>
Val<pred> Val<T>::test(Comparison comparison, const detail::Input& a, const detail::Input& b) {
  return Val<pred>{detail::compare(comparison, a, b)};
}

/// A register that can change, from Kernel::var. Copies of it are the same register.
template <class T>
class Var : public Val<T> {
 public:
  explicit Var(detail::Handle handle) : Val<T>{handle} {}
  Var(const Var&) = default;
  Var& operator=(const Var&) = delete;
  ~Var() = default;

  void set(In<T> value) const { detail::assign(this->handle(), value); }
};

Val<pred> operator!(In<pred> a);

/// `a` where `condition` holds, else `b`.
template <class T>
Val<T> select(In<pred> condition, const Val<T>& a, std::type_identity_t<In<T>> b) {
  return Val<T>{detail::select(condition, In<T>{a, b.where}, b)};
}

/// The number as another type. It rounds to nearest, but towards zero on the way to an integer.
Value convert(Type type, In<Dynamic> value);

template <class T>
Val<T> convert(In<Dynamic> value) {
  return Val<T>{detail::convert(T::kType, value)};
}

/// The same bits as another type of that width.
Value reinterpret(Type type, In<Dynamic> value);

template <class T>
Val<T> reinterpret(In<Dynamic> value) {
  return Val<T>{detail::reinterpret(T::kType, value)};
}

}  // namespace ptxgen::ptx
