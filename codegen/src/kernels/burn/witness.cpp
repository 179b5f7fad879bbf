#include "kernels/burn/witness.hpp"

#include <ptxgen/ptx/atomic.hpp>

namespace ptxgen::burn_detail {

using namespace ptx;

namespace {

Value no_bits(Kernel& k, Type like) {
  return k.constant(bit_width(like) == 64 ? Type::u64 : Type::u32, 0);
}

}  // namespace

Val<u32> own_sm(Kernel& k) { return min(sm_index(k), kUnknownSm).named("sm"); }

Witness::Witness(Kernel& k, const Global<u8>& ledger, const Val<u32>& sm, const Val<pred>& is_clerk,
                 Type type)
    : k_{k},
      record_{ledger[sm * sizeof(SmRecord)]},
      is_clerk_{is_clerk.named("is_clerk")},
      start_{global_timer(k).named("start")},
      flip_{k.var("flip", no_bits(k, type))},
      wrong_bits_{k.var("wrong_bits", no_bits(k, type))},
      wrong_tag_{k.var<u32>("wrong_tag", 0)} {
  k.comment("Take the host's order to inject a fault, if there is one");
  k.if_(is_clerk_, [&] {
    flip_.set(convert(flip_.type(), atomic_exchange(field(offsetof(SmRecord, flip)), 0)));
  });
}

Global<u64> Witness::field(std::size_t offset) const { return record_[offset].as<u64>(); }

Value Witness::tampered(const Value& result) const {
  const Value flip = flip_;
  flip_.set(0);
  const Value bits = select(~flip == 0, flip, reinterpret(flip.type(), result) ^ flip);
  return reinterpret(result.type(), bits);
}

void Witness::expect(const Value& result, const Value& expected, In<u32> tag) const {
  const Type bits = wrong_bits_.type();
  const Val<pred> is_right = result == expected;
  const Value difference = reinterpret(bits, result) ^ reinterpret(bits, expected);
  wrong_bits_.set(select(is_right, Value{wrong_bits_.handle()}, difference));
  wrong_tag_.set(select(is_right, Val<u32>{wrong_tag_.handle()}, tag));
}

void Witness::report(const Locator& locate) const {
  k_.if_(wrong_bits_ != 0, [&] {
    k_.comment("The SM's first thread with a wrong result describes it");
    k_.if_(atomic_add(field(offsetof(SmRecord, wrong_threads)), 1) == 0, [&] {
      store(field(offsetof(SmRecord, address)), address_of(locate(wrong_tag_).as<u8>()));
      store(field(offsetof(SmRecord, bits)), convert<u64>(wrong_bits_));
    });
    wrong_bits_.set(0);
  });
}

void Witness::sign_off(In<u64> results) const {
  k_.if_(is_clerk_, [&] {
    atomic_add(field(offsetof(SmRecord, results)), results);
    atomic_add(field(offsetof(SmRecord, nanoseconds)), global_timer(k_) - start_);
  });
}

}  // namespace ptxgen::burn_detail
