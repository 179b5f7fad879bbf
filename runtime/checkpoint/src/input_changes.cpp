#include "input_changes.hpp"

#include <algorithm>
#include <array>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::checkpoint {
namespace {

bool any_layer(const std::string& /*layer*/) { return true; }

/// QuaRot and its kin fuse every rotation but the one before the MLP's last layer. That goes by
/// many names, so this lists the others.
bool may_be_down_projection(const std::string& layer) {
  constexpr std::array<std::string_view, 9> kOthers{"q_proj",   "k_proj",       "v_proj",
                                                    "qkv_proj", "o_proj",       "gate_proj",
                                                    "up_proj",  "gate_up_proj", "lm_head"};
  return std::ranges::count(kOthers, layer.substr(layer.rfind('.') + 1)) == 0;
}

/// The first two are in the weights. The others rotate queries and keys alike, inside attention.
bool leaves_layers_alone(std::string_view location) {
  return location == "weight_input" || location == "weight_output" || location == "q_attn" ||
         location == "k_cache";
}

}  // namespace

InputChanges::InputChanges(const std::vector<Config>& configs, const TensorViews& tensors)
    : tensors_{tensors} {
  for (const Config& config : configs) add_settings(config.settings, config.name);
  // AWQ wraps the activation function in a module that has nothing but a vector of `scales`.
  for (const auto& [name, view] : tensors) {
    if (!name.ends_with(".scales") || view.shape.empty() || view.shape.size() == 2) continue;
    const std::string module{parent_of(name)};
    if (!tensors.contains(module + ".qweight"))
      scales_by_parent_.emplace(parent_of(module), ActivationScales{name, view.shape.back()});
  }
}

void InputChanges::add_settings(const Json& settings, const std::string& file) {
  const auto source = [&](std::string_view key) { return formatted("{} in {}", key, file); };

  // compressed-tensors
  if (is_set(settings, "transform_config"))
    add_transforms(member(settings, "transform_config"), source("transform_config"));

  // GPTQModel
  if (is_set(settings, "rotation"))
    changes_.push_back({source("rotation"), may_be_down_projection});

  // auto-round, and ModelOpt's AWQ
  for (const char* key : {"rotation_config", "hadamard_config", "pre_quant_scale"}) {
    const auto has_it = [&](const Json& rule) { return is_set(rule, key); };
    const Json& rules = member(settings, "extra_config");
    if (has_it(settings) || std::any_of(rules.begin(), rules.end(), has_it))
      changes_.push_back({source(key), any_layer});
  }
  if (is_set(settings, "spinquant_config")) {
    const Json& rotations = member(settings, "spinquant_config");
    add_spinquant(rotations, is_set(rotations, "online_r1_rotation", true),
                  source("spinquant_config"));
  }

  // Quark
  for (const Json& algorithm : member(settings, "algo_config")) {
    if (const std::string name = word_at(algorithm, "name"); name == "rotation" || name == "quarot")
      add_spinquant(algorithm, is_set(algorithm, "online_r1_rotation"),
                    source("the rotation of algo_config"));
  }
}

void InputChanges::add_transforms(const Json& transforms, const std::string& source) {
  if (!transforms.contains("config_groups")) return changes_.push_back({source, any_layer});
  for (const Json& group : member(transforms, "config_groups")) {
    for (const Json& step : member(group, "apply")) {
      if (leaves_layers_alone(word_at(step, "location"))) continue;
      changes_.push_back(
          {source, [targets = Targets{member(step, "targets")},
                    ignored = Targets{member(step, "ignore")}](const std::string& layer) {
             return (targets.have_class() || targets.name(layer)) && !ignored.name(layer);
           }});
    }
  }
}

/// Of SpinQuant's four rotations, R2 is always fused and R3 is inside attention.
void InputChanges::add_spinquant(const Json& rotations, bool is_r1_online,
                                 const std::string& source) {
  if (is_r1_online && is_set(rotations, "r1", true)) {
    changes_.push_back({source, any_layer});
  } else if (is_set(rotations, "r4")) {
    changes_.push_back({source, may_be_down_projection});
  }
}

void InputChanges::refuse_any_for(const std::string& layer, std::int64_t n, std::int64_t k) const {
  const auto refuse = [](std::string_view source) {
    fail(ErrorCode::unsupported,
         "{} changes its input or output at run time, which ptxgen does not do", source);
  };
  for (const Change& change : changes_) {
    if (change.is_for(layer)) refuse(change.source);
  }
  if (tensors_.contains(layer + ".pre_quant_scale"))
    refuse(formatted("tensor {}.pre_quant_scale", printable(layer)));
  const auto [first, last] = scales_by_parent_.equal_range(parent_of(layer));
  for (auto each = first; each != last; ++each) {
    const auto& [tensor, channels] = each->second;
    const bool comes_before_activation = n == channels && k != channels;
    if (!comes_before_activation) refuse("tensor " + printable(tensor));
  }
}

void InputChanges::warn_of_all(const Checkpoint::Warn& warn) const {
  for (const Change& change : changes_)
    warn(formatted(
        "{} changes the activations of some modules at run time, which ptxgen does not do",
        change.source));
}

}  // namespace ptxgen::checkpoint
