#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <ptxgen/device.hpp>

namespace ptxgen {

/// The configs that `ptxgen tune` found fastest on one model of GPU.
struct Tuning {
  /// A problem and a config, as to_string() writes them.
  struct Entry {
    std::string kind{};  ///< `gemm`, `decode` or `grouped`.
    std::string problem{};
    std::string config{};
    double microseconds = 0;
  };

  std::string gpu{};
  int sm_count = 0;
  std::vector<Entry> entries{};

  /// Throws, naming the file and the cause, unless it is a tuning file that this release can read.
  [[nodiscard]] static Tuning read(const std::filesystem::path& path);

  /// The file appears whole or not at all.
  void write(const std::filesystem::path& path) const;

  /// Adds the entries to the file, which is made if it is missing, in place of any for the same
  /// problems. Several processes may do so at once. Throws if the file is for another GPU.
  void add_to(const std::filesystem::path& path) const;

  /// Replaces any entry for the same problem.
  void add(const Entry& entry);

  /// Why it does not apply to the device, if it does not.
  [[nodiscard]] std::optional<std::string> mismatch(const DeviceInfo& device) const;
};

/// From now on, what is prepared on this device with no config of the caller's gets the tuned one,
/// if there is one and the options allow it. A tuning for another GPU is ignored, and the result
/// then says so.
[[nodiscard]] std::optional<std::string> use_tuning(const Device& device, const Tuning& tuning);

}  // namespace ptxgen
