#include "model_files.hpp"

#include <algorithm>
#include <set>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "patterns.hpp"
#include "safetensors.hpp"

namespace ptxgen::checkpoint {
namespace {

namespace fs = std::filesystem;

/// Each tensor, and its file.
using Index = std::map<std::string, fs::path>;
using Paths = std::set<fs::path>;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

Index read_index(const fs::path& index) {
  const Json content = parse_object(detail::read_file(index, kLargestJson), index.string());
  const Json& places = member(content, "weight_map");
  require(places.is_object(), "{} has no weight_map", index.string());
  Index files;
  for (const auto& [tensor, file] : places.items()) {
    const fs::path name = file.is_string() ? file.get<std::string>() : "";
    require(name.has_filename() && name.is_relative() && std::ranges::count(name, "..") == 0,
            "{}: tensor {} is not in a file of that folder", index.string(), printable(tensor));
    files[tensor] = index.parent_path() / name;
  }
  return files;
}

/// Hidden files, such as the `._name` that macOS leaves, are not the model's.
Paths files_in(const fs::path& folder) {
  if (is_file(folder / "model.safetensors")) return {folder / "model.safetensors"};
  Paths paths;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator{folder, ignored}) {
    const fs::path& path = entry.path();
    if (path.extension() == ".safetensors" && !path.filename().string().starts_with('.'))
      paths.insert(path);
  }
  return paths;
}

/// Whether each file that has a name like `model-00002-of-00003` is one of so many.
bool has_whole_series(const Paths& paths) {
  std::map<std::int64_t, std::int64_t> counts;
  for (const fs::path& path : paths) {
    const std::string name = path.stem().string();
    if (const std::size_t of = name.rfind("-of-"); of != std::string::npos) {
      if (const auto total = parse_integer(name.substr(of + 4))) ++counts[*total];
    }
  }
  return std::ranges::all_of(counts, [](const auto& each) { return each.second >= each.first; });
}

/// The files that the index names. Some quantizers copy the index of the model that they started
/// from, and write files with other names: then those, and the index is cleared.
Paths files_of(Index& index, const fs::path& path, const Checkpoint::Warn& warn) {
  Paths named;
  for (const auto& [tensor, file] : index) named.insert(file);
  const auto missing = std::ranges::find_if_not(named, is_file);
  if (missing == named.end()) return named;
  Paths present = files_in(path.parent_path());
  const std::string complaint =
      formatted("{} names {}, which is missing", path.string(), missing->string());
  require(!std::ranges::includes(named, present) && has_whole_series(present), "{}", complaint);
  warn(complaint + ", so the folder's files are read without the index");
  index.clear();
  return present;
}

/// The files of such a quantizer may also have the old names, but then lack the old weights.
void check_tensors(const Index& index, const fs::path& path, const TensorViews& tensors,
                   const Checkpoint::Warn& warn) {
  for (const auto& [tensor, file] : index) {
    if (tensors.contains(tensor)) continue;
    const bool was_quantized = tensor.ends_with(".weight") &&
                               (tensors.contains(tensor + "_packed") ||
                                tensors.contains(std::string{parent_of(tensor)} + ".qweight"));
    require(was_quantized, "{}: tensor {} is not in {}", path.string(), printable(tensor),
            file.string());
    warn(formatted("{} lists the tensors from before the model was quantized", path.string()));
  }
}

}  // namespace

ModelFiles::ModelFiles(const fs::path& path, TensorViews& tensors, const Checkpoint::Warn& warn) {
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  const fs::path index_path = is_folder ? path / "model.safetensors.index.json" : path;
  const bool has_index = is_folder ? is_file(index_path) : path.extension() == ".json";
  Index index = has_index ? read_index(index_path) : Index{};
  const Paths paths = has_index   ? files_of(index, index_path, warn)
                      : is_folder ? files_in(path)
                                  : Paths{path};
  require(!paths.empty(), "{} has no safetensors file", path.string());
  for (const fs::path& each : paths) {
    const MappedFile& file = files_.try_emplace(each.string(), each).first->second;
    metadata_ = read_safetensors(file.bytes(), each.string(), tensors);
    file.release();
  }
  check_tensors(index, index_path, tensors, warn);
}

void ModelFiles::release(const std::string& file) const {
  if (const auto found = files_.find(file); found != files_.end()) found->second.release();
}

}  // namespace ptxgen::checkpoint
