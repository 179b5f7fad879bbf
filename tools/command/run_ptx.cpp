// `ptxgen run FILE.ptx`

#include <algorithm>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/ptx/kernel_memory.hpp>
#include <ptxgen/detail/ptx/loading.hpp>
#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "command/arguments.hpp"
#include "command/devices.hpp"
#include "formats/unicode.hpp"

namespace ptxgen::tools {
namespace {

using namespace ptx;

ir::Module read_module(std::string_view text, const std::string& path) {
  try {
    return parse_loadable(text, path);
  } catch (const ParseError& error) {
    throw Error{ErrorCode::invalid_argument, error.what()};
  }
}

KernelMemory choose_kernel(const ir::Module& module, const RunPtxFlags& flags) {
  const std::vector<KernelMemory> kernels = kernel_memory(module);
  require(!kernels.empty(), "{} has no kernel", flags.file);
  std::vector<std::string_view> names;
  for (const KernelMemory& each : kernels) {
    if (each.kernel->name == flags.kernel || (flags.kernel.empty() && kernels.size() == 1))
      return each;
    names.push_back(each.kernel->name);
  }
  fail(ErrorCode::invalid_argument, "--kernel is '{}', but {} has {}", printable(flags.kernel),
       flags.file, fmt::join(names, ", "));
}

Dim3 to_dimensions(std::vector<std::int64_t> sizes) {
  sizes.resize(3, 1);
  return {sizes[0], sizes[1], sizes[2]};
}

LaunchOptions launch_options(const ir::Function& kernel, const RunPtxFlags& flags,
                             const std::string& traced) {
  const auto required = std::ranges::find(kernel.directives, "reqntid", &ir::Directive::name);
  require(!flags.block.empty() || required != kernel.directives.end(), "--block is missing");
  const LaunchOptions launch{
      .grid = to_dimensions(parse_sizes("--grid", flags.grid, 3)),
      .block =
          to_dimensions(flags.block.empty() ? std::vector<std::int64_t>{required->values.begin(),
                                                                        required->values.end()}
                                            : parse_sizes("--block", flags.block, 3))};
  if (traced.empty()) return launch;
  const auto is_inside = [](const sim::Index& index, const Dim3& size) {
    return index.x < size.x && index.y < size.y && index.z < size.z;
  };
  const sim::Trace trace = parse_trace(traced);
  require(is_inside(trace.block, launch.grid) && is_inside(trace.thread, launch.block),
          "--trace is {}, but the launch has no such thread", traced);
  return launch;
}

}  // namespace

ExitStatus run_ptx_command(const RunFlags& run, const RunPtxFlags& flags) {
  require(!flags.file.empty(), "run needs gemm, decode or a PTX file");
  const std::string text = to_utf8(ptxgen::detail::read_file(flags.file, kLargestPtx));
  const ir::Module module = read_module(text, flags.file);
  const KernelMemory chosen = choose_kernel(module, flags);
  const ir::Function& kernel = *chosen.kernel;
  require(!chosen.has_dynamic_shared || flags.shared_bytes,
          "--shared is missing, but {} has dynamic shared memory", kernel.name);
  const LaunchOptions launch = launch_options(kernel, flags, run.simulator.trace);

  KernelSource source = source_of(module, kernel, text);
  source.shared_bytes = flags.shared_bytes.value_or(0);
  const bool simulates = chooses_simulator(run);
  const Device device =
      simulates ? open_simulator(run, module.target) : open_gpu(run, module.target);
  const Function function = device.load(source);
  KernelArguments arguments{device, kernel, flags.arguments};

  Json report{{"device", device.info().name}, {"kernel", kernel.name}};
  function.launch(launch, arguments.bytes());
  try {
    device.synchronize();
  } catch (const sim::Fault& fault) {
    return report_fault(fault, report, run.json);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::device_failure) throw;
    report["result"] = error.what();
    print_report(report, run.json);
    return ExitStatus::wrong_result;
  }
  report["result"] = "finished";
  report["saved"] = Json::array();
  for (const std::string& file : arguments.save()) report["saved"].push_back({{"file", file}});
  print_report(report, run.json);
  return ExitStatus::done;
}

}  // namespace ptxgen::tools
