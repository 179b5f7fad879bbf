#include "quantization.hpp"

#include <algorithm>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::checkpoint {
namespace {

[[noreturn]] void refuse(std::string_view format) {
  fail(ErrorCode::unsupported,
       "the weights are {}, but ptxgen reads int4 from GPTQ, AWQ and compressed-tensors, MXFP4 "
       "and NVFP4",
       printable(format));
}

/// Older files do not say whose they are.
std::string method_of(const Json& config) {
  if (std::string method = word_at(config, "quant_method"); !method.empty()) return method;
  for (const auto& [key, method] : {std::pair{"w_bit", "awq"},
                                    {"bits", "gptq"},
                                    {"quant_algo", "modelopt"},
                                    {"config_groups", "compressed-tensors"}}) {
    if (config.contains(key)) return method;
  }
  return "not quantized";
}

/// The layer's own word for `key`, or else the model's.
std::string word_for(std::string_view key, const Json& own, const Json& config) {
  return word_at(word_at(own, key).empty() ? config : own, key);
}

constexpr std::string_view kWeight = ".weight";

bool may_have_4_bits(std::string_view format) {
  return format.ends_with("pack-quantized") || format == "int-quantized" ||
         format == "naive-quantized" || format == "mixed-precision";
}

void check_strategy(const Json& weights) {
  if (const std::string each = word_at(weights, "strategy"); each == "tensor" || each == "block")
    refuse("int4 with a scale for each " + each);
}

Layout layout_of_bytes(const std::string& format, const Json& weights) {
  if (!is_set(weights, "num_bits")) refuse("bytes that no config group gives a width");
  if (member(weights, "num_bits") == 4 && format.ends_with("pack-quantized"))
    refuse("bytes that the config calls " + format);
  check_strategy(weights);
  return Layout::compressed_bytes;
}

Layout compressed_layout(const std::string& format, const Json& weights) {
  if (format == "mxfp4-pack-quantized") return Layout::compressed_mxfp4;
  if (format == "nvfp4-pack-quantized") return Layout::compressed_nvfp4;
  if (format != "pack-quantized" && format != "mixed-precision") refuse(format);
  check_strategy(weights);
  if (word_at(weights, "type") != "float") return Layout::compressed_int4;
  return member(weights, "group_size") == 32 ? Layout::compressed_mxfp4 : Layout::compressed_nvfp4;
}

/// ModelOpt's algorithm for the layer, or for the nearest module around it that has one.
std::string algorithm_of(std::string_view layer, const Json& config) {
  for (; !layer.empty(); layer = parent_of(layer)) {
    const Json& own = member(member(config, "quantized_layers"), layer);
    if (!own.is_null()) return word_at(own, "quant_algo");
  }
  return word_at(config, "quant_algo");
}

Layout modelopt_layout(const std::string& algorithm) {
  // Its MXFP4 has the same tensors as Quark's.
  if (algorithm.find("mxfp4") != std::string::npos) return Layout::quark;
  if (algorithm != "mixed_precision" && algorithm.find("nvfp4") == std::string::npos)
    refuse("ModelOpt's " + algorithm);
  return Layout::modelopt;
}

void check_quark(const Json& weight) {
  if (weight.is_array() || member(weight, "group_size") == 16) refuse("Quark's NVFP4");
  if (word_at(weight, "dtype") != "fp4") refuse("Quark's " + word_at(weight, "dtype"));
}

}  // namespace

Quantization::Quantization(const std::vector<Config>& configs, const TensorViews& tensors) try
    : name_{configs.front().name}, config_(configs.front().settings), rules_{configs, tensors} {
  read_method(tensors);
} catch (const Error& error) {
  fail(error.code(), "{}: {}", configs.front().name, error.what());
}

void Quantization::read_method(const TensorViews& tensors) {
  const std::string method = method_of(config_);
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
  } else if (method == "compressed-tensors" || method == "compressed_tensors") {
    read_compressed(format, tensors);
  } else if (method.starts_with("modelopt")) {
    modelopt_layout(word_at(config_, "quant_algo"));  // Refuses the others.
    usual_.layout = Layout::modelopt;
  } else if (method == "mxfp4") {
    usual_.layout = Layout::gpt_oss;
  } else if (method == "quark") {
    if (!is_set(config_, "layer_quant_config"))
      check_quark(member(member(config_, "global_quant_config"), "weight"));
    usual_.layout = Layout::quark;
  } else {
    refuse(method);
  }
}

