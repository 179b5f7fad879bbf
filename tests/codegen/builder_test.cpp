#include <ptxgen/ptx/instructions.hpp>
#include <ptxgen/ptx/kernel.hpp>
#include <ptxgen/support/format.hpp>

#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;

template <class A, class B>
concept Addable = requires(A a, B b) {
  a + b;
};
template <class Address, class Data>
concept Storable = requires(Address address, Data data) {
  store(address, data);
};

static_assert(Addable<Val<u32>, Var<u32>> && Addable<int, Val<f32>> && Addable<Value, Val<u32>>);
static_assert(!Addable<Val<f32>, Val<u32>> && !Addable<Val<u32>, double>);
static_assert(Storable<Global<f32>, Val<f32>> && !Storable<Global<f32>, Val<u32>>);
static_assert(!std::is_convertible_v<Shared<u32>, Global<u32>>);
static_assert(!std::is_constructible_v<bool, Val<pred>>);
static_assert(!std::is_assignable_v<Var<u32>&, Val<u32>>);

std::string at_line(int line) { return formatted("builder_test.cpp:{}: ", line); }

TEST_CASE("a small kernel prints as expected") {
  Kernel k{"scale", Arch::sm_80};
  k.add_header_line("Doubles n numbers");
  const auto data = k.param<Global<f32>>("data");
  const auto n = k.param<u32>("n");
  k.comment("One block strides over them");
  k.for_("i", k.thread_index(), n, 128, [&](const Val<u32>& i) {
    const Global<f32> x = data[i];
    store(x, load(x) * 2);
  });
  const KernelSource source = k.finish();
  CHECK(source.parameters.size() == 2);
  CHECK(source.parameters[0].bytes == 8);
  CHECK(source.ptx == R"(// Doubles n numbers

.version 7.0
.target sm_80
.address_size 64

.visible .entry scale(
  .param .u64 data,
  .param .u32 n)
{
  .reg .pred %p<2>;
  .reg .u32 %n, %i;
  .reg .u64 %ul<2>, %data;
  .reg .f32 %f<2>;

  ld.param.u64 %ul0, [data];
  cvta.to.global.u64 %data, %ul0;
  ld.param.u32 %n, [n];

  // One block strides over them
  mov.u32 %i, %tid.x;
  setp.lt.u32 %p0, %i, %n;
  @!%p0 bra $end_if;
    $i_loop:
      mad.wide.u32 %ul1, %i, 4, %data;
      ld.global.f32 %f0, [%ul1];
      mul.rn.f32 %f1, %f0, 0f40000000;
      st.global.f32 [%ul1], %f1;
      add.u32 %i, %i, 128;
      setp.lt.u32 %p1, %i, %n;
      @%p1 bra $i_loop;
  $end_if:
  ret;
}
)");
}

TEST_CASE("what the target lacks is refused, naming the line that asked") {
  Kernel k{"old", Arch::sm_80};
  const auto x = k.param<bf16>("x");
  CHECK_REFUSED(at_line(__LINE__) + "add.rn.bf16 needs sm_90, but the target is sm_80", x + x);
  CHECK_REFUSED(at_line(__LINE__) + "wgmma.fence.sync.aligned needs sm_90a", wgmma_fence(k));
  CHECK_REFUSED(at_line(__LINE__) + "%cluster_ctarank needs sm_90", rank_in_cluster(k));
  CHECK_REFUSED("unsupported: ", x * x);
}

TEST_CASE("types that are chosen at run time are checked at run time") {
  Kernel k{"typed", Arch::sm_80};
  const Value x = k.param("x", Type::f32);
  const Value i = k.param("i", Type::u32);
  CHECK((x * 2).type() == Type::f32);
  CHECK_REFUSED(at_line(__LINE__) + "the value has type u32, but f32 is needed here", x + i);
  CHECK_REFUSED("type f32, but u32 is needed", x.as<u32>());
  CHECK_REFUSED("0.5 does not fit in u32", i + 0.5);
  CHECK_REFUSED("4294967296 does not fit in u32", i + (std::int64_t{1} << 32));
  CHECK_REFUSED("rem.f32 is not in ptxgen's instruction table", x % x);
  CHECK_REFUSED("f32 and u64 differ in width", reinterpret<u64>(x));
  CHECK_REFUSED("the index has type f32", k.pointer_param("p", Type::f16)[x]);
}

TEST_CASE("a value stays within its kernel and its scope") {
  Kernel k{"first", Arch::sm_80};
  Kernel other{"second", Arch::sm_80};
  Val<u32> i = k.thread_index();
  CHECK_REFUSED("belongs to another kernel", i + other.thread_index());
  k.if_(i == 0, [&] { i = i + 1; });
  CHECK_REFUSED("made in a loop or branch that has ended", i + 1);
  CHECK_REFUSED("use a C++ `if`", k.if_(true, [] {}));
  CHECK_REFUSED("still open", k.repeat(2, [&] { static_cast<void>(k.finish()); }));
}

