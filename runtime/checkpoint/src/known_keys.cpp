#include "known_keys.hpp"

#include <set>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::checkpoint {
namespace {

/// Keys that Quantization, ScaledLayers or InputChanges reads.
constexpr std::string_view kKeysThatAreRead =
    "algo_config backend bits checkpoint_format config_groups data_type dynamic extra_config "
    "format global_quant_config group_size hadamard_config is_marlin_format layer_quant_config "
    "num_bits packing_format pre_quant_scale q_group_size quant_algo quant_method quantized_layers "
    "rotation rotation_config spinquant_config sym targets transform_config type version w_bit "
    "weight_block_size weights";

/// Keys that repeat what the tensors show: which layers are quantized, and how.
constexpr std::string_view kKeysOfTensors =
    "actorder block_name_to_quantize block_structure desc_act exclude exclude_modules export "
    "fmt global_compression_ratio has_zero_point ignore ignored_layers layer_type_quant_config "
    "lm_head method modules_in_block_to_quantize modules_to_not_convert pack_dtype pack_method "
    "quant_block_list quant_mode quantization_status scale_dtype scale_fmt sparsity_config "
    "static_groups strategy supported_types symmetric to_quant_block_names zero_point zp_dtype";

/// Keys that say how the weights were found, or by whom.
constexpr std::string_view kKeysOfCalibration =
    "act_group_aware amp autoround_version batch_size cache_block_outputs damp_auto_increment "
    "damp_percent dataset enable_minmax_tuning enable_norm_bias_tuning enable_quanted_input "
    "gradient_accumulate_steps iters low_gpu_mem_usage lr meta minmax_lr model_file_base_name "
    "model_name_or_path model_seqlen module_name_preceding_first_block mse nsamples observer "
    "observer_kwargs pad_token_id producer provider seqlen tokenizer train_bs true_sequential";

/// Keys that choose another library's kernels, or round activations, which is the caller's choice.
constexpr std::string_view kKeysOfInference =
    "act_bits act_data_type act_dynamic act_group_size act_sym activation activation_scale_ub "
    "activation_scheme dequantize disable_exllama do_fuse exllama_config fuse_max_seq_len "
    "input_activations kv_cache_post_rope kv_cache_quant_algo kv_cache_quant_config "
    "kv_cache_scheme max_input_length modules_to_fuse output_activations "
    "softmax_quant_spec static_attention_dtype static_attention_granularity static_kv_dtype "
    "static_kv_granularity use_cuda_fp16 use_exllama";

/// The settings themselves, and those for some of the layers.
std::vector<const Json*> levels_of(const Json& settings) {
  std::vector<const Json*> levels{&settings};
  for (const char* rules : {"config_groups", "dynamic", "extra_config"}) {
    for (const Json& rule : member(settings, rules))
      levels.insert(levels.end(), {&rule, &member(rule, "weights")});
  }
  std::erase_if(levels, [](const Json* level) { return !level->is_object(); });
  return levels;
}

}  // namespace

void warn_of_unknown_keys(const std::vector<Config>& configs, const Checkpoint::Warn& warn) {
  std::set<std::string_view> seen;
  for (const auto keys : {kKeysThatAreRead, kKeysOfTensors, kKeysOfCalibration, kKeysOfInference}) {
    for (const std::string_view key : split(keys, " ")) seen.insert(key);
  }
  for (const Config& config : configs) {
    std::vector<std::string> unknown;
    for (const Json* level : levels_of(config.settings)) {
      for (const auto& [key, value] : level->get_ref<const Json::object_t&>()) {
        if (!value.is_null() && seen.insert(key).second) unknown.push_back(printable(key));
      }
    }
    if (!unknown.empty())
      warn(formatted("{}: ptxgen does not know {}, and reads the weights as if {} not there",
                     config.name, fmt::join(unknown, ", "),
                     unknown.size() == 1 ? "that key were" : "those keys were"));
  }
}

}  // namespace ptxgen::checkpoint
