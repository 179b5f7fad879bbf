#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <ptxgen/arch.hpp>
#include <ptxgen/kernel_source.hpp>
#include <ptxgen/ptx/pointer.hpp>
#include <ptxgen/ptx/references.hpp>
#include <ptxgen/ptx/value.hpp>

namespace ptxgen::ptx {

enum class Axis { x, y, z };

/// Builds one kernel, or inside a Module one kernel or function. C++ `if` and `for` run while
/// generating; control flow on the device takes a lambda. What the target or the types do not allow
/// throws an Error that names the caller's line.
class Kernel {
 public:
  using Body = std::function<void()>;

  Kernel(std::string_view name, Arch arch, Where where = Where::here());
  Kernel(Kernel&&) noexcept;
  Kernel& operator=(Kernel&&) noexcept;
  ~Kernel();

  [[nodiscard]] Arch arch() const;

  /// Checks the whole kernel and prints it. Nothing can be added afterwards. It is not for a
  /// kernel inside a Module.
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

  template <class Struct>
  StructParam struct_param(std::string_view name, Where where = Where::here()) {
    static_assert(std::is_trivially_copyable_v<Struct>);
    return struct_param(name, sizeof(Struct), alignof(Struct), where);
  }
  StructParam struct_param(std::string_view name, std::size_t bytes, std::size_t alignment,
                           Where where = Where::here());

  /// The block's dynamic shared memory. A kernel asks for it once.
  Shared<u8> dynamic_shared(int bytes, int alignment = 16, Where where = Where::here());

  /// Fixes the threads per block, which lets the compiler budget registers.
  void set_block_size(int threads, Where where = Where::here());

  /// Allows any number of threads up to `max_threads`, and asks for few enough registers that
  /// `min_blocks_per_sm` blocks fit on an SM.
  void set_launch_bounds(int max_threads, int min_blocks_per_sm = 1, Where where = Where::here());

  // Arrays, aligned to 16 bytes

  /// One for each block, in static shared memory.
  template <class T>
  Shared<T> shared_array(std::string_view name, std::int64_t length, Where where = Where::here()) {
    return Shared<T>{make_array(name, Space::shared, T::kType, length, where)};
  }

  /// One for each thread, in local memory.
  template <class T>
  Local<T> local_array(std::string_view name, std::int64_t length, Where where = Where::here()) {
    return Local<T>{make_array(name, Space::local, T::kType, length, where)};
  }

  template <Space kSpace, class T>
  Ptr<kSpace, T> address_of(const Array<kSpace, T>& array, Where where = Where::here()) {
    return Ptr<kSpace, T>{find_array(array.symbol_, T::kType, where)};
  }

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

  void while_(std::string_view name, const std::function<Val<pred>()>& condition, const Body& body,
              Where where = Where::here());

  /// For the innermost loop. A do_while can be left, but not continued.
  void break_(Where where = Where::here());
  void continue_(Where where = Where::here());

  void return_(Where where = Where::here());
  void return_(In<Dynamic> result);

  /// For control flow that scopes cannot express. A value that a jump skips is undefined.
  [[nodiscard]] Label label(std::string_view name, Where where = Where::here());
  void place(Label label, Where where = Where::here());
  void goto_(Label label, Where where = Where::here());

  /// Returns the function's result, if it has one.
  std::optional<Value> call(Func function, const std::vector<Argument>& arguments = {},
                            Where where = Where::here());

  /// Waits for every thread of the block.
  void sync_threads(Where where = Where::here());

  /// Any instruction of the table or of the Module. `arguments` are what it reads, in order, with
  /// vectors spelled out, and the result is what it writes.
  std::vector<Value> instruction(std::string_view opcode,
                                 const std::vector<Argument>& arguments = {},
                                 Where where = Where::here());

  // Debugging

  /// As in C, with up to 32 numbers or addresses, which are checked against the format.
  void printf(std::string_view format, const std::vector<Argument>& arguments = {},
              Where where = Where::here());

  /// Where `condition` fails, the driver prints `message` with the caller's file and line, and the
  /// launch fails. So does it at a trap.
  void assert_(In<pred> condition, std::string_view message);
  void trap(Where where = Where::here());

  // Text for the reader. Whatever it holds, it stays a comment.

  void comment(std::string_view text);
  void add_header_line(std::string_view text);

 private:
  friend class detail::Emitter;
  friend class Module;
  explicit Kernel(std::unique_ptr<detail::Emitter> emitter);

  detail::Place make_array(std::string_view name, Space space, Type type, std::int64_t length,
                           Where where);
  detail::Place find_array(const detail::ModuleSymbol& symbol, Type type, Where where);
  detail::Handle make_constant(Type type, const detail::Input& number);
  detail::Handle make_variable(std::string_view name, Type type, const detail::Input& initial);

  std::unique_ptr<detail::Emitter> emitter_;
};

}  // namespace ptxgen::ptx
