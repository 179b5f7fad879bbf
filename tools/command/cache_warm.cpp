// `cache warm`: prepares products as a program would, and pins every kernel that they load.

#include <mutex>
#include <set>

#include <ptxgen/decode.hpp>
#include <ptxgen/detail/burn/plan.hpp>
#include <ptxgen/detail/limits.hpp>
#include <ptxgen/detail/m_ranges.hpp>
#include <ptxgen/detail/parallel.hpp>
#include <ptxgen/gemm.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "command/decode_flags.hpp"
#include "command/devices.hpp"
#include "command/kernel_collector.hpp"

namespace ptxgen::tools {
namespace {

constexpr std::int64_t kDefaultHighestM = 4096;
constexpr std::int64_t kMostDecodeTokens = 64;

/// The planner's choice also depends on the device's memory, so there is one for each kind.
std::vector<std::shared_ptr<KernelCollector>> collectors_for(DeviceInfo info) {
  std::vector<std::shared_ptr<KernelCollector>> collectors;
  for (const detail::MemoryClass& memory : detail::kMemoryClasses) {
    info.memory_bandwidth = memory.bandwidth;
    collectors.push_back(std::make_shared<KernelCollector>(info));
    if (!has_wgmma(info.arch)) break;
  }
  return collectors;
}

class Collection {
 public:
  Collection(const CacheWarmFlags& flags, const DeviceInfo& info)
      : flags_{flags}, collectors_{collectors_for(info)}, device_{collectors_.front()} {}

  /// For the row's own M, and for the ranges of M that the one-call form and `min_m` use.
  void add_gemm(GemmProblem problem) {
    const GemmEpilogue epilogue = parse_gemm_epilogue(flags_.epilogue);
    const std::int64_t highest =
        flags_.highest_m.value_or(problem.m != 0 ? problem.m : kDefaultHighestM);
    for (const GemmAlignment alignment : {GemmAlignment::packed, GemmAlignment::aligned}) {
      const auto prepare = [&](std::int64_t m, std::optional<std::int64_t> lowest) {
        GemmProblem sized = problem;
        sized.m = m;
        for (const auto& collector : collectors_)
          const Gemm gemm{
              Device{collector},
              sized,
              {.min_m = lowest, .alignment = alignment, .few_kernels = flags_.few_kernels},
              epilogue};
      };
      if (problem.m != 0) prepare(problem.m, {});
      prepare(highest, 0);
      prepare(detail::range_around(highest).highest, detail::range_around(highest).lowest);
    }
  }

  void add_decode(const SuiteRow& row) {
    if (row.problem.n % 8 != 0 || row.problem.k % 32 != 0 || row.problem.n == 0 ||
        row.problem.k == 0)
      return;
    DecodeFlags kind = for_row(flags_.decode, row);
    kind.m = 1;
    for (const std::string_view weights : split(flags_.decode.layer.weights, ",")) {
      kind.layer.weights = weights;
      for (const std::string_view activations : split(flags_.decode.activations, ",")) {
        kind.activations = activations;
        add_decode(decode_problem_of(kind));
      }
    }
  }

  void add_checkpoint() {
    const Checkpoint checkpoint = open_checkpoint(flags_.decode.layer.checkpoint);
    Progress progress{checkpoint.layers().size()};
    DecodeFlags kind = flags_.decode;
    kind.m = 1;
    for (const std::string& name : checkpoint.layers()) {
      progress.begin(printable(name));
      const QuantizedLayer layer = checkpoint.read(name);
      for (const std::string_view activations : split(flags_.decode.activations, ",")) {
        kind.activations = activations;
        add_decode(decode_problem_of(kind, pack_weights(layer, parse_dtype(activations))));
      }
    }
  }

  void add_burn() {
    for (const KernelSource& kernel : burn_detail::generate_all(device_.info()))
      static_cast<void>(device_.load(kernel));
  }

  [[nodiscard]] std::vector<KernelSource> kernels() const {
    std::set<std::string_view> texts;
    std::vector<KernelSource> distinct;
    for (const auto& collector : collectors_) {
      std::ranges::copy_if(
          collector->kernels, std::back_inserter(distinct),
          [&](const KernelSource& kernel) { return texts.insert(kernel.ptx).second; });
    }
    return distinct;
  }

 private:
  /// For every number of tokens up to 64, and then each power of two. The one-call form has
  /// kernels of its own, both with a Workspace and in Python, which has none.
  void add_decode(DecodeProblem problem) {
    if (!layers_.insert(to_string(problem)).second) return;
    const std::int64_t highest = flags_.highest_m.value_or(kMostDecodeTokens);
    for (std::int64_t m = 1; m < 2 * highest; m += m < kMostDecodeTokens ? 1 : m) {
      problem.m = std::min(m, highest);
      const Decode decode{device_, problem, {.batch_invariant = flags_.decode.batch_invariant}};
    }
    for (const std::int64_t m : detail::all_tokens_to_prepare(highest)) {
      problem.m = m;
      // That form rounds the weights only where it gains by that.
      problem.round_weights = false;
      add_one_call(problem);
      problem.round_weights = true;
      if (flags_.decode.round_weights) add_one_call(problem);
    }
    if (problem.activations == DType::e4m3) const Quantizer from_f16{device_, DType::f16};
  }

