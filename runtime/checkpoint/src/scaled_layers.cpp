#include "scaled_layers.hpp"

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>
#include <ptxgen/support/text.hpp>

#include "layer_list.hpp"
#include "layer_tensors.hpp"

namespace ptxgen {
namespace checkpoint {
namespace {

constexpr std::string_view kWeight = ".weight";
constexpr std::string_view kScale = "_scale";
/// Despite its name, the weights are multiplied by it.
constexpr std::string_view kInverse = "_scale_inv";

std::optional<DType> dtype_of(const TensorView& view) {
  if (view.dtype == "F8_E4M3") return DType::e4m3;
  if (view.dtype == "F8_E5M2") return DType::e5m2;
  return view.dtype == "I8" ? std::optional{DType::s8} : std::nullopt;
}

std::optional<Error> refusal_of(const Config& config) {
  const Json& settings = config.settings;
  if (!ScaledLayers::knows_method(config)) {
    return Error{ErrorCode::unsupported,
                 formatted("{}: the method is '{}', but ptxgen reads 8-bit layers from fp8, "
                           "fbgemm_fp8, compressed-tensors and ModelOpt",
                           config.name, printable(word_at(settings, "quant_method")))};
  }
  std::vector blocks{&member(settings, "weight_block_size")};
  for (const Json& group : member(settings, "config_groups"))
    blocks.push_back(&member(member(group, "weights"), "block_structure"));
  for (const Json* block : blocks) {
    if (block->is_null() || *block == Json{kScaleBlock, kScaleBlock} || *block == "128x128")
      continue;
    return Error{ErrorCode::unsupported, formatted("{}: the blocks are {}, but must be 128 x 128",
                                                   config.name, printable(block->dump()))};
  }
  return std::nullopt;
}

void read_scales(const Tensor& given, ScaledLayer& layer) {
  const bool is_per_row = given.shape() == std::vector{layer.n} ||
                          given.shape() == std::vector<std::int64_t>{layer.n, 1};
  const std::vector blocks{ceil_div(layer.n, kScaleBlock), ceil_div(layer.k, kScaleBlock)};
  layer.scales = is_per_row                                     ? GemmScales::row
                 : given.size() == 1 && given.shape() != blocks ? GemmScales::tensor
                                                                : GemmScales::block;
  if (layer.scales == GemmScales::block)
    given.expect_shape(blocks, "a layer with neither one scale nor one for each output");
  if (layer.scales == GemmScales::block && layer.dtype == DType::s8) {
    if (given.size() != 1) given.refuse("it has scales for blocks, which int8 cannot have");
    layer.scales = GemmScales::tensor;
  }
  for (std::int64_t i = 0; i < given.size(); ++i) layer.weight_scales.push_back(scale_at(given, i));
}

/// Scales for rounding activations or the KV cache are the caller's choice, and so do no harm.
void refuse_unknown_tensors(const TensorViews& tensors, const std::string& prefix) {
  static const std::set<std::string_view> known{
      "weight",         "weight_scale",     "weight_scale_inv", "weight_shape",
      "bias",           "scale_inv",        "activation_scale", "input_scale",
      "input_scale_ub", "input_zero_point", "output_scale",     "output_zero_point",
      "q_scale",        "k_scale",          "v_scale",          "kv_scale"};
  for (auto each = tensors.lower_bound(prefix);
       each != tensors.end() && each->first.starts_with(prefix); ++each) {
    const std::string_view part = std::string_view{each->first}.substr(prefix.size());
    if (known.contains(part) || (part == "weight_zero_point" && !has_values(tensors, each->first)))
      continue;
    fail(ErrorCode::unsupported,
         "the layer has the tensor {}, which ptxgen does not apply and which may change the "
         "result",
         printable(each->first));
  }
}

}  // namespace

bool ScaledLayers::knows_method(const Config& config) {
  const std::string method = word_at(config.settings, "quant_method");
  return method == "fp8" || method == "fbgemm_fp8" || method.starts_with("compressed") ||
         method.starts_with("modelopt") ||
         (method.empty() && config.settings.contains("quant_algo"));
}

ScaledLayers::ScaledLayers(const Config& config, const TensorViews& tensors) {
  const auto has_eight_bits = [](const auto& each) { return dtype_of(each.second).has_value(); };
  if (std::ranges::any_of(tensors, has_eight_bits)) refusal = refusal_of(config);
  if (refusal) return;
  for (const auto& [tensor, view] : tensors) {
    if (!dtype_of(view)) continue;
    if (view.shape.size() == 2 && tensor.ends_with(kWeight))
      add(tensor.substr(0, tensor.size() - kWeight.size()), tensor);
    if (view.shape.size() != 3 || !tensors.contains(formatted("{}{}", tensor, kInverse))) continue;
    constexpr std::int64_t kMostExperts = 4096;
    require(view.shape[0] <= kMostExperts, "tensor {} has more than {} experts", printable(tensor),
            kMostExperts);
    for (std::int64_t expert = 0; expert < view.shape[0]; ++expert)
      add(formatted("{}[{}]", tensor, expert), tensor);
  }
}

void ScaledLayers::add(const std::string& layer, const std::string& tensor) {
  names.push_back(layer);
  tensor_of_layer_.emplace(layer, tensor);
  tensors_.insert(tensor);
}

void ScaledLayers::leave_out(const std::vector<std::string>& layers) {
  for (const std::string& layer : layers) tensor_of_layer_.erase(layer);
  std::erase_if(names, [&](const std::string& each) { return !has_layer(each); });
}

void ScaledLayers::require_some(std::string_view model) const {
  if (refusal) throw Error{*refusal};
  require(!names.empty(), "{} has no FP8 or int8 layer", model);
}

bool ScaledLayers::has_tensor(std::string_view tensor) const {
  for (const std::string_view ending : {kInverse, kScale}) {
    if (tensor.ends_with(ending)) tensor.remove_suffix(ending.size());
  }
  return tensors_.contains(tensor);
}

ScaledLayer ScaledLayers::read(std::string_view model, std::string_view layer,
                               const TensorViews& tensors, const InputChanges& changes,
                               const ModelFiles& files) const {
  const auto found = tensor_of_layer_.find(layer);
  require(found != tensor_of_layer_.end(), "{} has no 8-bit layer '{}'; the first of its {} is {}",
          model, printable(layer), names.size(), printable(names.at(0)));
  const std::string& name = found->second;
  const TensorView& view = tensors.at(name);
  const bool is_stacked = view.shape.size() == 3;
  const auto own = [&](const Tensor& all) {
    return is_stacked ? all.at(expert_of(layer).value()) : all;
  };

  const Tensor weights = own({tensors, name, {"F8_E4M3", "F8_E5M2", "I8"}});
  ScaledLayer result{dtype_of(view).value(), weights.extent(0, 2), weights.extent(1, 2)};
  const std::string stem = is_stacked ? name : found->first;
  const std::string prefix = stem + (is_stacked ? "_" : ".");
  changes.refuse_any_for(stem, result.n, result.k);
  refuse_unknown_tensors(tensors, prefix);
  const std::string inverse = formatted("{}{}", name, kInverse);
  read_scales(own({tensors,
                   tensors.contains(inverse) ? inverse : formatted("{}{}", name, kScale),
                   {"F32", "BF16", "F16", "U8", "F8_E8M0"}}),
              result);
  if (tensors.contains(prefix + "bias"))
    result.bias = bias_in(own({tensors, prefix + "bias", {"F32", "BF16", "F16"}}), result.n);
  result.weights.assign(weights.bytes().begin(), weights.bytes().end());
  files.release(view.file);
  return result;
}

}  // namespace checkpoint

double ScaledLayer::weight(std::int64_t row, std::int64_t input) const {
  require(row >= 0 && row < n && input >= 0 && input < k,
          "a layer of {} x {} has no weight ({}, {})", n, k, row, input);
  const std::int64_t block = row / kScaleBlock * ceil_div(k, kScaleBlock) + input / kScaleBlock;
  return decode(dtype, std::to_integer<std::uint8_t>(weights.at(row * k + input))) *
         weight_scales.at(scales == GemmScales::tensor ? 0
                          : scales == GemmScales::row  ? row
                                                       : block);
}

}  // namespace ptxgen
