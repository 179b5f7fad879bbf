#include "tensors.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::checkpoint {

Tensor::Tensor(const TensorViews& all, const std::string& name,
               std::initializer_list<std::string_view> dtypes) {
  const auto found = all.find(name);
  require(found != all.end(), "tensor {} is missing", printable(name));
  const TensorView& view = found->second;
  label_ = formatted("{}{}tensor {}", view.file, view.file.empty() ? "" : ": ", printable(name));
  const auto* dtype = std::ranges::find(dtypes, view.dtype);
  if (dtype == dtypes.end())
    refuse(formatted("its type is {}, but must be {}", printable(view.dtype),
                     fmt::join(dtypes, " or ")));
  dtype_ = *dtype;
  element_bytes_ = dtype_.ends_with("64")   ? 8
                   : dtype_.ends_with("32") ? 4
                   : dtype_.ends_with("16") ? 2
                                            : 1;
  shape_ = view.shape;
  bytes_ = view.bytes;

  double needed = element_bytes_;
  for (const std::int64_t size : shape_) needed *= size < 0 ? NAN : static_cast<double>(size);
  if (needed != static_cast<double>(bytes_.size()))
    refuse(formatted("it has {} bytes, but its shape needs {:.0f}", bytes_.size(), needed));
}

void Tensor::refuse(std::string_view why) const {
  fail(ErrorCode::invalid_argument, "{}: {}", label_, why);
}

std::int64_t Tensor::extent(std::size_t axis, std::size_t axes) const {
  if (shape_.size() != axes || bytes_.empty())
    refuse(formatted("it has {} axes and {} elements, but needs {} axes and some", shape_.size(),
                     size(), axes));
  return shape_[axis];
}

void Tensor::expect_shape(const std::vector<std::int64_t>& wanted, std::string_view because) const {
  if (shape_ == wanted) return;
  const std::span<const std::int64_t> shown =
      std::span{shape_}.first(std::min<std::size_t>(shape_.size(), 8));
  refuse(formatted("its shape is [{}], but {} needs [{}]", fmt::join(shown, ", "), because,
                   fmt::join(wanted, ", ")));
}

Tensor Tensor::at(std::int64_t index) const {
  if (shape_.empty() || index >= shape_.front()) refuse(formatted("it has no entry {}", index));
  Tensor entry = *this;
  const std::size_t each = bytes_.size() / shape_.front();
  entry.bytes_ = bytes_.subspan(index * each, each);
  entry.shape_.erase(entry.shape_.begin());
  return entry;
}

std::uint64_t Tensor::bits(std::int64_t index) const {
  std::uint64_t value = 0;
  std::memcpy(&value, &bytes_[index * element_bytes_], element_bytes_);
  return value;
}

std::int64_t Tensor::integer(std::int64_t index) const {
  const int unused = dtype_.starts_with('I') ? 64 - 8 * element_bytes_ : 0;
  return static_cast<std::int64_t>(bits(index) << unused) >> unused;
}

float Tensor::number(std::int64_t index) const {
  if (dtype_.starts_with('I')) return static_cast<float>(integer(index));
  return static_cast<float>(decode(dtype_ == "F16"       ? DType::f16
                                   : dtype_ == "BF16"    ? DType::bf16
                                   : dtype_ == "F8_E4M3" ? DType::e4m3
                                   : dtype_ == "F8_E5M2" ? DType::e5m2
                                                         : DType::f32,
                                   bits(index)));
}

}  // namespace ptxgen::checkpoint
