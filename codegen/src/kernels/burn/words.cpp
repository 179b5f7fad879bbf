// The profiles that work on plain words, in instructions that any GPU has.

#include <ptxgen/detail/burn/plan.hpp>

#include "kernels/burn/witness.hpp"

namespace ptxgen::burn_detail {
namespace {

using namespace ptx;

constexpr std::uint32_t kGoldenRatio = 0x9e3779b1;

Kernel start_kernel(const std::string& name, const std::string& job) {
  Kernel k{name, Arch::sm_50};
  k.add_header_line(name + ": " + job);
  k.set_block_size(kThreads);
  return k;
}

/// A thread's vectors among its block's words, and a hash of where each word lies.
class OwnWords {
 public:
  OwnWords(Kernel& k, const Global<u32>& words, int block_words)
      : offset_{k.thread_index() * kWordsPerVector},
        first_{words[convert<u64>(k.block_index()) * block_words][offset_]},
        block_hash_{mixed(mixed(k.block_index() + 1)).named("block_hash")} {}

  /// From the thread's first word to word `i` of its vector `vector`.
  [[nodiscard]] static int distance(int vector, int i = 0) {
    return vector * kThreads * kWordsPerVector + i;
  }
  [[nodiscard]] Global<Dynamic> at(In<Dynamic> distance) const {
    return first_[distance].as(Type::u32);
  }
  [[nodiscard]] Val<u32> hash(int distance) const {
    return (offset_ + distance) * kGoldenRatio ^ block_hash_;
  }

 private:
  static Val<u32> mixed(const Val<u32>& word) {
    const Val<u32> product = word * kGoldenRatio;
    return product ^ product >> 15;
  }

  Val<u32> offset_;
  Global<u32> first_;
  Val<u32> block_hash_;
};

/// Its numbers are parameters, so that no compiler can fold steps together.
struct Step {
  Step(Kernel& k, std::string_view name) : Step{k.struct_param<LcgStep>(name)} {}
  explicit Step(const StructParam& parameter)
      : multiplier{parameter.field<u32>(offsetof(LcgStep, multiplier))},
        increment{parameter.field<u32>(offsetof(LcgStep, increment))} {}

  [[nodiscard]] Value operator()(In<Dynamic> x) const { return mad(x, multiplier, increment); }

  Value multiplier;
  Value increment;
};

}  // namespace

KernelSource generate_checked_lcg() {
  Kernel k =
      start_kernel("burn_lcg", "steps a generator for each word, and checks it with one jump");
  const auto ledger = k.param<Global<u8>>("ledger");
  const auto words = k.param<Global<u32>>("words");
  const auto seed = k.param<u32>("seed");
  const auto passes = k.param<u32>("passes");
  const Step step{k, "step"};
  const Step jump{k, "jump"};

  const Witness witness{k, ledger, own_sm(k), k.thread_index() == 0, Type::u32};
  const OwnWords own{k, words, kLcgBlockWords};
  const std::vector<Var<Dynamic>> states = registers(k, "x", Type::u32, kWordsPerVector);
  for (int i = 0; i < kWordsPerVector; ++i) states[i].set(own.hash(i) ^ seed);
  k.repeat(passes, [&] {
    for (int round = 0; round < kLcgRoundsPerPass; ++round) {
      for (const Var<Dynamic>& x : states) x.set(step(x));
    }
  });
  k.comment("Compare");
  states[0].set(witness.tampered(states[0]));
  for (int i = 0; i < kWordsPerVector; ++i) witness.expect(states[i], jump(own.hash(i) ^ seed), i);
  store_vector(own.at(0), states);
  witness.report([&](const Val<u32>& distance) { return own.at(distance); });
  witness.sign_off(convert<u64>(passes) * kLcgBlockWords);
  return k.finish();
}

KernelSource generate_memory_write() {
  Kernel k = start_kernel("burn_write", "writes a hash of each word's place, XOR a pattern");
  const auto words = k.param<Global<u32>>("words");
  const auto pattern = k.param<u32>("pattern");

  const OwnWords own{k, words, kMemoryBlockWords};
  const std::vector<Var<Dynamic>> values = registers(k, "word", Type::u32, kWordsPerVector);
  for (int vector = 0; vector < kMemoryVectorsPerThread; ++vector) {
    for (int i = 0; i < kWordsPerVector; ++i)
      values[i].set(own.hash(OwnWords::distance(vector, i)) ^ pattern);
    store_vector(own.at(OwnWords::distance(vector)), values);
  }
  return k.finish();
}

KernelSource generate_memory_check() {
  Kernel k = start_kernel("burn_read", "reads back what burn_write has written");
  const auto ledger = k.param<Global<u8>>("ledger");
  const auto words = k.param<Global<u32>>("words");
  const auto pattern = k.param<u32>("pattern");

  const OwnWords own{k, words, kMemoryBlockWords};
  std::vector<std::vector<Value>> vectors(kMemoryVectorsPerThread);
  for (int vector = 0; vector < kMemoryVectorsPerThread; ++vector)
    vectors[vector] = load_vector(own.at(OwnWords::distance(vector)));
  const Witness witness{k, ledger, own_sm(k), k.thread_index() == 0, Type::u32};
  k.comment("Compare");
  vectors[0][0] = witness.tampered(vectors[0][0]);
  for (int vector = 0; vector < kMemoryVectorsPerThread; ++vector) {
    for (int i = 0; i < kWordsPerVector; ++i) {
      const int distance = OwnWords::distance(vector, i);
      witness.expect(vectors[vector][i], own.hash(distance) ^ pattern, distance);
    }
  }
  witness.report([&](const Val<u32>& distance) { return own.at(distance); });
  witness.sign_off(kMemoryBlockWords);
  return k.finish();
}

}  // namespace ptxgen::burn_detail
