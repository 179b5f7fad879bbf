// Two products in a row, as a kernel author would write them: P = A · B, then O = P · C. All
// numbers are small integers, so every result is exact.

#include <numeric>

#include <ptxgen/detail/upload.hpp>
#include <ptxgen/support/format.hpp>
#include <ptxgen/tile/finish.hpp>
#include <ptxgen/tile/register_operands.hpp>
#include <ptxgen/tile/rows.hpp>
#include <ptxgen/tile/thread_loads.hpp>

#include "device/fixture.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;
using namespace tile;
using Shape = GlobalTensor::Shape;

struct Chain {
  Arch arch;
  int consumers;
  std::array<OperandTile, 3> tiles;  ///< A, B and C.
  DType middle;                      ///< What P is rounded to.
  bool loads_a;                      ///< To registers, before the product.
  DType output;
  Shape layout;
  int rows;  ///< Of O, which may be less than the tile has.
  int columns;
};

std::string describe(const Chain& chain) {
  std::string text =
      formatted("{}, {} consumers, P {}, O {} x {} {}", to_string(chain.arch), chain.consumers,
                to_string(chain.middle), chain.rows, chain.columns, to_string(chain.output));
  for (const OperandTile& tile : chain.tiles) {
    text += formatted(", {} {} x {} along {}", to_string(tile.dtype), tile.extent, tile.depth,
                      tile.major == Major::k ? "K" : "MN");
  }
  return text;
}

Chain draw_chain(Random& random, DType dtype, Arch arch) {
  const auto either = [&] {
    return is_fp8(dtype) ? random.pick({DType::e4m3, DType::e5m2}) : dtype;
  };
  const auto major = [&](bool is_second) {
    const bool needs_k = is_fp8(dtype) || (dtype == DType::tf32 && has_wgmma(arch) && is_second);
    return needs_k ? Major::k : random.pick({Major::k, Major::mn});
  };
  const int consumers = random.between(1, 2);
  const int rows = consumers * kSlabRows * (dtype == DType::f64 ? 1 : random.between(1, 2));
  const int depth = random.pick({32, 64});
  const int middle = random.pick({32, 64});
  const int columns = 8 * random.between(1, 5);
  return {arch,
          consumers,
          {{{dtype, major(false), rows, depth},
            {either(), major(true), middle, depth},
            {either(), major(true), columns, middle}}},
          either(),
          random.pick({false, true}),
          random.pick({DType::f32, DType::bf16, DType::f16, DType::e4m3, DType::e5m2, DType::f64}),
          random.pick({Shape::row_major, Shape::column_major}),
          rows - random.between(0, 9),
          columns - random.between(0, 3)};
}

/// O also gets a bias for each column, and its own row less twice its column. `statistics` gets the
/// maximum and the sum of each row of P.
KernelSource generate(const Chain& chain) {
  const bool has_tma = has_wgmma(chain.arch);
  SharedPlan memory;
  RingPlan plan{memory, 1, {.is_filled_by_threads = !has_tma, .is_read_by_threads = true}};
  std::vector<StagedTile> staged;
  staged.reserve(chain.tiles.size());
  for (const OperandTile& tile : chain.tiles) staged.push_back(plan.add(memory, "tile", tile));
  Kernel k{"chain", chain.arch};
  const Team team{k, {.consumers = chain.consumers}, memory};
  const Ring ring{team, plan};
  const auto number = [&](int value) { return k.constant<u32>(value); };
  const auto produce = [&] {
    const Stage stage = ring.acquire();
    for (std::size_t i = 0; i < staged.size(); ++i) {
      const OperandTile& tile = chain.tiles[i];
      const StructParam map = k.struct_param<TensorMap>(formatted("map{}", i));
      const auto start = k.param<Global<u8>>(formatted("matrix{}", i));
      const int length = tile.major == Major::k ? tile.depth : tile.extent;
      const GlobalMatrix matrix{start, k.constant<u64>(length * size_of(tile.dtype)),
                                number(tile.extent), number(tile.depth), tile.major};
      has_tma ? stage.load({map.address(), staged[i], team.same_row()}, number(0), number(0))
              : copy_elements(team, stage, staged[i], matrix, number(0), number(0));
    }
    if (!has_tma) stage.commit_stores();
  };
  const auto consume = [&] {
    const int slabs = chain.tiles[0].extent / chain.consumers / kSlabRows;
    const auto first = make_core(team, staged[0], staged[1]);
    const auto second = make_core(team, std::nullopt, staged[2]);
    const Sums p = first->make_sums({slabs, chain.tiles[1].extent}, "middle");
    const Sums o = second->make_sums({slabs, chain.tiles[2].extent}, "result");
    const Val<u32> stage = ring.wait();
    first->start(p, chain.loads_a ? Core::First{load_fragments(team, staged[0], stage)} : stage,
                 stage, false);
    first->wait();
    second->start(o, to_fragments(p, chain.middle), stage, number(0) != 0);
    second->wait();
    ring.release(stage);

    const auto statistics = k.param<Global<u8>>("statistics");
    const auto write_column = [&](const Sums& rows, int column) {
      write_sums(rows, {statistics[column * sizeof(float)], DType::f32, number(chain.rows),
                        number(1), k.constant<u64>(2 * sizeof(float))});
    };
    write_column(row_max(p), 0);
    write_column(row_sum(p), 1);
    GlobalTensor tensor{k.param<Global<u8>>("bias"), DType::bf16, number(chain.rows),
                        number(chain.columns),       {},          Shape::per_column};
    map_with(o, std::array{tensor}, [](const Sum& sum, std::span<const Value> bias) {
      return sum.value + bias[0] +
             convert(sum.value.type(), reinterpret<s32>(sum.row() - sum.column() * 2));
    });
    write_sums(o, {k.param<Global<u8>>("out"), chain.output, tensor.rows, tensor.columns,
                   k.param<u64>("pitch"), chain.layout});
  };
  team.start([&] { ring.initialise(); });
  has_tma ? team.split(produce, consume) : team.split_warpgroups(produce, consume);
  return k.finish();
}

