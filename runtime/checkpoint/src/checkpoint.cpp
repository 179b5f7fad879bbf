#include <ptxgen/checkpoint.hpp>

#include <mutex>
#include <set>

#include <ptxgen/detail/dense_weights.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "eight_bits.hpp"
#include "input_changes.hpp"
#include "known_keys.hpp"
#include "layouts.hpp"
#include "model_files.hpp"
#include "packed_file.hpp"
#include "scaled_layers.hpp"
#include "stray_tensors.hpp"

namespace ptxgen {
namespace {

using namespace checkpoint;

/// Keeps each warning once, and passes it on.
class Warnings {
 public:
  explicit Warnings(Checkpoint::Warn listener) : listener_{std::move(listener)} {}

  void add(std::string_view text) {
    {
      const std::lock_guard lock{mutex_};
      if (!seen_.emplace(text).second) return;
      in_order_.emplace_back(text);
    }
    if (listener_) listener_(text);
  }

  [[nodiscard]] std::vector<std::string> all() const {
    const std::lock_guard lock{mutex_};
    return in_order_;
  }

 private:
  Checkpoint::Warn listener_;
  mutable std::mutex mutex_;
  std::set<std::string> seen_;
  std::vector<std::string> in_order_;
};

DenseLayer dequantize(const ScaledLayer& layer) {
  return {layer.n, layer.k, detail::dense_weights(layer), layer.bias};
}

}  // namespace

struct Checkpoint::State {
  State(std::string own_name, Warn listener)
      : name{std::move(own_name)}, warnings{std::move(listener)} {}

  std::string name;
  mutable Warnings warnings;
  const Warn warn = [this](std::string_view text) { warnings.add(text); };
  TensorViews tensors{};
  ModelFiles files{};
  std::optional<InputChanges> changes{};       ///< A packed file has none.
  std::optional<Quantization> quantization{};  ///< Nor has a model of FP8 or int8 alone this.
  LayerList list{};
  ScaledLayers scaled{};
  std::vector<std::string> layers{};
  std::set<std::string_view> known_layers{};
  std::vector<std::string> left_out{};

  [[nodiscard]] bool is_packed() const { return !changes; }

  void set_layers(std::vector<std::string> found, std::string_view hint = "") {
    layers = std::move(found);
    require(!layers.empty() || !scaled.names.empty(), "{} has no 4-bit layer{}", name, hint);
    known_layers = {layers.begin(), layers.end()};
  }

  /// Throws why the model has no such layer, unless it has some of FP8 or int8.
  void list_4_bit_layers(const std::vector<Config>& configs) try {
    quantization.emplace(configs, tensors);
    list = {*quantization, tensors};
    if (list.layers.empty() && !list.refused.empty()) throw Error{list.refused.begin()->second};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    if (scaled.refusal && ScaledLayers::knows_method(configs.front())) throw Error{*scaled.refusal};
    if (scaled.names.empty()) throw;
  }

  void describe_by(const std::vector<Config>& configs) {
    scaled = {configs.front(), tensors};
    list_4_bit_layers(configs);
    scaled.leave_out(list.layers);
    changes.emplace(configs, tensors);
    left_out = find_unclaimed(tensors, list);
    // Whoever reads the 4-bit layers of a model that has both kinds may not expect the others.
    std::vector<std::string> unexpected = left_out;
    if (list.layers.empty())
      std::erase_if(unexpected, [&](const std::string& each) { return scaled.has_tensor(each); });
    const std::vector<std::string> unclaimed = describe_unclaimed(unexpected);
    set_layers(list.layers, unclaimed.empty() ? "" : "; " + unclaimed.front());
    warn_of_unknown_keys(configs, warn);
    changes->warn_of_all(warn);
    for (const std::string& sentence : unclaimed) warn(formatted("{}: {}", name, sentence));
  }

  /// Gives back the memory of the files that hold the layer's tensors.
  void release(const std::string& layer) const {
    std::set<std::string> holders;
    for (const char separator : {'.', '_'}) {
      const std::string prefix = (is_packed() ? layer : tensor_stem_of(layer)) + separator;
      for (auto each = tensors.lower_bound(prefix);
           each != tensors.end() && each->first.starts_with(prefix); ++each)
        holders.insert(each->second.file);
    }
    for (const std::string& holder : holders) files.release(holder);
  }