  /// Python packs with prefer_bf16_scales().
  static bool may_get_bf16_scales(const DecodeProblem& problem) {
    return problem.weights.type == WeightType::int4 && problem.weights.scale_type == DType::f16 &&
           is_half(problem.activations);
  }

  void add_one_call(const DecodeProblem& problem) {
    for (const bool is_bare : {false, true}) {
      DecodeOptions options{.batch_invariant = flags_.decode.batch_invariant,
                            .few_kernels = true,
                            .bare_workspace = is_bare};
      const Decode decode{device_, problem, options};
      if (is_bare && may_get_bf16_scales(problem)) {
        DecodeProblem from_python = problem;
        from_python.weights.scale_type = DType::bf16;
        const Decode with_bf16_scales{device_, from_python, options};
      }
      options.quantize_from = DType::bf16;
      if (problem.activations == DType::e4m3) const Decode from_bf16{device_, problem, options};
    }
  }

  const CacheWarmFlags& flags_;
  std::vector<std::shared_ptr<KernelCollector>> collectors_;
  Device device_;
  std::set<std::string> layers_;
};

DeviceInfo device_to_warm_for(const TargetFlags& target) {
  TargetFlags described = target;
  // Kernels are found by their PTX, which a GPU writes for the richest target that it has. So a
  // bundle for sm_120 must hold the kernels of sm_120a.
  described.arch = to_string(best_arch_for(sm_number(arch_or_gpus(target.arch))));
  described.sms = target.given_sms();
  if (target.arch.empty() && !target.sms) described.sms = Device::cuda().info().sm_count;
  return described.described_device();
}

std::vector<KernelSource> collect(const CacheWarmFlags& flags, const DeviceInfo& device) {
  constexpr std::array<std::string_view, 3> kKinds{"gemm", "decode", "burn"};
  std::set<std::string_view> kinds;
  for (const std::string& kind : flags.kinds)
    kinds.insert(kKinds.at(index_of_name("--kernels", kind, kKinds)));
  const auto wants = [&](std::string_view kind) { return kinds.empty() || kinds.contains(kind); };
  require(flags.highest_m.value_or(1) >= 1 && flags.highest_m.value_or(1) <= kMaxGemmSize,
          "-m is {}, but must be 1 to {}", flags.highest_m.value_or(1), kMaxGemmSize);

  const bool has_checkpoint = !flags.decode.layer.checkpoint.empty();
  Collection collection{flags, device};
  if (!flags.suite.empty()) {
    const Suite suite = open_suite(flags.suite, SuiteOf::either);
    Progress progress{suite.rows.size()};
    for (const SuiteRow& row : suite.rows) {
      progress.begin(to_string(row.problem));
      try {
        if (wants("gemm")) collection.add_gemm(row.problem);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::unsupported) throw;
        remark(formatted("skipped {}: {}", to_string(row.problem), error.what()));
      }
      if (wants("decode") && !has_checkpoint) collection.add_decode(row);
    }
  }
  if (wants("decode") && has_checkpoint) collection.add_checkpoint();
  if (wants("burn")) collection.add_burn();
  std::vector<KernelSource> kernels = collection.kernels();
  require(!kernels.empty(), "there is nothing to compile: give --suite or --checkpoint");
  return kernels;
}

}  // namespace

ExitStatus cache_warm_command(const CacheWarmFlags& flags) {
  const DeviceInfo device = device_to_warm_for(flags.target);
  const jit::Cache cache = cache_of(flags);
  const jit::Options chosen{jit_options_of(flags.route).route, cache};
  const std::vector<KernelSource> kernels = collect(flags, device);
  // A folder of the user's choice is one to ship, so it is not private.
  std::error_code shows_in_the_first_write;
  if (!flags.folder.empty())
    std::filesystem::create_directories(cache.folder(), shows_in_the_first_write);

  std::size_t compiled = 0;
  {
    Progress progress{kernels.size()};
    std::mutex mutex;
    detail::for_each_on_all_cores(kernels.size(), [&](std::size_t i) {
      const bool was_there = jit::pin(kernels[i], device.arch, chosen).provenance.was_cached;
      const std::lock_guard lock{mutex};
      compiled += was_there ? 0 : 1;
      progress.begin(kernels[i].name);
    });
  }
  print_report({{"folder", cache.folder()},
                {"arch", to_string(device.arch)},
                {"sms", device.sm_count},
                {"kernels", kernels.size()},
                {"compiled", compiled}},
               flags.json);
  return ExitStatus::done;
}

}  // namespace ptxgen::tools
