// tcgen05 on the simulator. Triton's and CUTLASS's kernels, in tests/programs, check its reading of
// the manual; these check the typed functions and the findings.

#include <algorithm>

#include <ptxgen/ptx/blackwell.hpp>
#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>
#include <ptxgen/tile/ring.hpp>

#include "sim/rig.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;

constexpr int kColumns = 32;
constexpr int kTileBytes = 4096;

/// Multiplies rows of A that each hold one byte, by columns of B that do too.
struct Product {
  InstructionDescriptor shape{MmaType::e4m3, MmaType::e4m3, 128, kColumns};
  std::optional<BlockScale> scale{};
  bool a_is_in_tensor_memory = false;
  std::string_view left_out{};  ///< The step that goes wrong.

  [[nodiscard]] int blocks() const { return static_cast<int>(shape.group); }

  [[nodiscard]] KernelSource source() const {
    Kernel k{"product", Arch::sm_100a};
    const auto out = k.param<Global<f32>>("out");
    const auto codes = k.param<Global<u32>>("codes");
    const Shared<u8> memory = k.dynamic_shared(3 * kTileBytes, 1024);
    const auto slot = k.shared_array<u32>("slot", 1);
    const auto done = k.shared_array<u64>("done", 2);
    const Val<u32> thread = k.thread_index();
    const Val<u32> rank = k.block_index();
    const CtaGroup group = shape.group;
    if (blocks() == 2) set_cluster_size(k, 2);
    const auto unless = [&](std::string_view step, const Kernel::Body& body) {
      if (step != left_out) body();
    };
    const auto meet = [&](std::string_view when) {
      unless(formatted("fence before {}", when), [&] { tcgen05_fence_before_thread_sync(k); });
      for (const char* half : {"barrier.cluster.arrive", "barrier.cluster.wait"})
        k.instruction(half);
      unless(formatted("fence after {}", when), [&] { tcgen05_fence_after_thread_sync(k); });
    };

    k.if_(thread < 32, [&] { tcgen05_alloc(group, slot, left_out == "room" ? 32 : 64); });
    k.if_(thread == 0, [&] {
      for (const int i : {0, 1}) mbarrier_init(done[i], 1);
    });
    meet("start");
    const TensorAddress start{load(slot)};
    const TensorAddress own =
        start.plus_lanes(left_out == "own lanes" ? thread * 0 : thread / 32 * 32);
    const Val<u32> of_a = load(codes[(rank * 128 + thread) % 7]);
    const Val<u32> of_b = load(codes[(rank * (kColumns / 2) + thread) % 5]);
    for (int i = 0; i < 8; ++i) {
      store(memory.as<u32>()[thread * 8 + i], of_a);
      store(memory[kTileBytes].as<u32>()[thread * 8 + i], of_b);
    }
    const bool is_fine = scale == BlockScale::ue4m3_per_16;
    // Scales of 2, and in every other byte of 4.
    for (int i = 0; i < 4; ++i)
      store(memory[2 * kTileBytes].as<u32>()[thread * 4 + i], is_fine ? 0x48404840 : 0x81808180);
    tcgen05_st(TensorShape::rows, own.plus_columns(a_is_in_tensor_memory ? 40 : 0),
               std::vector<Value>(8, of_a));
    unless("wait::st", [&] { tcgen05_wait_st(k); });
    unless("proxy fence", [&] { fence_proxy_async(k); });
    meet("filling");

    k.if_((thread == 0) & (rank == 0), [&] {
      const auto tile = [&](int i, int stride) {
        return matrix_descriptor(memory[i * kTileBytes], {16, stride, stride == 128 ? 0 : 32});
      };
      std::optional<TensorScales> scales;
      if (scale) {
        scales = {start.plus_columns(48), start.plus_columns(48), *scale};
        tcgen05_cp_scales(group, scales->a, tile(2, 128));
      }
      using First = std::variant<MatrixDescriptor, TensorAddress>;
      const First a = a_is_in_tensor_memory ? First{start.plus_columns(40)} : First{tile(0, 256)};
      for (const bool adds : {false, true})
        tcgen05_mma(shape, start, a, tile(1, 256), adds, scales);
      for (const Shared<u64>& barrier : {done[1], done[0]})
        tcgen05_commit(group, barrier, k.constant<u16>(blocks() == 2 ? 3 : 1));
    });
    unless("wait for the commit", [&] { tile::wait_for_phase(k, "done", done, 0); });
    unless("fence after the commit", [&] { tcgen05_fence_after_thread_sync(k); });
    const auto sums = registers(k, "sum", Type::f32, kColumns);
    tcgen05_ld(TensorShape::rows, sums, own.plus_columns(left_out == "room" ? 16 : 0));
    unless("wait::ld", [&] { tcgen05_wait_ld(k); });
    for (int i = 0; i < kColumns; ++i)
      store(out[(rank * 128 + thread) * kColumns + i], sums[i].as<f32>());
    unless("wait for the earlier commit", [&] { tile::wait_for_phase(k, "earlier", done[1], 0); });
    meet("end");
    unless("dealloc", [&] { k.if_(thread < 32, [&] { tcgen05_dealloc(group, start, 64); }); });
    return k.finish();
  }

