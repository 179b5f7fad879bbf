// Finds a model's files.

#include <ptxgen/checkpoint.hpp>

#include <algorithm>
#include <deque>
#include <set>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "layouts.hpp"
#include "mapped_file.hpp"
#include "packed_file.hpp"
#include "safetensors.hpp"

namespace ptxgen {
namespace {

namespace fs = std::filesystem;
using namespace checkpoint;

constexpr const char* kIndex = "model.safetensors.index.json";

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// Each tensor of an index, and its file.
std::map<std::string, fs::path> read_index(const fs::path& index) {
  const Json content = parse_object(detail::read_file(index, kLargestJson), index.string());
  const Json& places = member(content, "weight_map");
  require(places.is_object(), "{} has no weight_map", index.string());
  std::map<std::string, fs::path> files;
  for (const auto& [tensor, file] : places.items()) {
    const fs::path name = file.is_string() ? file.get<std::string>() : "";
    require(name.has_filename() && name.is_relative() && std::ranges::count(name, "..") == 0,
            "{}: tensor {} is not in a file of that folder", index.string(), printable(tensor));
    files[tensor] = index.parent_path() / name;
  }
  return files;
}

Quantization find_config(const fs::path& folder) {
  for (const std::string_view name :
       {"config.json", "quantize_config.json", "quant_config.json", "quantization_config.json"}) {
    const fs::path path = folder / name;
    if (!is_file(path)) continue;
    const std::string text = detail::read_file(path, kLargestJson);
    if (name != "config.json" || Quantization::is_described_by(text, path.string()))
      return {text, path.string()};
  }
  fail(ErrorCode::invalid_argument,
       "{} has no config.json with a quantization_config, no quantize_config.json and no "
       "quant_config.json",
       folder.empty() ? "." : folder.string());
}

}  // namespace

struct Checkpoint::State {
  State(std::string own_name, Warn on_warning)
      : name{std::move(own_name)}, warn{std::move(on_warning)} {}

  std::string name;
  Warn warn;
  TensorViews tensors{};
  std::deque<MappedFile> files{};
  std::optional<Quantization> quantization{};  ///< Missing for a packed file,
  Json metadata{};                             ///< which has this.
  std::vector<std::string> layers{};

  void add_file(const fs::path& path) {
    metadata = read_safetensors(files.emplace_back(path).bytes(), path.string(), tensors);
  }

  void add_shards(const fs::path& index) {
    std::set<fs::path> added;
    for (const auto& [tensor, path] : read_index(index)) {
      require(is_file(path), "{}: tensor {} is in {}, which is missing", index.string(),
              printable(tensor), path.string());
      if (added.insert(path).second) add_file(path);
      require(tensors.contains(tensor), "{}: tensor {} is not in {}", index.string(),
              printable(tensor), path.string());
    }
  }

  void add_folder(const fs::path& folder) {
    if (is_file(folder / kIndex)) return add_shards(folder / kIndex);
    std::set<fs::path> paths;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator{folder, error}) {
      if (entry.path().extension() == ".safetensors") paths.insert(entry.path());
    }
    require(!paths.empty(), "{} has no safetensors file", folder.string());
    if (is_file(folder / "model.safetensors")) paths = {folder / "model.safetensors"};
    for (const fs::path& path : paths) add_file(path);
  }

  void find_layers() {
    layers = quantization ? list_layers(*quantization, tensors) : list_packed(tensors);
    require(!layers.empty(), "{} has no 4-bit layer", name);
  }

  /// What `read` gives for a layer, after which no more of the files stays in memory.
  template <class Read>
  [[nodiscard]] auto with_layer(std::string_view layer, const Read& read) const {
    require(std::ranges::count(layers, layer) != 0,
            "{} has no layer '{}'; the first of its {} is {}", name, printable(layer),
            layers.size(), printable(layers.front()));
    auto result = read(std::string{layer});
    for (const MappedFile& file : files) file.release();
    return result;
  }

  [[nodiscard]] PackedWeights packed(std::string_view layer) const {
    return with_layer(
        layer, [&](const std::string& known) { return read_packed(metadata, tensors, known); });
  }
};

Checkpoint::Checkpoint(const fs::path& path, Warn warn) {
  auto state = std::make_shared<State>(path.string(), std::move(warn));
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  if (is_folder) {
    state->add_folder(path);
  } else if (path.extension() == ".json") {
    state->add_shards(path);
  } else {
    state->add_file(path);
  }
  if (!is_of_packed_file(state->metadata, state->name))
    state->quantization = find_config(is_folder ? path : path.parent_path());
  state->find_layers();
  state_ = std::move(state);
}

Checkpoint::Checkpoint(std::string_view config, TensorViews tensors, Warn warn) {
  auto state = std::make_shared<State>("the checkpoint", std::move(warn));
  state->tensors = std::move(tensors);
  state->quantization.emplace(config, "the config");
  state->find_layers();
  state_ = std::move(state);
}

const std::vector<std::string>& Checkpoint::layers() const { return state_->layers; }

QuantizedLayer Checkpoint::read(std::string_view layer) const {
  const State& state = *state_;
  if (!state.quantization) return unpack_weights(state.packed(layer));
  return state.with_layer(layer, [&](const std::string& known) {
    return read_layer(*state.quantization, state.tensors, known, state.warn);
  });
}

PackedWeights Checkpoint::pack(std::string_view layer, DType activations) const {
  if (!state_->quantization) {
    PackedWeights packed = state_->packed(layer);
    if (size_of(activations) == (packed.is_for_e4m3 ? 1 : 2) && activations != DType::e5m2)
      return packed;
  }
  const QuantizedLayer plain = read(layer);
  try {
    return pack_weights(plain, activations);
  } catch (const Error& error) {
    fail(error.code(), "{}: layer {}: {}", state_->name, printable(layer), error.what());
  }
}

}  // namespace ptxgen
