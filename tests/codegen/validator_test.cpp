#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/ptx/validator.hpp>

#include "support/checks.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;

constexpr ir::Reg kCount{0};
constexpr ir::Reg kSum{1};
constexpr ir::Reg kUnset{2};
constexpr ir::Symbol kHere{0};
constexpr ir::Symbol kThere{1};
constexpr ir::Symbol kTable{2};

/// The faults of a kernel that sets its count and its sum, and then executes `instruction`.
std::string faults_of(const ir::Instruction& instruction) {
  ir::Function function{
      .name = "kernel",
      .registers = {{"count", Type::u32}, {"sum", Type::f32}, {"unset", Type::u32}},
      .symbols = {"$here", "$there", "table"}};
  function.body.push_back({ir::Instruction{"mov.u32", {kCount, ir::Integer{1}}}});
  function.body.push_back({ir::Instruction{"mov.b32", {kSum, kCount}}});
  function.body.push_back({ir::Label{kHere}});
  function.body.push_back({instruction});
  std::string text;
  for (const Diagnostic& fault :
       validate({.version = 78, .target = Arch::sm_90, .functions = {function}})) {
    text += fault.message;
  }
  return text;
}

TEST_CASE("the validator passes what is right") {
  CHECK(faults_of({"add.s32", {kCount, kCount, ir::Integer{-1}}}) == "");
  CHECK(faults_of({"ld.shared.u8", {kCount, ir::Address{kCount, 4}}}) == "");
  CHECK(faults_of({"bra", {kHere}}) == "");
}

TEST_CASE("the validator names what is wrong") {
  CHECK(faults_of({"add.u32", {kCount, kCount}}) == "add.u32 takes 3 operands, but has 2");
  CHECK(faults_of({"add.u32", {kCount, kCount, kSum}}) ==
        "operand 3 of add.u32 must be a value of type u32");
  CHECK(faults_of({"mov.u32", {ir::Integer{1}, kCount}}) ==
        "operand 1 of mov.u32 must be a register of type u32");
  CHECK(faults_of({"ld.global.f32", {kSum, ir::Address{kCount}}}) ==
        "operand 2 of ld.global.f32 must be a global address");
  CHECK(faults_of({"ret", {}, kCount}) == "the guard of ret must be a predicate");
  CHECK(faults_of({"mov.u32", {kCount, kUnset}}) == "%unset is read but never written");
  CHECK(faults_of({"bra", {kThere}}) == "there is no label $there");
  CHECK(faults_of({"mov.u32", {kCount, kTable}}) == "there is no variable table");
  CHECK(faults_of({"add.u33", {}}) == "there is no instruction add.u33");
  CHECK(faults_of({"wgmma.fence.sync.aligned", {}}) ==
        "wgmma.fence.sync.aligned needs sm_90a, but the target is sm_90");
  CHECK(faults_of({"fence.proxy.async", {}}) ==
        "fence.proxy.async needs PTX 8.0, but the module's version is 7.8");
}

TEST_CASE("an opcode's modifiers shape its operands") {
  const auto first_count = [](std::string_view opcode) {
    const auto signatures = isa::lookup(opcode);
    return signatures.empty() ? 0 : signatures.front().operands.front().count;
  };
  CHECK(first_count("ld.global.v4.f32") == 4);
  CHECK(first_count("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16") == 2);
  CHECK(first_count("wgmma.mma_async.sync.aligned.m64n176k16.f32.bf16.bf16") == 88);
  CHECK(first_count("wgmma.mma_async.sync.aligned.m64n180k16.f32.bf16.bf16") == 0);
  CHECK(first_count("wgmma.mma_async.sync.aligned.m64n176k16.f32.bf16.f16") == 0);
  CHECK(isa::lookup("mul.wide.s32").front().operands.front().type == Type::s64);
}

}  // namespace
}  // namespace ptxgen::test