  [[nodiscard]] std::vector<float> run(const std::array<std::uint32_t, 7>& codes,
                                       std::uint64_t seed = 1) const {
    const Device device =
        sim::make_device({.device = describe_device(Arch::sm_100a), .seed = seed});
    std::vector<float> sums(shape.m * kColumns);
    const Buffer out = device.allocate(sums.size() * sizeof(float));
    const Buffer in = device.allocate(sizeof codes);
    device.upload(in, codes.data(), sizeof codes);
    device.load(source())({.grid = blocks(), .block = 128}, out.data(), in.data());
    device.download(sums.data(), out, out.size());
    return sums;
  }
};

TEST_CASE("tcgen05 multiplies each type, from either memory, in one block and in a pair") {
  constexpr std::array kValues{1.0, -2.0, 0.5, 3.0, -1.5, 4.0, 6.0};
  const auto words_of = [&](MmaType type) {
    std::array<std::uint32_t, 7> words{0x2, 0xc, 0x1, 0x5, 0xb, 0x6, 0x7};
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (type == MmaType::e2m1) {
        words[i] *= 0x11111111;
        continue;
      }
      const DType dtype = parse_dtype(to_string(type));
      words[i] = static_cast<std::uint32_t>(encode(dtype, kValues[i])) * (is_fp8(dtype) ? 0x01010101
                                                                          : is_half(dtype) ? 0x10001
                                                                                           : 1);
    }
    return words;
  };
  struct Case {
    MmaType type;
    std::optional<BlockScale> scale;
    double terms;  ///< K, times the mean product of the scales.
  };
  std::uint64_t seed = 0;
  for (const auto& [type, scale, terms] : {Case{MmaType::f16, {}, 16},
                                           {MmaType::bf16, {}, 16},
                                           {MmaType::tf32, {}, 8},
                                           {MmaType::e4m3, {}, 32},
                                           {MmaType::e5m2, BlockScale::ue8m0_per_32, 32 * 4},
                                           {MmaType::e2m1, BlockScale::ue8m0_per_32, 64 * 10},
                                           {MmaType::e2m1, BlockScale::ue4m3_per_16, 64 * 10}}) {
    for (const CtaGroup group : {CtaGroup::one, CtaGroup::two}) {
      for (const bool a_is_in_tensor_memory : {false, true}) {
        const int rows = 128 * static_cast<int>(group);
        const Product product{{type, type, rows, kColumns, group}, scale, a_is_in_tensor_memory};
        INFO(to_string(type), " ", rows, " ", a_is_in_tensor_memory);
        std::vector<float> expected(rows * kColumns);
        for (int i = 0; i < rows * kColumns; ++i) {
          expected[i] =
              static_cast<float>(2 * terms * kValues[i / kColumns % 7] * kValues[i % kColumns % 5]);
        }
        CHECK(product.run(words_of(type), ++seed) == expected);
        if (seed == 1) CHECK(assembler_complaints(product.source().ptx, Arch::sm_100a) == "");
      }
    }
  }
}