TEST_CASE("a value taken from a variable does not change with it") {
  Kernel k{"snapshot", Arch::sm_80};
  const auto out = k.param<Global<u32>>("out");
  const Var<u32> x = k.var<u32>("x", 1);
  const Val<u32> before = x;
  const Val<u32> plus_zero = x + 0;
  x.set(2);
  store(out, before + plus_zero);
  CHECK_CONTAINS(k.finish().ptx,
                 "  mov.u32 %u0, %x;\n  add.u32 %u1, %x, 0;\n  mov.u32 %x, 2;\n"
                 "  add.u32 %u2, %u0, %u1;\n");
}

TEST_CASE("the version is the lowest that the instructions need") {
  Kernel plain{"plain", Arch::sm_90};
  CHECK_CONTAINS(plain.finish().ptx, ".version 7.8\n");
  CHECK_REFUSED("already finished", plain.thread_index());
  Kernel electing{"electing", Arch::sm_90};
  elect(electing);
  CHECK_CONTAINS(electing.finish().ptx, ".version 8.0\n");
}

TEST_CASE("offsets into global memory are 64 bits wide") {
  Kernel k{"far", Arch::sm_80};
  const auto data = k.param<Global<f64>>("data");
  store(data[std::int64_t{1} << 31], load(data[k.param<s32>("i")][-2]));
  const std::string ptx = k.finish().ptx;
  CHECK_CONTAINS(ptx, "%data, 17179869184;");
  CHECK_CONTAINS(ptx, "mad.wide.s32");
  CHECK(assembler_complaints(ptx, k.arch()) == "");
}

TEST_CASE("names must be identifiers, and comments stay comments") {
  for (const char* name : {"", "two words", "line\nbreak", "quo\"te", "na\xc3\xafve", "9lives"}) {
    CHECK_REFUSED("the kernel name is", Kernel{name, Arch::sm_80});
  }
  Kernel k{"harmless", Arch::sm_80};
  CHECK_REFUSED("the parameter name is 'a;b'", k.param<u32>("a;b"));
  CHECK_REFUSED("'WARP_SZ' is reserved", k.param<u32>("WARP_SZ"));
  k.param<u32>("n");
  CHECK_REFUSED("'n' is taken", k.param<u32>("n"));
  k.add_header_line("caf\xc3\xa9 */ \\");
  k.comment("one\ntrap;\r");
  for (const char* name : {"tid", "laneid", "u0", "p1", "x", "x", "x_2", "x0", "x1", "clock"}) {
    k.var(name, k.thread_index() + 1);
  }
  const std::string ptx = k.finish().ptx;
  CHECK_CONTAINS(ptx, R"(// one\x0atrap;\x0d)");
  CHECK(assembler_complaints(ptx, k.arch()) == "");
}

TEST_CASE("limits on blocks and shared memory are enforced") {
  Kernel k{"limits", Arch::sm_86};
  CHECK_REFUSED("the block size is 1025", k.set_block_size(1025));
  CHECK_REFUSED("sm_86 allows 1 to 101376", k.dynamic_shared(101377));
  CHECK_REFUSED("alignment is 3", k.dynamic_shared(64, 3));
  CHECK_REFUSED("the step is 0", k.for_("i", 0, 4, 0, [](const Val<u32>&) {}));
}

TEST_CASE("ptxas accepts every operator and conversion that the builder does") {
  constexpr Type kTypes[] = {Type::u16, Type::u32,  Type::u64, Type::s16, Type::s32,
                             Type::s64, Type::bf16, Type::f16, Type::f32, Type::f64};
  Kernel k{"everything", Arch::sm_90};
  const Global<Dynamic> out = k.pointer_param("out", Type::u8);
  int slot = 0;
  const auto keep = [&](const Value& value) { store(out[8 * slot++].as(value.type()), value); };
  for (const Type type : kTypes) {
    const Value a = k.param(formatted("a_{}", to_string(type)), type);
    const Value b = load(out.as(type));
    for (const Value& value : {a + b, 1 - a, a * 3, -a, min(a, b), max(a, 2), mad(a, b, 1),
                               select(a < b, a, 7), select(select(a == b, a >= b, a != 0), a, b)}) {
      keep(value);
    }
    if (!is_float(type)) {
      for (const Value& value :
           {a / b, a % 8, a / 4, a & b, a | 5, a ^ b, ~a, a << 1, a >> 2, mul_high(a, b)}) {
        keep(value);
      }
    }
    for (const Type other : kTypes) {
      CHECK(error_of([&] { keep(convert(other, a)); }) == "no error");
    }
  }
  CHECK(assembler_complaints(k.finish().ptx, k.arch()) == "");
}

}  // namespace
}  // namespace ptxgen::test
