#pragma once

#include <filesystem>

#include <ptxgen/checkpoint.hpp>

#include "json.hpp"
#include "mapped_file.hpp"

namespace ptxgen::checkpoint {

/// The safetensors files of a model, mapped.
class ModelFiles {
 public:
  ModelFiles() = default;

  /// From a folder, an index or one file. It adds their tensors to `tensors`.
  ModelFiles(const std::filesystem::path& path, TensorViews& tensors, const Checkpoint::Warn& warn);

  /// That of the last file.
  [[nodiscard]] const Json& metadata() const { return metadata_; }

  /// Gives back the memory of a file that has been read.
  void release(const std::string& file) const;

 private:
  std::map<std::string, MappedFile> files_;
  Json metadata_;
};

}  // namespace ptxgen::checkpoint
