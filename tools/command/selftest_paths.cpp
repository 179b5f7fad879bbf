#include "command/selftest_paths.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include <ptxgen/burn.hpp>
#include <ptxgen/detail/decode_data.hpp>
#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/detail/gemm_data.hpp>
#include <ptxgen/support/format.hpp>

namespace ptxgen::tools {
namespace {

using detail::HostMatrix;

/// So few that each has several tiles.
constexpr int kMostSms = 4;

/// Fills an operand with whole numbers below 8, and returns them with K innermost. Those of a line
/// have one sign, so sums grow with K and show how many bits the tensor cores keep.
std::vector<int> fill(HostMatrix& matrix, bool lies_along_k, std::mt19937& random) {
  auto [lines, depth] = matrix.shape();
  if (!lies_along_k) std::swap(lines, depth);
  std::vector<int> numbers;
  for (std::int64_t line = 0; line < lines; ++line) {
    const int sign = random() % 2 == 0 ? 1 : -1;
    for (std::int64_t k = 0; k < depth; ++k) {
      const int number = numbers.emplace_back(sign * static_cast<int>(random() % 8));
      lies_along_k ? matrix.set(line, k, number) : matrix.set(k, line, number);
    }
  }
  return numbers;
}

std::string check_gemm(const Device& device, const GemmProblem& problem, GemmOptions options) {
  std::mt19937 random{1};
  detail::HostGemm host{problem, {}, 1};
  const std::vector<int> a = fill(host.a, problem.transa == Transpose::n, random);
  const std::vector<int> b = fill(host.b, problem.transb != Transpose::n, random);
  options.sm_count = std::min(device.info().sm_count, kMostSms);
  const Gemm gemm{device, problem, options};
  const detail::DeviceGemm data{device, host};
  const Workspace workspace{device, gemm.workspace_bytes()};
  GemmArgs args = data.args();
  args.workspace = workspace;
  gemm.launch(args);
  const HostMatrix d = data.download_c();

  HostMatrix& exact = host.c;
  for (std::int64_t row = 0; row < problem.m; ++row) {
    const auto first = a.begin() + row * problem.k;
    for (std::int64_t column = 0; column < problem.n; ++column) {
      exact.set(row, column,
                std::inner_product(first, first + problem.k, b.begin() + column * problem.k, 0));
      if (d.get(row, column) == exact.get(row, column)) continue;
      return formatted("D[{}, {}] is {}, but should be {}, with {}", row, column,
                       d.get(row, column), exact.get(row, column), to_string(gemm.plan().config));
    }
  }
  return {};
}

std::string check_decode(const Device& device, WeightType weights, DType activations) {
  const QuantizedLayer layer = detail::random_layer({weights, 384, 1024}, 1);
  const PackedWeights packed = pack_weights(layer, activations);
  const DecodeProblem problem{16, layer.n, layer.k, packed.format, activations};
  const detail::Tokens tokens{activations, problem.m, problem.k, 1};
  const Decode decode{device, problem};
  const DeviceWeights on_device{device, packed};
  const detail::DeviceTokens data{device, tokens, problem.output, problem.n};
  const Workspace workspace{device, decode.workspace_bytes()};
  DecodeArgs args = data.args();
  args.workspace = workspace;
  decode.launch(on_device, args);
  const oracle::Verdict verdict = detail::judge_decode(layer, tokens, data.download_y());
  return verdict.passed() ? "" : to_string(verdict);
}

std::string check_burn(const Device& device, BurnBackend backend) {
  const BurnReport report =
      burn({&device, 1}, {.seconds = 0.5, .buffer_bytes = 1, .backend = backend});
  const BurnGpuReport& gpu = report.gpus.front();
  if (!gpu.errors.empty()) throw Error{ErrorCode::device_failure, gpu.errors.front()};
  if (gpu.faults.empty()) return {};
  const BurnFault& fault = gpu.faults.front();
  return formatted("{} in {}", to_string(fault.kind),
                   fault.profile ? to_string(*fault.profile) : "no profile");
}

class GemmPaths {
 public:
  /// With `target` below the device's own, the paths stand in for those of another GPU.
  GemmPaths(std::vector<Path>& all, Arch target, bool is_native)
      : all_{all}, target_{target}, is_native_{is_native} {}

  void add_all() const {
    for (const DType dtype :
         {DType::bf16, DType::f16, DType::e4m3, DType::e5m2, DType::tf32, DType::f32, DType::f64})
      add(usual(dtype));
    GemmProblem transposed = usual(DType::bf16);
    std::swap(transposed.transa, transposed.transb);
    add(transposed, "", "t n");
    add(usual(DType::bf16), "tile=128x128x64,schedule=stream_k");
    add({.m = 72, .n = 40, .k = 8192, .dtype = DType::e4m3, .output = DType::f32},
        "schedule=data_parallel", "long sums");
    if (has_wgmma(target_)) {
      for (const char* config :
           {"cluster=2x1", "turns=yes", "reduction=cluster", "reduction=kernel", "swapped=yes"})
        add(usual(DType::bf16), config);
    }
    if (!is_native_) return add(usual(DType::bf16), "loads=elements");
    if (!has_tensor_memory(target_)) return;
    for (const char* config : {"cluster=1x1", "cluster=2x1", "cluster=2x1,schedule=stream_k"}) {
      for (const DType dtype : {DType::bf16, DType::e4m3, DType::tf32}) add(usual(dtype), config);
    }
    add(transposed, "cluster=2x1", "t n");
  }

 private:
  static GemmProblem usual(DType dtype) { return {392, 264, 336, dtype}; }

  void add(const GemmProblem& problem, std::string config = {}, std::string_view note = {}) const {
    if (is_native_ && !gemm_detail::has_native_path(problem, target_)) return;
    if (is_native_) config = config.empty() ? "native=yes" : "native=yes," + config;
    std::string name = formatted("gemm {} {}", to_string(target_), to_string(problem.dtype));
    for (const std::string_view part : {note, std::string_view{config}}) {
      if (!part.empty()) name.append(" ").append(part);
    }
    const GemmOptions options{.config = parse_gemm_choices(config), .arch = target_};
    all_.push_back(
        {name, [=](const Device& device) { return check_gemm(device, problem, options); }});
  }

  std::vector<Path>& all_;
  Arch target_;
  bool is_native_;
};

}  // namespace

std::vector<Path> paths_for(Arch arch) {
  std::vector<Path> all;
  GemmPaths{all, arch, false}.add_all();
  GemmPaths{all, arch, true}.add_all();
  // The portable path, and the native ones of Ada and of sm_120, all of which Hopper can run.
  if (has_wgmma(arch)) {
    GemmPaths{all, Arch::sm_80, false}.add_all();
    for (const Arch other : {Arch::sm_89, Arch::sm_90}) GemmPaths{all, other, true}.add_all();
  }
  for (const auto& [weights, activations] : {std::pair{WeightType::int4, DType::bf16},
                                             {WeightType::int4, DType::e4m3},
                                             {WeightType::mxfp4, DType::f16},
                                             {WeightType::nvfp4, DType::bf16}}) {
    all.push_back({formatted("decode {} {}", to_string(weights), to_string(activations)),
                   [weights = weights, activations = activations](const Device& device) {
                     return check_decode(device, weights, activations);
                   }});
  }
  all.push_back({"burn", [](const Device& on) { return check_burn(on, BurnBackend::generated); }});
  if (gemm_detail::has_native_path({.dtype = DType::e4m3}, arch))
    all.push_back(
        {"burn native", [](const Device& on) { return check_burn(on, BurnBackend::native); }});
  return all;
}

}  // namespace ptxgen::tools
