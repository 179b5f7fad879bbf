#include "layout.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <ptxgen/support/fail.hpp>

namespace ptxgen::python {
namespace {

constexpr std::int64_t kCurrentVersion = 1;

enum Field {
  version,
  n,
  k,
  sorted_k,
  group,
  weight_type,
  scale_type,
  has_zero_points,
  is_for_e4m3,
  fields
};

constexpr std::array<std::optional<DType>, 5> kScaleTypes{std::nullopt, DType::f16, DType::bf16,
                                                          DType::f32, DType::e4m3};
constexpr std::array kWeightTypes{WeightType::int4, WeightType::mxfp4, WeightType::nvfp4};

}  // namespace

WeightLayout layout_of(const DecodeProblem& layer) {
  const WeightFormat& format = layer.weights;
  WeightLayout layout(fields);
  layout[version] = kCurrentVersion;
  layout[n] = layer.n;
  layout[k] = layer.k;
  layout[sorted_k] = layer.sorted_k;
  layout[group] = format.group;
  layout[weight_type] = std::ranges::find(kWeightTypes, format.type) - kWeightTypes.begin();
  layout[scale_type] = std::ranges::find(kScaleTypes, format.scale_type) - kScaleTypes.begin();
  layout[has_zero_points] = format.has_zero_points ? 1 : 0;
  layout[is_for_e4m3] = layer.activations == DType::e4m3 ? 1 : 0;
  return layout;
}

DecodeProblem layer_of(const WeightLayout& layout) {
  if (!layout.empty() && layout[version] > kCurrentVersion) {
    fail(ErrorCode::unsupported, "the weights have the format {}, but this release reads up to {}",
         layout[version], kCurrentVersion);
  }
  const auto refuse_unless = [&](bool is_right) {
    if (!is_right)
      fail(ErrorCode::invalid_argument, "the weights' layout ({}) is damaged",
           fmt::join(layout, ", "));
  };
  refuse_unless(layout.size() == fields && layout[scale_type] >= 0 &&
                layout[scale_type] < std::ssize(kScaleTypes) && layout[weight_type] >= 0 &&
                layout[weight_type] < std::ssize(kWeightTypes));
  const DecodeProblem layer{
      .n = layout[n],
      .k = layout[k],
      .weights = {kWeightTypes[layout[weight_type]], static_cast<int>(layout[group]),
                  kScaleTypes[layout[scale_type]], layout[has_zero_points] != 0},
      .activations = layout[is_for_e4m3] != 0 ? DType::e4m3 : DType::bf16,
      .sorted_k = layout[sorted_k]};
  refuse_unless(layout_of(layer) == layout);
  return layer;
}

}  // namespace ptxgen::python
