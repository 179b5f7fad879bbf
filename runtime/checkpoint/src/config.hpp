#pragma once

#include <filesystem>
#include <vector>

#include <ptxgen/checkpoint.hpp>

#include "json.hpp"

/// Finding a model's quantization config, and what in it is new to ptxgen.
namespace ptxgen::checkpoint {

struct Config {
  std::string name;  ///< For errors.
  Json settings;
};

/// From the text of a config.json, or of its `quantization_config`.
[[nodiscard]] Config parse_config(std::string_view text, std::string name);

/// The folder's configs, of which the first describes the weights. Producers write up to two, and
/// a tool that saves the model again may drop keys from one of them.
[[nodiscard]] std::vector<Config> find_configs(const std::filesystem::path& folder,
                                               const Checkpoint::Warn& warn);

void warn_of_unknown_keys(const std::vector<Config>& configs, const Checkpoint::Warn& warn);

}  // namespace ptxgen::checkpoint
