#include <ptxgen/quantize.hpp>

#include <ptxgen/detail/memo.hpp>
#include <ptxgen/detail/quantize.hpp>
#include <ptxgen/support/math.hpp>

#include "token_rows.hpp"

namespace ptxgen {
namespace {

using detail::Footprint;
using detail::TokenRows;
using Job = detail::QuantizerJob;

Function load_quantizer(const Device& device, const GemmQuantization& how, Arch arch) {
  return detail::load_built_in(device,
                               formatted("{} {}", detail::quantizer_name(how), to_string(arch)),
                               [&] { return generate_gemm_quantizer(how, arch); });
}

}  // namespace

GemmQuantizer::GemmQuantizer(const Device& device, const GemmQuantization& how,
                             const GemmOptions& options)
    : how_{how},
      function_{load_quantizer(device, how, options.arch.value_or(device.info().arch))},
      pdl_{options.pdl && has_wgmma(function_.source().arch)} {}

void GemmQuantizer::launch(const GemmQuantizerArgs& args) const {
  const auto [m, k] = std::pair{args.m, args.k};
  require(k >= Job::kAtOnce && k <= kMaxGemmSize && k % Job::kAtOnce == 0,
          "k is {0}, but must be a multiple of {1} from {1} to {2}", k, Job::kAtOnce, kMaxGemmSize);
  const bool has_blocks = how_.scales == GemmScales::block;
  const std::int64_t run = has_blocks ? kScaleBlock : k;
  const std::int64_t runs = ceil_div(k, run);
  require(m >= 0 && m <= kMaxGemmSize / runs, "m is {}, but must be 0 to {}", m,
          kMaxGemmSize / runs);
  if (m == 0) return;

  const int bytes = size_of(how_.from);
  const bool gathers = args.indices.data() != nullptr;
  const std::int64_t x_rows = args.x_rows.value_or(m);
  require(gathers || !args.x_rows, "x_rows is given, but indices is not");
  require(x_rows >= 1 && x_rows <= kMaxGemmSize, "x_rows is {}, but must be 1 to {}", x_rows,
          kMaxGemmSize);
  const Footprint x =
      TokenRows{"x", args.x, x_rows, k, args.ldx, bytes, Job::kAtOnce * bytes}.checked();
  const Footprint q = TokenRows{"q", args.q, m, k, args.ldq, 1, Job::kAtOnce}.checked();
  const bool is_transposed = !has_blocks || args.scales.layout != Layout::row_major;
  const Footprint scales =
      TokenRows{
          "scales",       args.scales.memory, is_transposed ? runs : m, is_transposed ? m : runs,
          args.scales.ld, sizeof(float)}
          .checked();
  require(!overlap(x, q) && !overlap(x, scales) && !overlap(q, scales), "x, q and scales overlap");

  if (gathers) {
    const Footprint indices =
        TokenRows{"indices", args.indices, m, 1, {}, sizeof(std::int32_t)}.checked();
    require(!overlap(indices, q) && !overlap(indices, scales), "indices overlaps q or scales");
  }
  if (args.device_m.data() != nullptr)
    static_cast<void>(
        TokenRows{"device_m", args.device_m, 1, 1, {}, sizeof(std::int32_t)}.checked());

  const auto word = [](std::int64_t number) { return static_cast<std::uint32_t>(number); };
  const Job job{x.address,
                x.pitch,
                q.address,
                q.pitch,
                scales.address,
                is_transposed ? sizeof(float) : scales.pitch,
                is_transposed ? scales.pitch : sizeof(float),
                args.device_m.address(),
                word(m),
                word(k),
                word(run),
                word(runs),
                args.indices.address(),
                word(x_rows)};
  function_({ceil_div(m * runs * Job::threads_per_run(how_.scales), Job::kThreads), Job::kThreads,
             args.stream, pdl_},
            job);
}

}  // namespace ptxgen
