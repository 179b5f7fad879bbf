#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include <ptxgen/arch.hpp>
#include <ptxgen/kernel_source.hpp>
#include <ptxgen/ptx/pointer.hpp>
#include <ptxgen/ptx/value.hpp>

namespace ptxgen::ptx {

enum class Axis { x, y, z };

/// Builds one kernel. C++ `if` and `for` run while generating; control flow on the device takes a
/// lambda. What the target or the types do not allow throws an Error that names the caller's line.
class Kernel {
 public:
  using Body = std::function<void()>;

  Kernel(std::string_view name, Arch arch, Where where = Where::here());
  Kernel(Kernel&&) noexcept;
  Kernel& operator=(Kernel&&) noexcept;
  ~Kernel();

  [[nodiscard]] Arch arch() const;

  /// Checks the whole kernel and prints it. Nothing can be added afterwards.
  [[nodiscard]] KernelSource finish(Where where = Where::here());

  // What a launch gives and needs

  /// The next parameter: `param<u32>` gives a `Val<u32>`, and `param<Global<f32>>` that pointer.
  template <class T>
  auto param(std::string_view name, Where where = Where::here()) {
    if constexpr (requires { T::kType; }) {
      return param(name, T::kType, where).template as<T>();
    } else {
      using Element = typename T::Element;
      static_assert(std::same_as<T, Global<Element>>, "a pointer parameter must be Global");
      return pointer_param(name, Element::kType, where).template as<Element>();
    }
  }
  Value param(std::string_view name, Type type, Where where = Where::here());
  Global<Dynamic> pointer_param(std::string_view name, Type element, Where where = Where::here());

  /// The block's dynamic shared memory. A kernel asks for it once.
  Shared<u8> dynamic_shared(int bytes, int alignment = 16, Where where = Where::here());

  /// Fixes the threads per block, which lets the compiler budget registers.
  void set_block_size(int threads, Where where = Where::here());

  // Values

  Val<u32> thread_index(Axis axis = Axis::x, Where where = Where::here());
  Val<u32> block_index(Axis axis = Axis::x, Where where = Where::here());
  Val<u32> block_size(Axis axis = Axis::x, Where where = Where::here());
  Val<u32> grid_size(Axis axis = Axis::x, Where where = Where::here());
  Val<u32> global_thread_index(Axis axis = Axis::x, Where where = Where::here());

  template <class T>
  Val<T> constant(std::type_identity_t<In<T>> number) {
    return Val<T>{make_constant(T::kType, number)};
  }
  Value constant(Type type, In<Dynamic> number);

  template <class T>
  Var<T> var(std::string_view name, const Val<T>& initial, Where where = Where::here()) {
    return Var<T>{make_variable(name, initial.type(), {initial.handle(), where})};
  }
  template <class T>
  Var<T> var(std::string_view name, std::type_identity_t<In<T>> initial) {
    return Var<T>{make_variable(name, T::kType, initial)};
  }

  // Control flow

  void if_(In<pred> condition, const Body& then);
  void if_else(In<pred> condition, const Body& then, const Body& otherwise);
  void repeat(In<u32> count, const Body& body);

  /// Runs `body` for `begin`, `begin + step`, … below `end`. The counter and the loop's label are
  /// called `name`. `end + step` must fit in 32 bits.
  void for_(std::string_view name, In<u32> begin, In<u32> end, In<u32> step,
            const std::function<void(const Val<u32>&)>& body);

  /// Runs `body`, and again for as long as what it returns holds.
  void do_while(std::string_view name, const std::function<Val<pred>()>& body,
                Where where = Where::here());

  /// Waits for every thread of the block.
  void sync_threads(Where where = Where::here());

  // Text for the reader. Whatever it holds, it stays a comment.

  void comment(std::string_view text);
  void add_header_line(std::string_view text);

 private:
  friend class detail::Emitter;

  detail::Handle make_constant(Type type, const detail::Input& number);
  detail::Handle make_variable(std::string_view name, Type type, const detail::Input& initial);

  std::unique_ptr<detail::Emitter> emitter_;
};

}  // namespace ptxgen::ptx
