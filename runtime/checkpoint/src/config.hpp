#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include <ptxgen/checkpoint.hpp>

#include "json.hpp"

/// Finding a model's quantization config.
namespace ptxgen::checkpoint {

struct Config {
  /// The members of one of the settings, in the order of the file, which `settings` does not keep.
  [[nodiscard]] std::vector<std::pair<std::string, Json>> in_order(const std::string& key) const;

  std::string name;  ///< For errors.
  Json settings;
  std::map<std::string, std::vector<std::string>> orders{};
};

/// From the text of a config.json, or of its `quantization_config`.
[[nodiscard]] Config parse_config(std::string_view text, std::string name);

/// The folder's configs, of which the first describes the weights. Producers write up to two, and
/// a tool that saves the model again may drop keys from one of them.
[[nodiscard]] std::vector<Config> find_configs(const std::filesystem::path& folder,
                                               const Checkpoint::Warn& warn);

}  // namespace ptxgen::checkpoint
