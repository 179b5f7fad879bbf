#include <ptxgen/scaled_checkpoint.hpp>

#include "scaled_layers.hpp"

namespace ptxgen {

using namespace checkpoint;

struct ScaledCheckpoint::State {
  std::string name;
  TensorViews tensors{};
  ModelFiles files{};
  std::optional<InputChanges> changes{};
  ScaledLayers layers{};

  void describe_by(const std::vector<Config>& configs) {
    layers = {configs.front(), tensors};
    layers.require_some(name);
    changes.emplace(configs, tensors);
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

const std::vector<std::string>& ScaledCheckpoint::layers() const { return state_->layers.names; }

ScaledLayer ScaledCheckpoint::read(std::string_view layer) const {
  const State& state = *state_;
  return state.layers.read(state.name, layer, state.tensors, state.changes.value(), state.files);
}

}  // namespace ptxgen