  /// What `read` gives for a layer, after which no more of the files stays in memory.
  template <class Read>
  [[nodiscard]] auto with_layer(std::string_view layer, const Read& read) const {
    if (list.refused.contains(layer)) throw Error{list.refused.find(layer)->second};
    if (layers.empty())
      fail(ErrorCode::unsupported, "{} has no 4-bit layer, but only FP8 or int8 ones", name);
    require(known_layers.contains(layer), "{} has no layer '{}'; the first of its {} is {}", name,
            printable(layer), layers.size(), printable(layers.front()));
    const std::string known{layer};
    auto result = read(known);
    release(known);
    return result;
  }

  [[nodiscard]] PackedWeights packed(std::string_view layer) const {
    return with_layer(layer, [&](const std::string& known) {
      return read_packed(files.metadata(), tensors, known);
    });
  }

  [[nodiscard]] QuantizedLayer plain(const std::string& layer) const {
    const LayerSettings settings = quantization->settings_of(tensor_stem_of(layer));
    QuantizedLayer result = read_layer(tensors, layer, settings, warn);
    refuse_more(layer, settings.layout, result.n, result.k);
    return result;
  }

  /// Throws unless the layer's weights and bias are all that there is to it.
  void refuse_more(const std::string& layer, checkpoint::Layout layout, std::int64_t n,
                   std::int64_t k) const try {
    const std::string stem = tensor_stem_of(layer);
    changes->refuse_any_for(stem, n, k);
    refuse_unknown_tensors(tensors, list, stem, layout);
  } catch (const Error& error) {
    fail(error.code(), "layer {}: {}", printable(layer), error.what());
  }
};

Checkpoint::Checkpoint(const std::filesystem::path& path, Warn warn) {
  auto state = std::make_shared<State>(path.string(), std::move(warn));
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(path, ignored);
  state->files = ModelFiles{path, state->tensors, state->warn};
  if (is_of_packed_file(state->files.metadata(), state->name)) {
    state->set_layers(list_packed(state->files.metadata(), state->tensors));
  } else {
    state->describe_by(find_configs(is_folder ? path : path.parent_path(), state->warn));
  }
  state_ = std::move(state);
}

Checkpoint::Checkpoint(std::string_view config, TensorViews tensors, Warn warn) {
  auto state = std::make_shared<State>("the checkpoint", std::move(warn));
  state->tensors = std::move(tensors);
  state->describe_by({parse_config(config, "the config")});
  state_ = std::move(state);
}

const std::vector<std::string>& Checkpoint::layers() const { return state_->layers; }

const std::vector<std::string>& Checkpoint::left_out() const { return state_->left_out; }

std::vector<std::string> Checkpoint::warnings() const { return state_->warnings.all(); }

QuantizedLayer Checkpoint::read(std::string_view layer) const {
  const State& state = *state_;
  if (state.is_packed()) return unpack_weights(state.packed(layer));
  return state.with_layer(layer, [&](const std::string& known) { return state.plain(known); });
}

DenseLayer Checkpoint::dequantize_8_bits(const std::string& layer) const {
  const State& state = *state_;
  const bool is_refused = state.list.refused.contains(layer);
  if (state.scaled.has_layer(layer) &&
      !(is_refused && needs_more_than_a_gemm(state.tensors, layer)))
    return dequantize(read_scaled(layer));
  require(is_refused, "{} leaves out no layer '{}'", state.name, printable(layer));
  const LayerSettings settings = state.quantization->settings_of(layer, 8);
  DenseLayer result = read_8_bits(state.tensors, layer, settings, state.warn);
  state.refuse_more(layer, settings.layout, result.n, result.k);
  state.release(layer);
  return result;
}

const std::vector<std::string>& Checkpoint::scaled_layers() const { return state_->scaled.names; }

ScaledLayer Checkpoint::read_scaled(std::string_view layer) const {
  const State& state = *state_;
  state.scaled.require_some(state.name);
  return state.scaled.read(state.name, layer, state.tensors, state.changes.value(), state.files);
}

PackedWeights Checkpoint::pack(std::string_view layer, DType activations) const {
  if (state_->is_packed()) {
    PackedWeights packed = state_->packed(layer);
    if (size_of(activations) == (packed.is_for_e4m3 ? 1 : 2) && activations != DType::e5m2)
      return packed;
  }
  const QuantizedLayer plain = read(layer);
  try {
    return pack_weights(plain, activations);
  } catch (const Error& error) {
    // The layer is sound, as it has been read, but no kernel takes it.
    fail(ErrorCode::unsupported, "{}: layer {}: {}", state_->name, printable(layer), error.what());
  }
}

}  // namespace ptxgen