TEST_CASE("each step that is left out of a product on tensor memory is found") {
  const std::pair<const char*, std::vector<const char*>> faults[] = {
      {"wait for the commit", {"still_owned|never_written", "tensor memory at lane"}},
      {"wait for the earlier commit", {"still_owned", "ends the block", "tcgen05.commit"}},
      {"wait::st", {"still_owned", "tcgen05.st"}},
      {"wait::ld", {"still_owned", "tcgen05.dealloc"}},
      {"proxy fence", {"race", "fence.proxy.async"}},
      {"fence before filling", {"race", "no tcgen05.fence::before_thread_sync"}},
      {"fence after filling", {"race", "no tcgen05.fence::after_thread_sync"}},
      {"fence after the commit", {"race", "no tcgen05.fence::after_thread_sync"}},
      {"fence before end", {"race", "no tcgen05.fence::before_thread_sync"}},
      {"own lanes", {"misuse", "uses lanes 0 to 31 of tensor memory, but warp"}},
      {"room", {"out_of_bounds", "column 32, which is not allocated"}},
      {"dealloc", {"misuse", "has not freed its tensor memory", "allocated 64 columns"}}};
  for (const auto& [step, words] : faults) {
    for (const CtaGroup group : {CtaGroup::one, CtaGroup::two}) {
      Product product{.left_out = step};
      product.shape = {MmaType::f16, MmaType::f16, 128 * static_cast<int>(group), kColumns, group};
      const std::string finding = error_of([&] { static_cast<void>(product.run({})); });
      INFO(step, ": ", finding);
      CHECK(std::ranges::any_of(split(words[0], "|"),
                                [&](auto kind) { return contains(finding, kind); }));
      for (const char* word : std::span{words}.subspan(1)) CHECK_CONTAINS(finding, word);
    }
  }
}

TEST_CASE("blocks that share an SM wait for its tensor memory") {
  const auto verdict = [](int allocations) {
    Kernel k{"greedy", Arch::sm_100a};
    const auto slots = k.shared_array<u32>("slots", 2);
    for (int i = 0; i < allocations; ++i) tcgen05_alloc(CtaGroup::one, slots[i], 512);
    for (int i = 0; i < allocations; ++i) tcgen05_dealloc(CtaGroup::one, {load(slots[i])}, 512);
    DeviceInfo info = describe_device(Arch::sm_100a);
    info.sm_count = 1;
    const Device device = sim::make_device({.device = info, .resident = 4});
    device.load(k.finish())({.grid = 4, .block = 32});
    return error_of([&] { device.synchronize(); });
  };
  CHECK(verdict(1) == kClean);
  CHECK_CONTAINS(verdict(2), "waits for free columns of tensor memory");
}

TEST_CASE("the builder refuses a descriptor that ptxas cannot see into") {
  const auto build = [](const InstructionDescriptor& shape, std::optional<BlockScale> scale = {}) {
    static_cast<void>(Product{shape, scale}.source());
  };
  constexpr MmaType kHalf = MmaType::f16;
  CHECK_REFUSED("cannot multiply f16 by bf16", build({kHalf, MmaType::bf16}));
  CHECK_REFUSED("M is 256", build({kHalf, kHalf, 256}));
  CHECK_REFUSED("N is 24, but must be a multiple of 16",
                build({kHalf, kHalf, 256, 24, CtaGroup::two}));
  CHECK_REFUSED("cannot have those scales",
                build({MmaType::e4m3, MmaType::e4m3}, BlockScale::ue4m3_per_16));
  CHECK_REFUSED("swizzle_bytes is 16", MatrixLayout{.swizzle_bytes = 16}.bits(Arch::sm_100a));
}

}  // namespace
}  // namespace ptxgen::test