/// A tile's worth of -1, 0 and 1, on the host and on the device.
struct Operand {
  Operand(const Device& device, const OperandTile& layout, Random& random) : tile{layout} {
    StoredShape shape{tile.extent, tile.depth};
    if (tile.major == Major::mn) std::swap(shape.lines, shape.length);
    host = {tile.dtype, shape, shape.length};
    for (std::int64_t i = 0; i < shape.lines * shape.length; ++i)
      host.set(i / shape.length, i % shape.length, random.between(-1, 1));
    buffer = ptxgen::detail::upload(device, host.bytes());
    const Box box = tile.slice();
    map = device.tensor_map({buffer.data(),
                             size_of(tile.dtype),
                             {{{shape.length, box.columns},
                               {shape.lines, box.rows, shape.length * size_of(tile.dtype)}}},
                             box.swizzle_bytes()});
  }

  [[nodiscard]] double at(int mn, int k) const {
    return tile.major == Major::k ? host.get(mn, k) : host.get(k, mn);
  }

  OperandTile tile;
  HostMatrix host;
  Buffer buffer;
  TensorMap map;
};

double rounded(DType dtype, double value) {
  return decode(dtype,
                encode(dtype, std::clamp(value, -largest_finite(dtype), largest_finite(dtype))));
}

void check_chain(const Device& device, const Chain& chain, Random& random) {
  INFO(describe(chain));
  const Operand a{device, chain.tiles[0], random};
  const Operand b{device, chain.tiles[1], random};
  const Operand c{device, chain.tiles[2], random};
  HostMatrix bias{DType::bf16, {1, chain.columns}, chain.columns};
  for (int i = 0; i < chain.columns; ++i) bias.set(0, i, random.between(-9, 9));
  const bool by_rows = chain.layout == Shape::row_major;
  const StoredShape shape =
      by_rows ? StoredShape{chain.rows, chain.columns} : StoredShape{chain.columns, chain.rows};
  HostMatrix out{chain.output, shape, shape.length + random.between(0, 2)};
  HostMatrix statistics{DType::f32, {chain.rows, 2}, 2};
  const HostMatrix untouched = out;
  const auto upload = [&](const HostMatrix& matrix) {
    return ptxgen::detail::upload(device, matrix.bytes());
  };
  const std::array buffers{upload(statistics), upload(bias), upload(out)};
  device.load(generate(chain))({.grid = 1, .block = (1 + chain.consumers) * kWarpgroupSize}, a.map,
                               a.buffer.data(), b.map, b.buffer.data(), c.map, c.buffer.data(),
                               buffers[0].data(), buffers[1].data(), buffers[2].data(),
                               out.ld() * size_of(chain.output));
  device.download(statistics.bytes().data(), buffers[0], buffers[0].size());
  device.download(out.bytes().data(), buffers[2], buffers[2].size());

  std::array<int, 3> wrong{};
  for (int row = 0; row < chain.rows; ++row) {
    std::vector<double> p(b.tile.extent);
    for (int i = 0; i < b.tile.extent * b.tile.depth; ++i)
      p[i / b.tile.depth] += a.at(row, i % b.tile.depth) * b.at(i / b.tile.depth, i % b.tile.depth);
    wrong[0] += statistics.get(row, 0) != std::ranges::max(p);
    wrong[1] += statistics.get(row, 1) != std::accumulate(p.begin(), p.end(), 0.0);
    for (int column = 0; column < chain.columns; ++column) {
      double sum = bias.get(0, column) + row - 2 * column;
      for (int i = 0; i < c.tile.depth; ++i) sum += rounded(chain.middle, p[i]) * c.at(column, i);
      wrong[2] +=
          (by_rows ? out.get(row, column) : out.get(column, row)) != rounded(chain.output, sum);
    }
  }
  CHECK(wrong[0] == 0);
  CHECK(wrong[1] == 0);
  CHECK(wrong[2] == 0);
  CHECK(out.has_same_padding(untouched));
}

TEST_CASE("a product feeds the next, for every type, on wgmma and on mma.sync") {
  const Device device = open_test_device();
  Random random{test_seed()};
  for (const DType dtype :
       {DType::bf16, DType::f16, DType::e4m3, DType::e5m2, DType::tf32, DType::f64}) {
    for (const Arch arch : {Arch::sm_90a, Arch::sm_80}) {
      for (int i = 0; i < scaled(8, 2); ++i)
        check_chain(device, draw_chain(random, dtype, arch), random);
    }
  }
}

}  // namespace
}  // namespace ptxgen::test
