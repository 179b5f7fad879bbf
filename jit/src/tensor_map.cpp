#include <ptxgen/tensor_map.hpp>

#include <algorithm>

#include <ptxgen/detail/backend.hpp>
#include <ptxgen/support/fail.hpp>

namespace ptxgen {
namespace {

constexpr int kAlignment = 16;
constexpr int kLongestBox = 256;
constexpr std::int64_t kLongestAxis = std::int64_t{1} << 32;
constexpr std::int64_t kStrideLimit = std::int64_t{1} << 40;

bool is_one_of(int value, std::initializer_list<int> choices) {
  return std::ranges::find(choices, value) != choices.end();
}

void check_axis(int index, const TensorAxis& axis) {
  require(axis.size >= 1 && axis.size <= kLongestAxis, "axes[{}].size is {}, but must be 1 to {}",
          index, axis.size, kLongestAxis);
  require(axis.box >= 1 && axis.box <= kLongestBox, "axes[{}].box is {}, but must be 1 to {}",
          index, axis.box, kLongestBox);
  require(index == 0 || (axis.stride_bytes >= 0 && axis.stride_bytes < kStrideLimit &&
                         axis.stride_bytes % kAlignment == 0),
          "axes[{}].stride_bytes is {}, but must be a multiple of {} below {}", index,
          axis.stride_bytes, kAlignment, kStrideLimit);
}

}  // namespace

int TensorMapSpec::rank() const {
  return static_cast<int>(std::ranges::find(axes, 0, &TensorAxis::size) - axes.begin());
}

TensorMap Device::tensor_map(const TensorMapSpec& spec) const {
  if (sm_number(info().arch) < sm_number(Arch::sm_90)) {
    fail(ErrorCode::unsupported, "tensor maps need sm_90, but the device is {}",
         to_string(info().arch));
  }
  require(spec.start != nullptr && DeviceSpan{spec.start}.address() % kAlignment == 0,
          "start is {}, but must be an address aligned to {} bytes", spec.start, kAlignment);
  require(is_one_of(spec.element_bytes, {1, 2, 4, 8}),
          "element_bytes is {}, but must be 1, 2, 4 or 8", spec.element_bytes);
  require(is_one_of(spec.swizzle_bytes, {0, 32, 64, 128}),
          "swizzle_bytes is {}, but must be 0, 32, 64 or 128", spec.swizzle_bytes);
  require(!spec.rounds_to_tf32 || spec.element_bytes == 4,
          "element_bytes is {}, but rounds_to_tf32 needs 4", spec.element_bytes);
  const int rank = std::max(spec.rank(), 1);
  for (int i = 0; i < rank; ++i) check_axis(i, spec.axes[i]);
  const int row_bytes = spec.axes[0].box * spec.element_bytes;
  require(row_bytes % kAlignment == 0,
          "a row of the box has {} bytes, but must have a multiple of {}", row_bytes, kAlignment);
  require(spec.swizzle_bytes == 0 || row_bytes == spec.swizzle_bytes,
          "a row of the box has {} bytes, but swizzle_bytes is {}", row_bytes, spec.swizzle_bytes);
  return backend_->encode_tensor_map(spec);
}

}  // namespace ptxgen
