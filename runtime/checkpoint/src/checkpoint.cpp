// Finds a model's files.

#include <ptxgen/checkpoint.hpp>

#include <algorithm>
#include <mutex>
#include <set>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "layouts.hpp"
#include "mapped_file.hpp"
#include "packed_file.hpp"
#include "safetensors.hpp"
#include "stray_tensors.hpp"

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

}  // namespace

struct Checkpoint::State {
  State(std::string own_name, Warn listener)
      : name{std::move(own_name)}, warnings{std::move(listener)} {}

  std::string name;
  mutable Warnings warnings;
  const Warn warn = [this](std::string_view text) { warnings.add(text); };
  TensorViews tensors{};
  std::map<std::string, MappedFile> files{};
  std::optional<Quantization> quantization{};  ///< These two are missing for a packed file,
  std::optional<InputChanges> changes{};
  Json metadata{};  ///< which has this.
  std::vector<std::string> layers{};
  std::set<std::string_view> known_layers{};

  void add_file(const fs::path& path) {
    const MappedFile& file = files.try_emplace(path.string(), path).first->second;
    metadata = read_safetensors(file.bytes(), path.string(), tensors);
    file.release();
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

  void set_layers(std::vector<std::string> found, std::string_view hint = "") {
    layers = std::move(found);
    require(!layers.empty(), "{} has no 4-bit layer{}", name, hint);
    known_layers = {layers.begin(), layers.end()};
  }

  void describe_by(const std::vector<Config>& configs) {
    quantization.emplace(configs.front());
    changes.emplace(configs, tensors);
    const std::vector<std::string> unclaimed =
        describe_unclaimed(tensors, quantization->codes_suffix());
    set_layers(list_layers(*quantization, tensors),
               unclaimed.empty() ? "" : "; " + unclaimed.front());
    warn_of_unknown_keys(configs, warn);
    changes->warn_of_all(warn);
    for (const std::string& sentence : unclaimed) warn(formatted("{}: {}", name, sentence));
  }

  /// Gives back the memory of the files that hold the layer's tensors.
  void release(const std::string& layer) const {
    std::set<std::string> holders;
    for (const char separator : {'.', '_'}) {
      const std::string prefix = (quantization ? tensor_stem_of(layer) : layer) + separator;
      for (auto each = tensors.lower_bound(prefix);
           each != tensors.end() && each->first.starts_with(prefix); ++each)
        holders.insert(each->second.file);
    }
    for (const std::string& holder : holders) {
      if (const auto file = files.find(holder); file != files.end()) file->second.release();
    }
  }

  /// What `read` gives for a layer, after which no more of the files stays in memory.
  template <class Read>
  [[nodiscard]] auto with_layer(std::string_view layer, const Read& read) const {
    require(known_layers.contains(layer), "{} has no layer '{}'; the first of its {} is {}", name,
            printable(layer), layers.size(), printable(layers.front()));
    const std::string known{layer};
    auto result = read(known);
    release(known);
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
  if (is_of_packed_file(state->metadata, state->name)) {
    state->set_layers(list_packed(state->metadata, state->tensors));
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

std::vector<std::string> Checkpoint::warnings() const { return state_->warnings.all(); }

QuantizedLayer Checkpoint::read(std::string_view layer) const {
  const State& state = *state_;
  if (!state.quantization) return unpack_weights(state.packed(layer));
  return state.with_layer(layer, [&](const std::string& known) {
    return read_layer(*state.quantization, *state.changes, state.tensors, known, state.warn);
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
