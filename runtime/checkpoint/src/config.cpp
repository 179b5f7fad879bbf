#include "config.hpp"

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>

#include "python_json.hpp"

namespace ptxgen::checkpoint {
namespace {

const Json* object_at(const Json& object, std::string_view key) {
  const Json& found = member(object, key);
  return found.is_object() ? &found : nullptr;
}

/// The quantization settings inside a model's config, or inside that of its language model.
const Json* nested_settings(const Json& config) {
  if (const Json* settings = object_at(config, "quantization_config")) return settings;
  for (const char* key :
       {"text_config", "llm_config", "language_config", "thinker_config", "compression_config"}) {
    const Json* holder = object_at(config, key);
    if (const Json* settings = holder != nullptr ? nested_settings(*holder) : nullptr)
      return settings;
  }
  return object_at(config, "compression_config");
}

/// A file that is not the model's own config may be the settings themselves. ModelOpt's has them
/// under `quantization`.
std::optional<Config> parse(std::string_view text, std::string name, bool is_of_model) {
  const PythonJson file{text, name};
  const Json* settings = nested_settings(file.root());
  if (settings == nullptr && is_of_model) return std::nullopt;
  if (settings == nullptr) settings = object_at(file.root(), "quantization");
  if (settings == nullptr) settings = &file.root();
  Config config{std::move(name), *settings};
  for (const auto& [key, value] : settings->items()) {
    if (value.is_object()) config.orders[key] = file.keys_of(value);
  }
  return config;
}

}  // namespace

std::vector<std::pair<std::string, Json>> Config::in_order(const std::string& key) const {
  std::vector<std::pair<std::string, Json>> members;
  if (!orders.contains(key)) return members;
  for (const std::string& each : orders.at(key))
    members.emplace_back(each, member(member(settings, key), each));
  return members;
}

Config parse_config(std::string_view text, std::string name) {
  return parse(text, std::move(name), false).value();
}

std::vector<Config> find_configs(const std::filesystem::path& folder,
                                 const Checkpoint::Warn& warn) {
  std::vector<Config> configs;
  for (const std::string_view name : {"config.json", "quantize_config.json", "quant_config.json",
                                      "quantization_config.json", "hf_quant_config.json"}) {
    const std::filesystem::path path = folder / name;
    if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) continue;
    try {
      if (auto config =
              parse(detail::read_file(path, kLargestJson), path.string(), name == "config.json"))
        configs.push_back(*std::move(config));
    } catch (const Error& error) {
      if (configs.empty()) throw;
      warn(formatted("{}; only {} is used", error.what(), configs.front().name));
    }
  }
  require(!configs.empty(),
          "{} has no config.json with a quantization_config, no quantize_config.json, no "
          "quant_config.json and no hf_quant_config.json",
          folder.empty() ? "." : folder.string());
  return configs;
}

}  // namespace ptxgen::checkpoint
