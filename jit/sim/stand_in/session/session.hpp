#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>
#include <ptxgen/sim.hpp>

#include "session/suppressions.hpp"

/// What `ptxgen sim` and the processes under it tell each other. They share one file of JSON lines:
/// the command writes the first, with the settings, and each process appends what it meets.
namespace ptxgen::sim {

struct Settings {
  Arch arch = Arch::sm_90a;
  int sms = 0;
  std::uint64_t seed = 1;
  std::optional<int> resident{};
  std::int64_t max_instructions = 0;
  bool tracks_races = true;
  std::vector<Suppression> suppressions{};

  /// They waive nothing yet.
  [[nodiscard]] Options options() const;
};

class Session {
 public:
  /// The environment variable that holds the file's path.
  static constexpr const char* kVariable = "PTXGEN_SIM_SESSION";

  explicit Session(std::filesystem::path file) : file_{std::move(file)} {}

  void begin(const Settings& settings) const;
  [[nodiscard]] Settings settings() const;

  /// Each process notes its first launch.
  void note_launch() const;
  void note_finding(const Finding& finding) const;
  void note_waived(const Finding& finding, const Suppression& by) const;
  void note_refusal(std::string_view reason) const;

  /// An object with the lists `launches`, `findings`, `waived` and `refusals`.
  [[nodiscard]] nlohmann::ordered_json notes() const;

 private:
  void append(const char* list, const nlohmann::ordered_json& item) const;

  std::filesystem::path file_;
};

/// One party to a finding, as reports show it.
[[nodiscard]] nlohmann::ordered_json describe(const Remark& remark);

}  // namespace ptxgen::sim
