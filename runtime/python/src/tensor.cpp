#include "tensor.hpp"

#include <algorithm>
#include <numeric>

#include <ptxgen/support/fail.hpp>

namespace ptxgen::python {
namespace {

struct KnownType {
  DType dtype;
  DLDataTypeCode code;
  std::string_view name;
};

constexpr std::array<KnownType, 8> kKnownTypes{{{DType::bf16, kDLBfloat, "bfloat16"},
                                                {DType::f16, kDLFloat, "float16"},
                                                {DType::f32, kDLFloat, "float32"},
                                                {DType::f64, kDLFloat, "float64"},
                                                {DType::e4m3, kDLFloat8_e4m3fn, "float8_e4m3fn"},
                                                {DType::e5m2, kDLFloat8_e5m2, "float8_e5m2"},
                                                {DType::s8, kDLInt, "int8"},
                                                {DType::s32, kDLInt, "int32"}}};

DLDataType type_of(const KnownType& known) {
  return {static_cast<std::uint8_t>(known.code),
          static_cast<std::uint8_t>(8 * size_of(known.dtype)), 1};
}

const KnownType* find(DLDataType type) {
  const auto* const found = std::ranges::find_if(
      kKnownTypes, [&](const KnownType& known) { return type_of(known) == type; });
  return found == kKnownTypes.end() ? nullptr : found;
}

}  // namespace

Axes::Axes(std::initializer_list<std::int64_t> values) {
  for (const std::int64_t value : values) push_back(value);
}

std::int64_t Axes::product() const {
  return std::accumulate(begin(), end(), std::int64_t{1}, std::multiplies{});
}

void Axes::insert(int before, std::int64_t value) {
  require(size_ < kMost, "a tensor has more than {} axes", kMost);
  for (int axis = size_++; axis > before; --axis) values_[axis] = values_[axis - 1];
  values_[before] = value;
}

DLDataType dlpack_type_of(DType dtype) {
  return type_of(*std::ranges::find(kKnownTypes, dtype == DType::tf32 ? DType::f32 : dtype,
                                    &KnownType::dtype));
}

std::string name_of(DLDataType type) {
  if (const KnownType* known = find(type)) return std::string{known->name};
  switch (type.code) {
    case kDLInt: return formatted("int{}", type.bits);
    case kDLUInt: return formatted("uint{}", type.bits);
    case kDLComplex: return formatted("complex{}", type.bits);
    case kDLBool: return "bool";
    default: return formatted("DLPack's type {} of {} bits", type.code, type.bits);
  }
}

Tensor::Tensor(std::string_view its_name, const DLTensor& description)
    : name{its_name},
      data{static_cast<std::byte*>(description.data) + description.byte_offset},
      type{description.dtype} {
  if (type != kBytes && type != kInt64) static_cast<void>(dtype());
  for (int axis = 0; axis < description.ndim; ++axis) {
    shape.push_back(description.shape[axis]);
    // Libraries give an axis of size 1 any stride.
    strides.push_back(
        description.strides == nullptr || shape[axis] <= 1 ? 0 : description.strides[axis]);
  }
  if (description.strides == nullptr || shape.product() == 0) pack_strides();
}

DType Tensor::dtype() const {
  const KnownType* known = find(type);
  if (known == nullptr) {
    fail(ErrorCode::unsupported,
         "{} has the type {}, but must be bfloat16, float16, float32, float64, FP8 or int8", name,
         name_of(type));
  }
  return known->dtype;
}

std::optional<std::int64_t> Tensor::common_stride(int first, int last) const {
  std::int64_t stride = 0;
  std::int64_t count = 1;
  for (int axis = last - 1; axis >= first; count *= shape[axis--]) {
    if (shape[axis] <= 1) continue;
    if (count == 1) stride = strides[axis];
    if (strides[axis] != stride * count) return std::nullopt;
  }
  return stride;
}

bool Tensor::is_packed() const {
  return shape.product() <= 1 || common_stride(0, shape.size()) == 1;
}

DeviceSpan Tensor::memory() const {
  if (shape.product() == 0) return {data, 0};
  std::int64_t last = 0;
  for (int axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return {data, static_cast<std::size_t>((last + 1) * element_bytes())};
}

void Tensor::widen(int before) {
  shape.insert(before, 1);
  strides.insert(before, 0);
}

void Tensor::pack_strides() {
  std::int64_t count = 1;
  for (int axis = shape.size() - 1; axis >= 0; count *= shape[axis--])
    strides[axis] = shape[axis] <= 1 ? 0 : count;
}

}  // namespace ptxgen::python

fmt::appender fmt::formatter<ptxgen::python::Axes>::format(const ptxgen::python::Axes& axes,
                                                           format_context& context) const {
  return formatter<string_view>::format(ptxgen::formatted("({})", join(axes, ", ")), context);
}

fmt::appender fmt::formatter<DLDataType>::format(DLDataType type, format_context& context) const {
  return formatter<string_view>::format(ptxgen::python::name_of(type), context);
}
