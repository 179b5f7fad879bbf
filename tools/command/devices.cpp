#include "command/devices.hpp"

#include <cstdio>
#include <utility>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>
#include <ptxgen/tuning.hpp>

#include "session/session.hpp"

namespace ptxgen::tools {
namespace {

bool asks_for_simulator(const SimulatorFlags& flags) {
  return flags.resident || flags.max_instructions || !flags.trace.empty();
}

Device tuned(const Device& device, const std::string& tuning) {
  if (tuning.empty()) return device;
  if (const auto note = use_tuning(device, Tuning::read(tuning)))
    remark(formatted("{}: {}", tuning, *note));
  return device;
}

sim::Index parse_index(std::string_view field, std::string_view text) {
  std::vector<std::int64_t> index = parse_sizes(field, text, 3);
  index.resize(3);
  return {index[0], index[1], index[2]};
}

}  // namespace

int ordinal_of(const std::string& device) {
  constexpr std::string_view kPrefix = "cuda:";
  const std::string name = lower_case(device);
  if (name.empty() || name == "cuda") return 0;
  require(name != "sim", "device is sim, but this command needs a GPU");
  const std::int64_t ordinal =
      name.starts_with(kPrefix) ? parse_integer(name.substr(kPrefix.size())).value_or(-1) : -1;
  require(ordinal >= 0 && std::in_range<int>(ordinal), "device is '{}', but must look like cuda:0",
          printable(device));
  return static_cast<int>(ordinal);
}

bool chooses_simulator(const RunFlags& run) {
  if (!run.gpu.device.empty()) return lower_case(run.gpu.device) == "sim";
  if (asks_for_simulator(run.simulator)) return true;
  if (Device::count() != 0) return false;
  remark("there is no GPU, so this runs on the simulator");
  return true;
}

Device open_gpu(const GpuFlags& gpu, Arch target) {
  const jit::Options chosen = jit_options_of(gpu.route);
  Device opened = Device::cuda(ordinal_of(gpu.device));
  if (chosen.route) jit::configure(opened, chosen);
  const DeviceInfo& info = opened.info();
  if (!can_run(info.arch, target)) {
    fail(ErrorCode::unavailable, "{} is {}, which cannot run kernels for {}", info.name,
         to_string(info.arch), to_string(target));
  }
  return tuned(opened, gpu.tuning);
}

Device open_gpu(const RunFlags& run, Arch target) {
  require(!asks_for_simulator(run.simulator),
          "--trace, --resident and --max-instructions need --device sim");
  return open_gpu(run.gpu, target);
}

Device open_simulator(const RunFlags& run, Arch target) {
  require(run.gpu.route.empty(), "--via needs a GPU, since the simulator runs PTX itself");
  TargetFlags described = run.gpu.target;
  if (described.arch.empty() && !can_run(described.usual_arch(), target))
    described.arch = to_string(target);
  const SimulatorFlags& flags = run.simulator;
  sim::Options chosen{
      .device = described.described_device(), .seed = flags.seed, .resident = flags.resident};
  chosen.max_instructions = flags.max_instructions.value_or(chosen.max_instructions);
  // JSON has standard output to itself.
  chosen.print = [file = run.json ? stderr : stdout](std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), file);
  };
  if (!flags.trace.empty()) chosen.trace.emplace(parse_trace(flags.trace)).print = chosen.print;
  return tuned(sim::make_device(chosen), run.gpu.tuning);
}

Arch arch_or_gpus(std::string_view name) {
  if (!name.empty()) return parse_arch(name);
  require(Device::count() != 0, "--arch is missing, and there is no GPU to take it from");
  return Device::cuda().info().arch;
}

jit::Options jit_options_of(std::string_view route) {
  return {route.empty() ? std::nullopt : std::optional{jit::parse_route(route)}};
}

jit::Cache cache_of(const CacheFlags& flags) {
  if (!flags.folder.empty()) return jit::Cache{flags.folder};
  const std::optional<jit::Cache> cache = jit::Cache::standard();
  require(cache.has_value(), "there is no cache: give --dir, or set PTXGEN_CACHE_DIR or HOME");
  return *cache;
}

ExitStatus report_fault(const sim::Fault& fault, Json report, bool as_json) {
  const sim::Finding& finding = fault.finding();
  report["result"] = to_string(finding.kind);
  if (as_json) {
    report["seed"] = finding.seed;
    for (const sim::Remark& remark : finding.remarks)
      report["finding"].push_back(sim::describe(remark));
  }
  print_report(report, as_json);
  if (!as_json) remark(fault.what());
  return ExitStatus::wrong_result;
}

sim::Trace parse_trace(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {.thread = parse_index("--trace", text)};
  return {parse_index("--trace's block", text.substr(0, colon)),
          parse_index("--trace's thread", text.substr(colon + 1))};
}

}  // namespace ptxgen::tools
