#include <ptxgen/detail/decode/weight_block.hpp>

#include <ptxgen/detail/decode/defaults.hpp>
#include <ptxgen/support/fail.hpp>

namespace ptxgen::decode_detail {
namespace {

/// The bits of the four codes in each half of a word of NVFP4.
constexpr std::array<std::array<int, 4>, 4> kNvfp4Bits{
    {{6, 7, 8, 15}, {3, 4, 5, 12}, {0, 1, 2, 9}, {14, 10, 11, 13}}};

}  // namespace

WeightBlock::WeightBlock(const WeightFormat& weight_format, DType activations)
    : format{weight_format}, is_for_e4m3{activations == DType::e4m3} {
  if (!is_for_e4m3 && !is_half(activations))
    fail(ErrorCode::unsupported, "the activations are {}, but must be e4m3, bf16 or f16",
         to_string(activations));
  const std::string_view type = to_string(format.type);
  if (format.type == WeightType::int4) {
    require(format.group == 32 || format.group == 64 || format.group == 128,
            "group is {}, but must be 32, 64 or 128", format.group);
    require(!is_folded(), "scale_type is missing, but {} needs one", type);
  } else {
    const int group = default_format(format.type).group;
    require(format.group == group, "group is {}, but must be {} for {}", format.group, group, type);
    require(!format.has_zero_points, "{} has no zero points", type);
  }
  if (is_nvfp4()) {
    require(format == kNvfp4Format, "scale_type must be e4m3 for nvfp4");
    if (is_for_e4m3)
      fail(ErrorCode::unsupported, "the activations are e4m3, but nvfp4 needs bf16 or f16");
  }
  require(is_folded() || scale_bytes() == 2 || format.scale_type == DType::f32,
          "scale_type is {}, but must be f16, bf16 or f32",
          to_string(format.scale_type.value_or(DType::f32)));
}

std::array<WeightBlock::Place, 8> WeightBlock::places(int thread) const {
  const int lane = thread % 4;
  std::array<Place, 8> all;
  for (int i = 0; i < 8; ++i) {
    // The order of the bits is the one that unpacks in the fewest instructions: see unpack.cpp.
    Place& place = all[i];
    if (is_for_e4m3) {
      const int in_bytes = 8 * (i % 4) + 4 * (i / 4);
      const int low = format.has_zero_points ? in_bytes : 4 * i;
      const int top = format.type == WeightType::mxfp4 ? (in_bytes ^ 4) + 3 : low + 3;
      place = {16 * (i / 4) + 4 * lane + i % 4, {low, low + 1, low + 2, top}};
    } else {
      place.k = 8 * (i / 2) + 2 * lane + i % 2;
      for (int bit = 0; bit < 4; ++bit)
        place.bits[bit] = 16 * (i % 2) + (is_nvfp4() ? kNvfp4Bits[i / 2][bit] : 4 * (i / 2) + bit);
    }
  }
  return all;
}

}  // namespace ptxgen::decode_detail
