#include <ptxgen/scaled_checkpoint.hpp>

#include <cmath>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>
#include <ptxgen/support/text.hpp>

#include "input_changes.hpp"
#include "layer_list.hpp"
#include "model_files.hpp"
#include "tensors.hpp"

namespace ptxgen {
namespace {

using namespace checkpoint;

constexpr std::string_view kWeight = ".weight";
/// Despite its name, the weights are multiplied by it.
constexpr std::string_view kInverse = "_scale_inv";

std::optional<DType> dtype_of(const TensorView& view) {
  if (view.dtype == "F8_E4M3") return DType::e4m3;
  if (view.dtype == "F8_E5M2") return DType::e5m2;
  return view.dtype == "I8" ? std::optional{DType::s8} : std::nullopt;
}

void check_config(const Config& config) {
  const Json& settings = config.settings;
  const std::string method = word_at(settings, "quant_method");
  const bool is_known = method == "fp8" || method == "fbgemm_fp8" ||
                        method.starts_with("compressed") || method.starts_with("modelopt") ||
                        (method.empty() && settings.contains("quant_algo"));
  if (!is_known)
    fail(ErrorCode::unsupported,
         "{}: the method is '{}', but ptxgen reads 8-bit layers from fp8, fbgemm_fp8, "
         "compressed-tensors and ModelOpt",
         config.name, printable(method));
  std::vector blocks{&member(settings, "weight_block_size")};
  for (const Json& group : member(settings, "config_groups"))
    blocks.push_back(&member(member(group, "weights"), "block_structure"));
  for (const Json* block : blocks) {
    if (!block->is_null() && *block != Json{kScaleBlock, kScaleBlock} && *block != "128x128")
      fail(ErrorCode::unsupported, "{}: the blocks are {}, but must be 128 x 128", config.name,
           printable(block->dump()));
  }
}

/// Bytes are powers of two.
void read_scales(const Tensor& given, ScaledLayer& layer) {
  constexpr int kBias = 127;
  constexpr int kNan = 255;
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
  const bool are_exponents = given.size() == std::ssize(given.bytes());
  for (std::int64_t i = 0; i < given.size(); ++i) {
    layer.weight_scales.push_back(
        !are_exponents             ? given.number(i)
        : given.integer(i) == kNan ? NAN
                                   : std::ldexp(1.0F, static_cast<int>(given.integer(i)) - kBias));
  }
}

}  // namespace

double ScaledLayer::weight(std::int64_t row, std::int64_t input) const {
  require(row >= 0 && row < n && input >= 0 && input < k,
          "a layer of {} x {} has no weight ({}, {})", n, k, row, input);
  const std::int64_t block = row / kScaleBlock * ceil_div(k, kScaleBlock) + input / kScaleBlock;
  return decode(dtype, std::to_integer<std::uint8_t>(weights.at(row * k + input))) *
         weight_scales.at(scales == GemmScales::tensor ? 0
                          : scales == GemmScales::row  ? row
                                                       : block);
}

struct ScaledCheckpoint::State {
  std::string name;
  TensorViews tensors{};
  ModelFiles files{};
  std::optional<InputChanges> changes{};
  std::vector<std::string> layers{};
  std::map<std::string, std::string, std::less<>> tensor_of_layer{};

  void describe_by(const std::vector<Config>& configs) {
    check_config(configs.front());
    changes.emplace(configs, tensors);
    for (const auto& [tensor, view] : tensors) {
      if (!dtype_of(view)) continue;
      if (view.shape.size() == 2 && tensor.ends_with(kWeight))
        add(tensor.substr(0, tensor.size() - kWeight.size()), tensor);
      if (view.shape.size() != 3 || !tensors.contains(formatted("{}{}", tensor, kInverse)))
        continue;
      constexpr std::int64_t kMostExperts = 4096;
      require(view.shape[0] <= kMostExperts, "tensor {} has more than {} experts",
              printable(tensor), kMostExperts);
      for (std::int64_t expert = 0; expert < view.shape[0]; ++expert)
        add(formatted("{}[{}]", tensor, expert), tensor);
    }
    require(!layers.empty(), "{} has no FP8 or int8 layer", name);
  }

