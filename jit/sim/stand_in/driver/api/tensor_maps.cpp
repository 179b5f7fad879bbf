// Tensor maps, in the simulator's own encoding.

#include <cstring>

#include <ptxgen/support/fail.hpp>

#include "driver/context.hpp"
#include "driver/process.hpp"
#include "tensor_map.hpp"

using namespace ptxgen;
using namespace ptxgen::stand_in;
using ptx::Type;

namespace {

/// By CUtensorMapDataType.
constexpr std::array kElements{Type::u8,  Type::u16, Type::u32, Type::s32, Type::u64,
                               Type::s64, Type::f16, Type::f32, Type::f64, Type::bf16,
                               Type::f32, Type::f32, Type::f32};

template <class Change>
void change(CUtensorMap& map, const Change& apply) {
  sim::EncodedMap content;
  std::memcpy(static_cast<void*>(&content), &map, sizeof content);
  apply(content);
  std::memcpy(&map, &content, sizeof content);
}

void refuse_if(bool condition, std::string_view feature) {
  if (condition) refuse(formatted("the simulator lacks tensor maps with {}", feature));
}

}  // namespace

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank,
                                void* start, const cuuint64_t* sizes, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t* steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion /*promotion*/,
                                CUtensorMapFloatOOBfill fill) {
  return serve([&](Context& context) {
    refuse_if(type > CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ, "elements of less than a byte");
    refuse_if(interleave != CU_TENSOR_MAP_INTERLEAVE_NONE, "interleaving");
    refuse_if(swizzle > CU_TENSOR_MAP_SWIZZLE_128B, "that swizzle");
    refuse_if(fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, "a fill of NaN");
    TensorMapSpec spec{.start = start,
                       .element_bytes = bit_width(kElements.at(type)) / 8,
                       .swizzle_bytes = swizzle == CU_TENSOR_MAP_SWIZZLE_NONE ? 0 : 16 << swizzle,
                       .rounds_to_tf32 = type >= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32};
    require(rank >= 1 && rank <= spec.axes.size(), "the rank is {}, but must be 1 to {}", rank,
            spec.axes.size());
    for (cuuint32_t i = 0; i < rank; ++i) {
      require(sizes[i] != 0, "axis {} has a size of 0", i);
      refuse_if(steps[i] != 1, "element strides other than 1");
      spec.axes[i] = {static_cast<std::int64_t>(sizes[i]), static_cast<int>(box[i]),
                      i == 0 ? 0 : static_cast<std::int64_t>(strides[i - 1])};
    }
    refuse_if(std::int64_t{box[0]} * spec.element_bytes < spec.swizzle_bytes,
              "rows that are shorter than their swizzle");
    std::memcpy(&at(map), context.device.tensor_map(spec).bytes.data(), sizeof *map);
    change(*map, [&](sim::EncodedMap& content) { content.element = kElements.at(type); });
  });
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* map, void* start) {
  return serve([&](Context& /*context*/) {
    change(at(map),
           [&](sim::EncodedMap& content) { content.address = DeviceSpan{start}.address(); });
  });
}
