// Writes packed weights out as a plain matrix. A warpgroup unpacks one WeightBlock, in the same way
// as for a product.

#include <ptxgen/detail/decode/dequantize.hpp>

#include <ptxgen/support/fail.hpp>

#include "kernels/decode/unpack.hpp"
#include "tile/conversion.hpp"

namespace ptxgen::decode_detail {
namespace {

using namespace ptx;
using tile::kCoreRowBytes;
using tile::kWarpgroupSize;

Shared<u8> copy_to_shared(Kernel& k, const Global<u8>& from, int bytes) {
  const Shared<u8> to = k.dynamic_shared(bytes, kCoreRowBytes);
  k.for_("piece", k.thread_index() * 4, bytes, kWarpgroupSize * 4, [&](const Val<u32>& offset) {
    store(to[offset].as<u32>(), load(from[offset].as<u32>()));
  });
  k.sync_threads();
  return to;
}

}  // namespace

std::string dequantizer_name(const DecodeProblem& layer) {
  return formatted("dequantize{}_for_{}", layer.sorted_k == 0 ? "" : "_sorted", kernel_name(layer));
}

KernelSource generate_dequantizer(const DecodeProblem& layer, Arch arch) {
  const DType dtype = layer.output;
  if (!is_half(dtype) && dtype != DType::f32)
    fail(ErrorCode::unsupported, "the type is {}, but must be bf16, f16 or f32", to_string(dtype));
  const WeightBlock block{layer.weights, layer.activations};
  Kernel k{dequantizer_name(layer), arch};
  k.set_block_size(kWarpgroupSize);
  const auto blocks = k.param<Global<u8>>("blocks");
  const auto row_terms = k.param<Global<u8>>("row_terms");
  const auto sources = k.param<Global<s32>>("sources");
  const auto out = k.param<Global<u8>>("out");
  const auto rows = k.param<u32>("n");
  const auto inputs = k.param<u32>("k");
  const auto packed_inputs = k.param<u32>("packed_k");

  const Val<u32> thread = k.thread_index();
  const Val<u32> slab_blocks = (packed_inputs + (WeightBlock::kDepth - 1)) / WeightBlock::kDepth;
  const Val<u32> first_row = k.block_index() / slab_blocks * WeightBlock::kRows + thread / 4 * 2;
  const Val<u32> first_k = k.block_index() % slab_blocks * WeightBlock::kDepth;
  const Shared<u8> own =
      copy_to_shared(k, blocks[convert<u64>(k.block_index()) * block.bytes()], block.bytes());
  const StageWeights weights{k, block, layer.activations, {block, own, thread}, 1, block.bytes()};
  const std::array places = block.places(0);
  const Val<u32> own_k = mad(thread % 4, block.places(1)[0].k - places[0].k, first_k);

  const auto write = [&](const Global<u8>& line, const Val<u32>& at,
                         const std::vector<Val<f32>>& values) {
    for (std::size_t i = 0; i < places.size(); i += layer.sorted_k == 0 ? 2 : 1) {
      const Val<u32> place = at + places[i].k;
      k.if_(place < packed_inputs, [&] {
        if (layer.sorted_k == 0) {
          const Value pair = tile::rounded(k, dtype, values[i], values[i + 1]);
          return store(line[place * size_of(dtype)].as(pair.type()), pair);
        }
        const Val<s32> source = load(sources[place]);
        const Value value = tile::rounded(k, dtype, values[i]);
        k.if_(source >= 0, [&] { store(line.as(value.type())[source], value); });
      });
    }
  };
  for (const int i : {0, 1}) {
    const Val<u32> row = first_row + i;
    k.if_(row < rows, [&] {
      const Val<f32> factor = load(row_terms[row * sizeof(RowTerms)].as<f32>());
      const Global<u8> line = out[convert<u64>(row) * convert<u64>(inputs * size_of(dtype))];
      for (int first = 0; first < WeightBlock::kDepth; first += WeightBlock::kWordDepth) {
        std::vector<Val<f32>> values = weights.values(first, i);
        for (Val<f32>& value : values) value = value * factor;
        write(line, own_k + first, values);
      }
    });
  }
  return k.finish();
}

}  // namespace ptxgen::decode_detail