/// A packing is words with colons between them. Older files name a kernel there too.
void Quantization::read_auto_round() {
  is_auto_round_ = true;
  const std::string packing =
      word_at(config_, is_set(config_, "packing_format") ? "packing_format" : "backend");
  std::set<std::string_view> words;
  for (const std::string_view word : split(packing, ":")) words.insert(word);
  for (const char* word : {"auto_round", "exllamav2", "tritonv2"}) words.erase(word);
  const auto is = [&](std::string_view word) { return words == std::set{word}; };
  if (is("awq") || is("auto_awq")) {
    usual_.layout = Layout::awq;
  } else if (is("llm_compressor")) {
    usual_.layout = Layout::compressed_int4;
  } else if (packing.empty() || is("auto") || is("gptq") || is("auto_gptq")) {
    usual_.has_lowered_zeros = true;
  } else if (!words.empty() && !is("gptqmodel")) {
    refuse("packed by AutoRound as '" + packing + "'");
  }
}

void Quantization::read_compressed(const std::string& format, const TensorViews& tensors) {
  const Json& groups = member(config_, "config_groups");
  const auto suits = [](const Json& group) { return may_have_4_bits(word_at(group, "format")); };
  if (!may_have_4_bits(format) && std::none_of(groups.begin(), groups.end(), suits)) refuse(format);
  usual_.layout = Layout::compressed_int4;
  for (const auto& [name, view] : tensors) {
    const bool has_bytes = view.dtype == "I8" || view.dtype.starts_with("F8");
    if (has_bytes && view.shape.size() == 2 && name.ends_with(kWeight) &&
        !tensors.contains(name + "_packed"))
      codes_in_bytes_.insert(name);
  }
}

std::optional<std::string> Quantization::stem_of(std::string_view tensor) const {
  for (const std::string_view mark :
       codes_in_bytes_.contains(tensor) ? std::vector{kWeight} : marks()) {
    if (tensor.ends_with(mark)) return std::string{tensor.substr(0, tensor.size() - mark.size())};
  }
  return std::nullopt;
}

/// The endings of the names of tensors that show a quantized layer to be there.
std::vector<std::string_view> Quantization::marks() const {
  if (is_auto_round_) return {".qweight", ".weight_packed"};
  switch (usual_.layout) {
    case Layout::gptq:
    case Layout::awq: return {".qweight"};
    case Layout::gpt_oss: return {"_blocks"};
    case Layout::quark: return {".weight_scale"};
    case Layout::modelopt:
      return {".weight_scale", ".weight_scale_2", "_weight_scale", "_weight_scale_2"};
    default: return {".weight_packed"};
  }
}

Layout Quantization::layout_of(const std::string& layer, const Json& own) const {
  if (is_auto_round_) {
    const std::string type = word_for("data_type", own, config_);
    if (type.starts_with("mx_fp")) return Layout::compressed_mxfp4;
    return type.starts_with("nv_fp") ? Layout::compressed_nvfp4 : usual_.layout;
  }
  if (codes_in_bytes_.contains(formatted("{}{}", layer, kWeight)))
    return layout_of_bytes(word_for("format", own, config_), member(own, "weights"));
  if (usual_.layout == Layout::compressed_int4)
    return compressed_layout(word_for("format", own, config_), member(own, "weights"));
  if (usual_.layout == Layout::modelopt) return modelopt_layout(algorithm_of(layer, config_));
  if (usual_.layout == Layout::quark)
    check_quark(member(own.is_null() ? member(config_, "global_quant_config") : own, "weight"));
  return usual_.layout;
}

LayerSettings Quantization::settings_of(const std::string& layer, int wanted_bits) const try {
  LayerSettings settings = usual_;
  const Json& own = rules_.of(layer);
  std::int64_t bits = 4;
  for (const Json* source : {&config_, &own, &member(own, "weights")}) {
    bits = integer_at(*source, {"bits", "w_bit", "num_bits"}).value_or(bits);
    if (member(*source, "sym").is_boolean()) settings.is_symmetric = member(*source, "sym") == true;
  }
  if (bits != wanted_bits) refuse(formatted("of {} bits", bits));
  settings.layout = layout_of(layer, own);
  for (const Json* source : {&config_, &own, &member(own, "weights")})
    settings.group = integer_at(*source, {"group_size", "q_group_size"}).value_or(settings.group);
  require(settings.group == -1 || settings.group > 0,
          "group_size is {}, but must be positive or -1", settings.group);
  return settings;
} catch (const Error& error) {
  fail(error.code(), "{}: layer {}: {}", name_, printable(layer), error.what());
}

}  // namespace ptxgen::checkpoint
