#include "quantization.hpp"

#include <algorithm>
#include <regex>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::checkpoint {
namespace {

constexpr std::size_t kLongestPattern = 512;

/// The quantization settings inside a model's config, if it has any.
const Json* nested_settings(const Json& config) {
  for (const Json* holder : {&config, &member(config, "text_config")}) {
    const Json& inner = member(*holder, "quantization_config");
    if (inner.is_object()) return &inner;
  }
  return nullptr;
}

[[noreturn]] void refuse(std::string_view format) {
  fail(ErrorCode::unsupported,
       "the weights are {}, but ptxgen reads 4-bit GPTQ, AWQ, compressed-tensors and MXFP4",
       printable(format));
}

/// As Python's re.match. The matcher that it asks for never backtracks, so no pattern can hang it.
bool matches(std::string_view pattern, const std::string& layer) {
  require(std::max(pattern.size(), layer.size()) <= kLongestPattern &&
              pattern.find('{') == std::string_view::npos,
          "a pattern or a layer's name has more than {} characters, or a pattern counts repeats",
          kLongestPattern);
  try {
    const std::regex expression{
        pattern.begin(), pattern.end(),
        std::regex::ECMAScript | std::regex::nosubs | std::regex_constants::__polynomial};
    return std::regex_search(layer, expression, std::regex_constants::match_continuous);
  } catch (const std::regex_error&) {
    fail(ErrorCode::invalid_argument, "'{}' is not a pattern that ptxgen can read",
         printable(pattern));
  }
}

/// 2 if a compressed-tensors group names the layer, 1 if it is for all linear layers, and else 0.
int claim_on(const Json& group, const std::string& layer) {
  int claim = 0;
  for (const Json& target : member(group, "targets")) {
    const std::string text = target.is_string() ? target.get<std::string>() : "";
    if (text == layer || (text.starts_with("re:") && matches(text.substr(3), layer))) return 2;
    if (!text.starts_with("re:") && text.find('.') == std::string::npos) claim = 1;
  }
  return claim;
}

Layout compressed_layout(const std::string& format) {
  if (format == "mxfp4-pack-quantized") return Layout::compressed_mxfp4;
  if (format != "pack-quantized" && format != "mixed-precision")
    refuse(format.starts_with("nvfp4") ? "NVFP4" : format);
  return Layout::compressed_int4;
}

}  // namespace

Quantization::Quantization(std::string_view text, std::string name) : name_{std::move(name)} {
  const Json config = parse_object(text, name_);
  const Json* nested = nested_settings(config);
  config_ = nested != nullptr ? *nested : config;
  try {
    read_method();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", name_, error.what());
  }
}

bool Quantization::is_described_by(std::string_view text, std::string_view name) {
  const Json config = parse_object(text, name);
  return nested_settings(config) != nullptr;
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

const Json& Quantization::overrides_of(const std::string& layer) const {
  const Json& extra = member(config_, "extra_config");
  if (const Json& own = member(extra, layer); !own.is_null()) return own;
  for (const Json* rules : {&extra, &member(config_, "dynamic")}) {
    if (!rules->is_object()) continue;
    for (auto rule = rules->begin(); rule != rules->end(); ++rule) {
      const std::string_view key = rule.key();
      const bool is_pattern =
          rules != &extra || key.find_first_of("*\\[(") != std::string_view::npos;
      if (is_pattern && !key.starts_with("-:") &&
          matches(key.substr(key.starts_with("+:") ? 2 : 0), layer))
        return *rule;
    }
  }
  const Json* best = &member(config_, "");
  int best_claim = 0;
  for (const Json& group : member(config_, "config_groups")) {
    if (const int claim = claim_on(group, layer); claim > best_claim)
      std::tie(best, best_claim) = std::pair{&group, claim};
  }
  return *best;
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
