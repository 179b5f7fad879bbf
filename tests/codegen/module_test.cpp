#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/ptx/module.hpp>
#include <ptxgen/support/format.hpp>

#include "support/checks.hpp"
#include "support/process.hpp"
#include "support/round_trip.hpp"
#include "support/sample_module.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;

TEST_CASE("a module of several kernels assembles, and survives the parser") {
  const std::vector<KernelSource> kernels = generate_sample_module();
  REQUIRE(kernels.size() == 3);
  CHECK(kernels[0].parameters.at(0).bytes == sizeof(SampleJob));
  CHECK(kernels[1].name == "read_total");
  const std::string& text = kernels[2].ptx;
  CHECK_CONTAINS(text, ".version 7.6\n");
  CHECK(assembler_complaints(text, Arch::sm_80) == "");
  CHECK((print(parse(text, "sample")) == text));
}

TEST_CASE("calls and returns are checked against the function") {
  Module module{Arch::sm_80};
  const Func twice = module.function("twice", Type::u32, [](Kernel& f) {
    CHECK_REFUSED("only a kernel can ask", f.dynamic_shared(16));
    CHECK_REFUSED("twice must return its result", f.return_());
    f.return_(load(f.param<Global<u32>>("x")) * 2);
  });
  module.kernel("caller", [&](Kernel& k) {
    CHECK_REFUSED("twice takes 1 arguments, but got 0", k.call(twice));
    CHECK_REFUSED("argument 1 of twice must be a Global address",
                  k.call(twice, {k.shared_array<u32>("s", 1)}));
    CHECK_REFUSED("caller has no result", k.return_(1));
    CHECK_REFUSED("its Module finishes", k.finish());
    CHECK_REFUSED("still open", module.finish());
  });
  CHECK_REFUSED("the kernel name 'twice' is taken", module.kernel("twice", [](Kernel&) {}));
  CHECK_REFUSED("belongs to another module", Kernel{"lone", Arch::sm_80}.call(twice));
  CHECK_REFUSED("empty must return its result",
                module.function("empty", Type::f32, [](Kernel&) {}));
}

TEST_CASE("arrays and structs keep to their sizes") {
  Module module{Arch::sm_80};
  CHECK_REFUSED("has 1 elements, but 2 initial values", module.global<u32>("g", 1, {1, 2}));
  CHECK_REFUSED("300 does not fit in u8", module.constant<u8>("c", {300}));
  CHECK_REFUSED("the length is 0", module.constant<f32>("c", {}));
  Kernel k{"big", Arch::sm_80};
  CHECK_REFUSED("the offset is 14", k.struct_param<SampleJob>("job").field<u32>(14));
  CHECK_REFUSED("the array name 'job' is taken", k.local_array<u32>("job", 4));
  k.shared_array<f32>("tile", 20000);
  CHECK_REFUSED("80000 bytes of static shared memory", k.finish());
}

TEST_CASE("jumps need somewhere to go") {
  Kernel k{"jumps", Arch::sm_80};
  CHECK_REFUSED("there is no loop here", k.break_());
  k.do_while("once", [&] {
    CHECK_REFUSED("would skip the condition", k.continue_());
    return k.thread_index() == 5;
  });
  const Label nowhere = k.label("nowhere");
  CHECK_REFUSED("belongs to another kernel", Kernel{"other", Arch::sm_80}.goto_(nowhere));
  k.goto_(nowhere);
  CHECK_REFUSED("there is no label $nowhere", k.finish());
}

TEST_CASE("printf checks its arguments, and its text stays text") {
  Kernel k{"talk", Arch::sm_80};
  const Val<u32> t = k.thread_index();
  CHECK_REFUSED("2 conversions and there are 1 arguments", k.printf("%d %d", {t}));
  CHECK_REFUSED("wants f64, but the argument has type u32", k.printf("%f", {t}));
  CHECK_REFUSED("wants s32, but the argument has type u64", k.printf("%x", {convert<u64>(t)}));
  CHECK_REFUSED("'%s', which is no conversion of a number", k.printf("%s", {t}));
  CHECK_REFUSED("no conversion", k.printf("100%"));
  k.printf("\"}; trap; // caf\xc3\xa9 %p\n", {k.shared_array<u32>("s", 1)});
  const std::string text = k.finish().ptx;
  CHECK_FALSE(contains(text, "trap"));
  CHECK(assembler_complaints(text, Arch::sm_80) == "");
}

