#include <ptxgen/detail/cublaslt.hpp>
#include <ptxgen/detail/cuda.hpp>
#include <ptxgen/jit.hpp>
#include <ptxgen/support/format.hpp>

#include "command/commands.hpp"
#include "command/report.hpp"

namespace ptxgen::tools {
namespace {

/// Asks about each part of the machine, so that one which is broken hides no other.
class Survey {
 public:
  /// What `describe` returns, or why the part is missing or does not work.
  template <class Describe>
  std::string ask(const Describe& describe) {
    try {
      return describe();
    } catch (const Error& error) {
      const bool is_missing = error.code() == ErrorCode::unavailable;
      if (!is_missing) status = ExitStatus::could_not_run;
      return formatted("{} ({})", is_missing ? "none" : "failed", error.what());
    }
  }

  ExitStatus status = ExitStatus::done;
};

Json describe_gpus() {
  Json devices = Json::array();
  for (int ordinal = 0, count = Device::count(); ordinal < count; ++ordinal) {
    const DeviceInfo info = Device::cuda(ordinal).info();
    devices.push_back({{"device", formatted("cuda:{}", ordinal)},
                       {"name", info.name},
                       {"arch", to_string(info.arch)},
                       {"sms", info.sm_count},
                       {"shared_bytes", info.shared_bytes_per_block},
                       {"l2_mib", info.l2_bytes >> 20},
                       {"memory_mib", info.memory_bytes >> 20}});
  }
  return devices;
}

}  // namespace

ExitStatus info_command(const InfoFlags& flags) {
  Survey survey;
  Json devices = Json::array();
  const std::string driver = survey.ask([&] {
    const int version = detail::driver_version();
    devices = describe_gpus();
    return formatted("CUDA {}.{}", version / 1000, version % 1000 / 10);
  });
  const auto compiler = [&](jit::Route route) {
    return survey.ask([&] { return jit::compiler_of(route); });
  };
  const std::optional<jit::Cache> cache = jit::Cache::standard();
  const std::string cublaslt = survey.ask([] {
    const int version = detail::CublasLt::version();
    return formatted("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
  });
  print_report({{"version", PTXGEN_VERSION},
                {"driver", driver},
                {"cublaslt", cublaslt},
                {"ptxas", compiler(jit::Route::ptxas)},
                {"nvrtc", compiler(jit::Route::nvrtc)},
                {"llvm", compiler(jit::Route::llvm)},
                {"cache", cache ? cache->folder().string() : "none"},
                {"gpus", devices.size()},
                {"devices", devices}},
               flags.json);
  return survey.status;
}

}  // namespace ptxgen::tools
