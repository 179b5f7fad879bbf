// Reading tensor maps, and changing them on the device.

#include "instructions/tensor_maps.hpp"

#include <algorithm>
#include <cstring>

#include "access.hpp"

namespace ptxgen::sim {
namespace {

using ptx::Type;

constexpr std::uint32_t kFirstPackedType = 13;
constexpr int kMapAlignment = 64;

std::byte* access_map(const Step& step, int lane, Space space, std::size_t source, bool writes) {
  const Target target =
      locate(step, lane, space, step.address(source, lane), sizeof(TensorMap), kMapAlignment);
  Accessor accessor = thread_access(step, lane);
  accessor.access.writes = writes;
  accessor.needs_value = !writes;
  record(step, lane, target, accessor);
  return target.data;
}

void set_element_type(EncodedMap& map, Bits code) {
  constexpr std::array kTypes{Type::u8,   Type::u16, Type::u32, Type::s32, Type::u64,
                              Type::s64,  Type::f16, Type::f32, Type::f32, Type::f64,
                              Type::bf16, Type::f32, Type::f32};
  constexpr Bits kFirstTf32 = 11;
  map.element = kTypes.at(code);
  map.strides[0] = bit_width(map.element) / 8;
  map.rounds_to_tf32 = code >= kFirstTf32;
}

void replace_field(const Step& step, int lane, Space space, std::string_view field) {
  std::byte* data = access_map(step, lane, space, 0, true);
  EncodedMap map;
  std::memcpy(&map, data, sizeof map);
  // A map may be made from zeros, one field after another.
  map.signature = EncodedMap::kSignature;
  const std::size_t last = step.instruction.sources.size() - 1;
  const Bits wide = step.source(last)[lane];
  const std::uint32_t value = step.word(last, lane);
  const std::size_t axis = last == 2 ? step.word(1, lane) : 0;
  if (field == "global_address") {
    map.address = wide;
  } else if (field == "rank") {
    map.rank = static_cast<int>(value + 1);
  } else if (field == "box_dim") {
    map.box.at(axis) = static_cast<int>(value);
  } else if (field == "global_dim") {
    map.sizes.at(axis) = value;
  } else if (field == "global_stride") {
    // Before PTX 8.5 it counts in units of 16 bytes.
    if (axis + 1 < map.strides.size())
      map.strides[axis + 1] =
          static_cast<std::int64_t>(wide << (step.program.module->ir.version < 85 ? 4 : 0));
  } else if (field == "elemtype" && value < kFirstPackedType) {
    set_element_type(map, value);
  } else if (field == "swizzle_mode") {
    map.swizzle_bytes = value == 0 ? 0 : 16 << value;
  } else if (value != (field == "element_stride" ? 1 : 0)) {
    step.report(FindingKind::misuse, lane, "sets {} to {}, which the simulator cannot run", field,
                value);
  }
  std::memcpy(data, &map, sizeof map);
}

/// The whole warp copies one map.
void publish(Step& step) {
  const int lane = first_lane(step.lanes);
  step.warp.order.acquire(step.lanes, step.warp.order.release(step.lanes, step.launch.now));
  std::memcpy(access_map(step, lane, Space::global, 0, true),
              access_map(step, lane, Space::shared, 1, false), sizeof(TensorMap));
}

}  // namespace

EncodedMap read_map(const Step& step, int lane, std::size_t source) {
  constexpr int kLongestSide = 256;
  EncodedMap map;
  std::memcpy(&map, access_map(step, lane, Space::generic, source, false), sizeof map);
  if (map.signature != EncodedMap::kSignature)
    step.report(FindingKind::misuse, lane, "uses a tensor map that this device has not encoded");
  const bool is_whole = map.rank >= 1 && map.rank <= std::ssize(map.box) && map.strides[0] > 0 &&
                        std::all_of(map.box.begin(), map.box.begin() + map.rank,
                                    [](int side) { return side >= 1 && side <= kLongestSide; }) &&
                        map.box[0] * map.strides[0] % 16 == 0;
  if (!is_whole)
    step.report(FindingKind::misuse, lane, "uses a tensor map with no valid rank, type or box");
  return map;
}

Bound bind_tensor_map(const Opcode& opcode) {
  if (opcode.is({"prefetch"}) && opcode.has("tensormap"))
    return for_each_lane(
        [](const Step& step, int lane) { static_cast<void>(read_map(step, lane, 0)); });
  if (!opcode.is({"tensormap"})) return std::nullopt;
  if (!opcode.has("replace")) return Semantics{.run = publish, .gathering = Gathering::warp};
  const std::string_view field =
      opcode.which({"global_address", "rank", "box_dim", "global_dim", "global_stride", "elemtype",
                    "swizzle_mode", "element_stride", "interleave_layout", "fill_mode"});
  return for_each_lane([field, space = opcode.space()](const Step& step, int lane) {
    replace_field(step, lane, space, field);
  });
}

}  // namespace ptxgen::sim