  void add(const std::string& layer, const std::string& tensor) {
    layers.push_back(layer);
    tensor_of_layer.emplace(layer, tensor);
  }

  /// Scales for rounding activations or the KV cache are the caller's choice, and so do no harm.
  void refuse_unknown_tensors(const std::string& prefix) const {
    static const std::set<std::string_view> known{
        "weight",         "weight_scale",     "weight_scale_inv", "weight_shape",
        "bias",           "scale_inv",        "activation_scale", "input_scale",
        "input_scale_ub", "input_zero_point", "output_scale",     "output_zero_point",
        "q_scale",        "k_scale",          "v_scale",          "kv_scale"};
    for (auto each = tensors.lower_bound(prefix);
         each != tensors.end() && each->first.starts_with(prefix); ++each) {
      const std::string_view part = std::string_view{each->first}.substr(prefix.size());
      const auto is_zero = [](std::byte byte) { return byte == std::byte{}; };
      if (known.contains(part) ||
          (part == "weight_zero_point" && std::ranges::all_of(each->second.bytes, is_zero)))
        continue;
      fail(ErrorCode::unsupported,
           "the layer has the tensor {}, which ptxgen does not apply and which may change the "
           "result",
           printable(each->first));
    }
  }
};

ScaledCheckpoint::ScaledCheckpoint(const std::filesystem::path& path,
                                   const Checkpoint::Warn& warn) {
  const auto state = std::make_shared<State>(State{path.string()});
  const Checkpoint::Warn pass_on = [&](std::string_view text) {
    if (warn) warn(text);
  };
  state->files = ModelFiles{path, state->tensors, pass_on};
  std::error_code ignored;
  state->describe_by(find_configs(
      std::filesystem::is_directory(path, ignored) ? path : path.parent_path(), pass_on));
  state->changes.value().warn_of_all(pass_on);
  state_ = state;
}

ScaledCheckpoint::ScaledCheckpoint(std::string_view config, TensorViews tensors) {
  const auto state = std::make_shared<State>(State{"the checkpoint", std::move(tensors)});
  state->describe_by({parse_config(config, "the config")});
  state_ = state;
}

const std::vector<std::string>& ScaledCheckpoint::layers() const { return state_->layers; }

ScaledLayer ScaledCheckpoint::read(std::string_view layer) const {
  const State& state = *state_;
  const auto found = state.tensor_of_layer.find(layer);
  require(found != state.tensor_of_layer.end(),
          "{} has no 8-bit layer '{}'; the first of its {} is {}", state.name, printable(layer),
          state.layers.size(), printable(state.layers.front()));
  const std::string& name = found->second;
  const TensorView& view = state.tensors.at(name);
  const bool is_stacked = view.shape.size() == 3;
  const auto own = [&](const Tensor& all) {
    return is_stacked ? all.at(expert_of(layer).value()) : all;
  };

  const Tensor weights = own({state.tensors, name, {"F8_E4M3", "F8_E5M2", "I8"}});
  ScaledLayer result{dtype_of(view).value(), weights.extent(0, 2), weights.extent(1, 2)};
  const std::string stem = is_stacked ? name : found->first;
  const std::string prefix = stem + (is_stacked ? "_" : ".");
  state.changes.value().refuse_any_for(stem, result.n, result.k);
  state.refuse_unknown_tensors(prefix);
  const std::string inverse = formatted("{}{}", name, kInverse);
  read_scales(own({state.tensors,
                   state.tensors.contains(inverse) ? inverse : name + "_scale",
                   {"F32", "BF16", "F16", "U8", "F8_E8M0"}}),
              result);
  if (state.tensors.contains(prefix + "bias")) {
    const Tensor bias = own({state.tensors, prefix + "bias", {"F32", "BF16", "F16"}});
    bias.expect_shape({result.n}, "the layer");
    for (std::int64_t i = 0; i < result.n; ++i) result.bias.push_back(bias.number(i));
  }
  result.weights.assign(weights.bytes().begin(), weights.bytes().end());
  state.files.release(view.file);
  return result;
}

}  // namespace ptxgen
