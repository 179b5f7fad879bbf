#include "rules.hpp"

#include <fnmatch.h>

#include <algorithm>

#include <ptxgen/error.hpp>

namespace ptxgen::checkpoint {
namespace {

std::shared_ptr<const Json> shared(Json rule) { return std::make_shared<Json>(std::move(rule)); }

bool is_linear_layer(const std::string& name, const TensorViews& tensors) {
  return tensors.contains(name + ".weight") || tensors.contains(name + ".qweight") ||
         tensors.contains(name + ".weight_packed");
}

/// A checkpoint does not record a module's class, so this goes by the usual names.
bool is_embedding(std::string_view layer) {
  const std::string_view name = layer.substr(layer.rfind('.') + 1);
  return name == "wte" || name == "wpe" || name == "shared" || name == "embed_in" ||
         name.starts_with("embed_tokens") || name.starts_with("embed_positions") ||
         name.ends_with("embedding") || name.ends_with("embeddings");
}

}  // namespace

Rules::Rules(const std::vector<Config>& configs, const TensorViews& tensors) {
  const Config& first = configs.front();
  // transformers sorts the keys of config.json, so only GPTQModel's own file has their order.
  const auto own_file = std::ranges::find_if(configs, [](const Config& config) {
    return config.name.ends_with("quantize_config.json") && is_set(config.settings, "dynamic");
  });
  add_dynamic(own_file != configs.end() ? *own_file : first);
  add_extra_config(first, tensors);
  add_config_groups(first);
  add_layer_quant_config(first);
}

/// GPTQModel takes the first pattern that fits. Those with `-:` are for layers that have no codes.
void Rules::add_dynamic(const Config& config) {
  for (auto& [key, rule] : config.in_order("dynamic")) {
    if (!key.starts_with("-:"))
      patterns_.emplace_back(compile_pattern(key.substr(key.starts_with("+:") ? 2 : 0)),
                             shared(std::move(rule)));
  }
}

/// auto-round takes the layer's own name, or else the first key that names no layer and is a
/// pattern that fits anywhere in the name. It passes over keys that are no pattern.
void Rules::add_extra_config(const Config& config, const TensorViews& tensors) {
  for (auto& [key, settings] : config.in_order("extra_config")) {
    const Rule rule = shared(std::move(settings));
    names_[key] = rule;
    // A layer that has codes was not left in 16 bits.
    if (rule->empty() || member(*rule, "bits") >= 16 || is_linear_layer(key, tensors)) continue;
    try {
      patterns_.emplace_back(compile_pattern(key, Fit::anywhere), rule);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_argument) throw;
    }
  }
}

/// compressed-tensors takes a name, then the patterns in alphabetical order, and then a class. Of
/// groups with the same target, it takes the last.
void Rules::add_config_groups(const Config& config) {
  std::map<std::string, Rule> targets;
  for (auto& [name, settings] : config.in_order("config_groups")) {
    const Rule rule = shared(std::move(settings));
    for (const Json& target : member(*rule, "targets")) {
      if (target.is_string()) targets[target.get<std::string>()] = rule;
    }
  }
  for (const auto& [target, rule] : targets) {
    if (target.starts_with("re:")) {
      patterns_.emplace_back(compile_pattern(target.substr(3)), rule);
      continue;
    }
    names_[target] = rule;
    if (target[0] >= 'A' && target[0] <= 'Z' && target.find('.') == std::string::npos)
      classes_[target] = rule;
  }
}

/// Quark takes the first shell pattern that fits.
void Rules::add_layer_quant_config(const Config& config) {
  for (auto& [key, rule] : config.in_order("layer_quant_config")) {
    const auto fits = [pattern = key](const std::string& layer) {
      return fnmatch(pattern.c_str(), layer.c_str(), 0) == 0;
    };
    patterns_.emplace_back(fits, shared(std::move(rule)));
  }
}

const Json* Rules::by_class(const std::string& layer) const {
  if (classes_.empty()) return nullptr;
  const bool embeds = is_embedding(layer);
  const auto usual = classes_.find(embeds ? "Embedding" : "Linear");
  if (usual != classes_.end()) return usual->second.get();
  for (const auto& [name, rule] : classes_) {
    if (name.ends_with("Embedding") == embeds) return rule.get();
  }
  return classes_.begin()->second.get();
}

const Json& Rules::of(const std::string& layer) const {
  static const Json none;
  if (const auto found = names_.find(layer); found != names_.end()) return *found->second;
  for (const auto& [fits, rule] : patterns_) {
    if (fits(layer)) return *rule;
  }
  const Json* rule = by_class(layer);
  return rule != nullptr ? *rule : none;
}

}  // namespace ptxgen::checkpoint
