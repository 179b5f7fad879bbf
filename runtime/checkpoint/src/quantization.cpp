#include "quantization.hpp"

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::checkpoint {
namespace {

[[noreturn]] void refuse(std::string_view format) {
  fail(ErrorCode::unsupported,
       "the weights are {}, but ptxgen reads 4-bit GPTQ, AWQ, compressed-tensors and MXFP4",
       printable(format));
}

Layout compressed_layout(const std::string& format) {
  if (format == "mxfp4-pack-quantized") return Layout::compressed_mxfp4;
  if (format != "pack-quantized" && format != "mixed-precision")
    refuse(format.starts_with("nvfp4") ? "NVFP4" : format);
  return Layout::compressed_int4;
}

}  // namespace

Quantization::Quantization(Config config)
    : name_{std::move(config.name)}, config_(std::move(config.settings)) {
  try {
    read_method();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", name_, error.what());
  }
  read_rules();
}

void Quantization::read_method() {
  std::string method = word_at(config_, "quant_method");
  // The files of AutoGPTQ and AutoAWQ do not say whose they are.
  if (method.empty())
    method = config_.contains("w_bit")  ? "awq"
             : config_.contains("bits") ? "gptq"
                                        : "not quantized";
  const std::string format =
      word_at(config_, config_.contains("checkpoint_format") ? "checkpoint_format" : "format");
  if (format == "marlin" || member(config_, "is_marlin_format") == true)
    refuse("packed for Marlin");

  if (method == "gptq") {
    if (!format.empty() && format != "gptq" && format != "gptq_v2")
      refuse("GPTQ in the format " + format);
    usual_.has_lowered_zeros = format != "gptq_v2";
  } else if (method == "awq") {
    if (const std::string version = word_at(config_, "version");
        !version.empty() && version != "gemm")
      refuse("AWQ of version " + version);
    usual_.layout = Layout::awq;
  } else if (method.ends_with("auto-round")) {
    read_auto_round();
  } else if (method == "compressed-tensors") {
    usual_.layout = compressed_layout(format);
  } else if (method == "mxfp4") {
    usual_.layout = Layout::gpt_oss;
  } else if (method == "quark") {
    const Json& weight = member(member(config_, "global_quant_config"), "weight");
    if (word_at(weight, "dtype") != "fp4") refuse("Quark's " + word_at(weight, "dtype"));
    if (integer_at(weight, {"group_size"}).value_or(32) != 32) refuse("NVFP4");
    usual_.layout = Layout::quark;
  } else {
    refuse(word_at(config_, "quant_algo") == "nvfp4" ? "NVFP4" : method);
  }
}

void Quantization::read_auto_round() {
  const std::string packing =
      word_at(config_, config_.contains("packing_format") ? "packing_format" : "backend");
  const std::string type = word_at(config_, "data_type");
  if (type.starts_with("nv_fp")) refuse("NVFP4");
  if (packing == "auto_round:auto_awq") {
    usual_.layout = Layout::awq;
  } else if (packing == "auto_round:llm_compressor") {
    usual_.layout = type.starts_with("mx_fp") ? Layout::compressed_mxfp4 : Layout::compressed_int4;
  } else if (packing == "auto_round:auto_gptq") {
    usual_.has_lowered_zeros = true;
  } else if (packing != "auto_round" && packing != "auto_round:gptqmodel") {
    refuse("packed by AutoRound as '" + packing + "'");
  }
}

std::string_view Quantization::codes_suffix() const {
  switch (usual_.layout) {
    case Layout::gptq:
    case Layout::awq: return ".qweight";
    case Layout::gpt_oss: return "_blocks";
    case Layout::quark: return ".weight_scale";
    default: return ".weight_packed";
  }
}

void Quantization::read_rules() {
  for (const std::string_view name : {"extra_config", "dynamic"}) {
    const Json& rules = member(config_, name);
    if (!rules.is_object()) continue;
    for (const auto& [key, rule] : rules.items()) {
      const bool is_pattern = name == "dynamic" || key.find_first_of("*\\[(") != std::string::npos;
      if (is_pattern && !key.starts_with("-:"))
        rules_.emplace_back(compile_pattern(key.substr(key.starts_with("+:") ? 2 : 0)), rule);
    }
  }
  for (const Json& group : member(config_, "config_groups"))
    groups_.emplace_back(Targets{member(group, "targets")}, group);
}

const Json& Quantization::overrides_of(const std::string& layer) const {
  const Json& own = member(member(config_, "extra_config"), layer);
  if (!own.is_null()) return own;
  for (const auto& [fits, rule] : rules_) {
    if (fits(layer)) return rule;
  }
  for (const auto& [targets, group] : groups_) {
    if (targets.name(layer)) return group;
  }
  for (const auto& [targets, group] : groups_) {
    if (targets.have_class()) return group;
  }
  return own;
}

LayerSettings Quantization::settings_of(const std::string& layer) const try {
  LayerSettings settings = usual_;
  const Json& own = overrides_of(layer);
  std::int64_t bits = 4;
  for (const Json* source : {&config_, &own, &member(own, "weights")}) {
    bits = integer_at(*source, {"bits", "w_bit", "num_bits"}).value_or(bits);
    settings.group = integer_at(*source, {"group_size", "q_group_size"}).value_or(settings.group);
    if (member(*source, "sym").is_boolean()) settings.is_symmetric = member(*source, "sym") == true;
  }
  if (const std::string format = word_at(own, "format"); own.contains("weights") && !format.empty())
    settings.layout = compressed_layout(format);
  if (bits != 4) refuse(formatted("of {} bits", bits));
  require(settings.group == -1 || settings.group > 0,
          "group_size is {}, but must be positive or -1", settings.group);
  return settings;
} catch (const Error& error) {
  fail(error.code(), "{}: layer {}: {}", name_, printable(layer), error.what());
}

}  // namespace ptxgen::checkpoint
