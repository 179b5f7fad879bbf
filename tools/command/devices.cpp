#include "command/devices.hpp"

#include <cstdio>
#include <utility>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>
#include <ptxgen/tuning.hpp>

namespace ptxgen::tools {
namespace {

bool has_simulator_flags(const Options& options) {
  return options.resident || options.max_instructions || !options.trace.empty();
}

Device tuned(const Device& device, const Options& options) {
  if (options.tuning.empty()) return device;
  if (const auto note = use_tuning(device, Tuning::read(options.tuning)))
    remark(formatted("{}: {}", options.tuning, *note));
  return device;
}

sim::Index parse_index(std::string_view field, std::string_view text) {
  std::vector<std::int64_t> index = parse_sizes(field, text, 3);
  index.resize(3);
  return {index[0], index[1], index[2]};
}

Json describe(const sim::Index& index) { return {index.x, index.y, index.z}; }

Json describe(const sim::Remark& remark) {
  const sim::Site& site = remark.site;
  if (site.kernel.empty()) return {{"kernel", nullptr}, {"text", remark.text}};
  return {{"kernel", site.kernel},
          {"text", remark.text},
          {"block", describe(site.block)},
          {"thread", site.thread ? describe(*site.thread) : Json{}},
          {"ptx_line", site.ptx_line},
          {"instruction", site.instruction},
          {"source_file", text_or_null(site.source_file)},
          {"source_line", site.source_line == 0 ? Json{} : Json(site.source_line)}};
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

bool chooses_simulator(const Options& options) {
  if (!options.device.empty()) return lower_case(options.device) == "sim";
  if (has_simulator_flags(options)) return true;
  if (Device::count() != 0) return false;
  remark("there is no GPU, so this runs on the simulator");
  return true;
}

Device open_gpu(const Options& options, Arch target) {
  require(!has_simulator_flags(options),
          "--trace, --resident and --max-instructions need --device sim");
  const jit::Options chosen = jit_options_of(options);
  Device opened = Device::cuda(ordinal_of(options.device));
  if (chosen.route) jit::configure(opened, chosen);
  const DeviceInfo& info = opened.info();
  if (!can_run(info.arch, target)) {
    fail(ErrorCode::unavailable, "{} is {}, which cannot run kernels for {}", info.name,
         to_string(info.arch), to_string(target));
  }
  return tuned(opened, options);
}

Device open_simulator(const Options& options, Arch target) {
  require(options.route.empty(), "--via needs a GPU, since the simulator runs PTX itself");
  Options described = options;
  if (options.arch.empty() && !can_run(options.target(), target))
    described.arch = to_string(target);
  sim::Options chosen{
      .device = described.described_device(), .seed = options.seed, .resident = options.resident};
  chosen.max_instructions = options.max_instructions.value_or(chosen.max_instructions);
  // JSON has standard output to itself.
  chosen.print = [file = options.json ? stderr : stdout](std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), file);
  };
  if (!options.trace.empty()) chosen.trace.emplace(parse_trace(options.trace)).print = chosen.print;
  return tuned(sim::make_device(chosen), options);
}

Arch arch_or_gpus(const Options& options) {
  if (!options.arch.empty()) return options.target();
  require(Device::count() != 0, "--arch is missing, and there is no GPU to take it from");
  return Device::cuda().info().arch;
}

jit::Options jit_options_of(const Options& options) {
  return {options.route.empty() ? std::nullopt : std::optional{jit::parse_route(options.route)}};
}

jit::Cache cache_of(const Options& options) {
  if (!options.cache_folder.empty()) return jit::Cache{options.cache_folder};
  const std::optional<jit::Cache> cache = jit::Cache::standard();
  require(cache.has_value(), "there is no cache: give --dir, or set PTXGEN_CACHE_DIR or HOME");
  return *cache;
}

ExitStatus report_fault(const sim::Fault& fault, Json report, const Options& options) {
  const sim::Finding& finding = fault.finding();
  report["result"] = to_string(finding.kind);
  if (options.json) {
    report["seed"] = finding.seed;
    for (const sim::Remark& remark : finding.remarks) report["finding"].push_back(describe(remark));
  }
  print_report(report, options.json);
  if (!options.json) remark(fault.what());
  return ExitStatus::wrong_result;
}

sim::Trace parse_trace(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {.thread = parse_index("--trace", text)};
  return {parse_index("--trace's block", text.substr(0, colon)),
          parse_index("--trace's thread", text.substr(colon + 1))};
}

}  // namespace ptxgen::tools