TEST_CASE("a user's instruction form belongs to their module, and is checked like any other") {
  Module module{Arch::sm_80};
  CHECK_REFUSED("has other than letters", module.add_instruction({"nop; trap", ""}));
  CHECK_REFUSED("must look like", module.add_instruction({}));
  CHECK_REFUSED("name a type that szext.u32 lacks", module.add_instruction({"szext .u32", "=U"}));
  module.add_instruction({"szext .clamp|wrap .u32|s32", "=T, T, u32", Arch::sm_70, 76});
  module.add_instruction({"getctarank .shared::cluster .u32", "=T, T", Arch::sm_90, 78});
  module.kernel("user", [](Kernel& k) {
    const Val<u32> t = k.thread_index();
    CHECK(k.instruction("szext.wrap.s32", {t, 4}).at(0).type() == Type::s32);
    CHECK_REFUSED("takes 2 arguments, but got 1", k.instruction("szext.wrap.s32", {t}));
    CHECK_REFUSED("operand 2 of szext.wrap.s32 must be",
                  k.instruction("szext.wrap.s32", {convert<f32>(t), 4}));
    CHECK_REFUSED("needs sm_90", k.instruction("getctarank.shared::cluster.u32", {t}));
    CHECK_REFUSED("is a shared address, but must be a global one",
                  k.instruction("ld.global.u32", {k.shared_array<u32>("s", 1)}));
    CHECK_REFUSED("there is no instruction ret;\\x0atrap", k.instruction("ret;\ntrap"));
  });
  Module other{Arch::sm_80};
  other.add_instruction({"not .rz .b32", "=T, T"});
  other.kernel("user", [](Kernel& k) { CHECK(k.instruction("not.rz.b32", {1}).size() == 1); });
  CHECK_REFUSED("not in ptxgen's instruction table",
                Kernel{"lone", Arch::sm_80}.instruction("not.rz.b32", {1}));
}

/// Something that the builder takes for each of the operand's parts.
void add_arguments(Kernel& k, const isa::OperandRule& rule, std::vector<Argument>& arguments) {
  using isa::OperandKind;
  const auto value = [&](Type type) {
    if (type == Type::b128) return k.instruction("mov.b128", {1, 2}).at(0);
    if (type == Type::f16x2 && rule.written) return k.instruction("cvt.rn.f16x2.f32", {1, 2}).at(0);
    const Val<u32> t = k.thread_index();
    if (type == Type::pred) return Value{t == 0};
    const bool is_plain = is_float(type) && type != Type::f16x2 && type != Type::bf16x2;
    const std::string to =
        is_plain ? formatted("rn.{}", to_string(type)) : formatted("u{}", bit_width(type));
    return k.instruction(formatted("cvt.{}.u32", to), {t}).at(0);
  };
  if (rule.kind == OperandKind::tensor) arguments.emplace_back(value(Type::u64));
  for (int i = 0; i < rule.count && rule.read && rule.kind != OperandKind::sink; ++i) {
    if (rule.kind == OperandKind::immediate) {
      arguments.emplace_back(rule.limits.lowest());
    } else if (rule.kind == OperandKind::address) {
      Argument& address =
          arguments.emplace_back(k.shared_array<u32>(formatted("s{}", arguments.size()), 1));
      auto& place = std::get<ptx::detail::Place>(address.content);
      place = {value(Type::u64).handle(), 0, rule.space, Type::u32};
    } else if (rule.written) {
      arguments.emplace_back(k.var(formatted("v{}_", i), value(rule.type)));
    } else {
      arguments.emplace_back(value(rule.type));
    }
  }
}

TEST_CASE(
    "the builder emits every row but those of branches and calls, which it has functions for") {
  for (const isa::Form& form : isa::forms()) {
    if (form.pattern.starts_with("br") || form.pattern.starts_with("call")) continue;
    const std::string opcode = isa::spellings(form).front();
    Kernel k{"each", can_run(Arch::sm_90a, form.needs.arch) ? Arch::sm_90a : form.needs.arch};
    std::vector<Argument> arguments;
    const std::vector<isa::Signature> signatures = isa::lookup(opcode, {&form, 1});
    for (const isa::OperandRule& rule : signatures.front().operands)
      add_arguments(k, rule, arguments);
    CHECK_MESSAGE(error_of([&] { k.instruction(opcode, arguments); }) == "no error", opcode);
  }
}

}  // namespace
}  // namespace ptxgen::test
