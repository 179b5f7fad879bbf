// A layer is: sort, (quantize,) gate_up, (quantize,) down, sum. What follows the sort gathers the
// tokens.

#include <ptxgen/experts.hpp>

#include <bit>
#include <cmath>
#include <utility>

#include <ptxgen/detail/grouped/routing.hpp>
#include <ptxgen/ptx/math.hpp>
#include <ptxgen/quantize.hpp>
#include <ptxgen/support/math.hpp>

#include "grouped_kernel.hpp"
#include "scratch.hpp"
#include "token_kernels.hpp"

namespace ptxgen {
namespace {

using detail::Footprint;
using detail::TokenRows;
using grouped_detail::Routing;

constexpr std::int64_t kMostSlots = 1 << 24;
constexpr std::int64_t kLongestRow = 1 << 20;

ExpertsProblem checked(const ExpertsProblem& problem, const ExpertsOptions& options,
                       const GemmEpilogue& activation) {
  require(problem.top_k >= 1 && problem.top_k <= Routing::kMostChoices,
          "top_k is {}, but must be 1 to {}", problem.top_k, Routing::kMostChoices);
  require(problem.tokens >= 0 && problem.tokens <= kMostSlots / problem.top_k,
          "tokens is {}, but must be 0 to {}", problem.tokens, kMostSlots / problem.top_k);
  require(problem.experts >= 1 && problem.experts <= kMostGroups,
          "experts is {}, but must be 1 to {}", problem.experts, kMostGroups);
  if (!is_half(problem.dtype) ||
      (!is_half(problem.router_dtype) && problem.router_dtype != DType::f32))
    fail(ErrorCode::unsupported,
         "dtype is {} and router_dtype is {}, but each must be bf16 or f16, or the second f32",
         to_string(problem.dtype), to_string(problem.router_dtype));
  const int step = Routing::kVectorBytes / size_of(problem.quantize_to.value_or(problem.dtype));
  for (const auto& [name, size] : {std::pair{"hidden", problem.hidden}, {"inner", problem.inner}}) {
    require(size >= step && size <= kLongestRow && size % step == 0,
            "{0} is {1}, but must be a multiple of {2} from {2} to {3}", name, size, step,
            kLongestRow);
  }
  require(activation.inputs().empty(),
          "the activation {} has inputs, but a layer has none to give it", activation.name());
  require(options.gate_up.arch == options.down.arch,
          "the options of gate_up and of down differ in their arch");
  return problem;
}

/// `n` outputs from `k` inputs.
GroupedProblem product_of(const ExpertsProblem& layer, std::int64_t n, std::int64_t k,
                          const std::optional<WeightFormat>& packed, bool is_first = false) {
  return {.m = layer.tokens * layer.top_k,
          .n = n,
          .k = k,
          .groups = layer.experts,
          .dtype = layer.quantize_to.value_or(layer.dtype),
          .packed = packed,
          .output = layer.dtype,
          .scales = layer.quantize_to ? layer.scales : GemmScales::tensor,
          .transw = layer.transw,
          .gathers = is_first && !layer.quantize_to};
}

GemmEpilogue bias_of(const ExpertsProblem& layer) {
  return layer.has_biases ? GemmEpilogue::bias() : GemmEpilogue{};
}

std::uint32_t word(std::int64_t number) { return static_cast<std::uint32_t>(number); }

}  // namespace

class Experts::Prepared {
 public:
  Prepared(const Device& device, const ExpertsProblem& layer, const ExpertsOptions& options,
           const GemmEpilogue& activation)
      : layer_{layer},
        gate_up_{device,
                 product_of(layer, layer.inner * (activation.is_gated() ? 2 : 1), layer.hidden,
                            layer.packed_gate_up, /*is_first=*/true),
                 options.gate_up, bias_of(layer).then(activation)},
        down_{device, product_of(layer, layer.hidden, layer.inner, layer.packed_down), options.down,
              bias_of(layer)},
        arch_{down_.plan().arch},
        pdl_{options.gate_up.pdl && options.down.pdl && has_wgmma(arch_)},
        sort_{detail::load_built_in(
            device, formatted("expert sort {} {}", layer.has_64_bit_ids, to_string(arch_)),
            [&] { return grouped_detail::generate_expert_sort(layer.has_64_bit_ids, arch_); })},
        sum_{detail::load_built_in(
            device,
            formatted("expert sum {} {} {} {}", to_string(layer.dtype),
                      to_string(layer.router_dtype), layer.has_64_bit_ids, to_string(arch_)),
            [&] {
              return grouped_detail::generate_expert_sum(layer.dtype, layer.router_dtype,
                                                         layer.has_64_bit_ids, arch_);
            })},
        bytes_{std::max({gate_up_.layout().bytes(), down_.layout().bytes(),
                         detail::WorkspaceLayout::kCounterRoom})} {
    const std::int64_t slots = layer.tokens * layer.top_k;
    offsets_ = reserve((layer.experts + 1) * sizeof(std::int32_t));
    positions_ = reserve(slots * sizeof(std::int32_t));
    indices_ = reserve(slots * sizeof(std::int32_t));
    rows_ = reserve(slots * layer.hidden * size_of(layer.dtype));
    inner_ = reserve(slots * layer.inner * size_of(layer.dtype));
    if (!layer.quantize_to) return;
    quantizer_.emplace(device, GemmQuantization{layer.dtype, *layer.quantize_to, layer.scales},
                       GemmOptions{.pdl = pdl_, .arch = arch_});
    const std::int64_t longest = std::max(layer.hidden, layer.inner);
    quantized_ = reserve(slots * longest);
    scales_ = reserve(slots * ceil_div(longest, kScaleBlock) * sizeof(float));
  }

  [[nodiscard]] std::size_t workspace_bytes() const { return bytes_; }

  void launch(const ExpertsArgs& args) const {
    const std::int64_t tokens = args.tokens.value_or(layer_.tokens);
    require(tokens >= 0 && tokens <= layer_.tokens,
            "tokens is {}, but must be 0 to the prepared {}", tokens, layer_.tokens);
    if (tokens == 0) return;
    const detail::Scratch scratch{args.workspace};
    require(scratch.checked_size() >= bytes_, "workspace has {} bytes, but the layer needs {}",
            scratch.checked_size(), bytes_);
    const Routing routing = routing_of(args, tokens, scratch);
    const auto gate_up = product(gate_up_, routing,
                                 {.x = args.x,
                                  .w = args.gate_up,
                                  .y = at(routing, inner_),
                                  .ldx = args.ldx,
                                  .inputs = {{{args.gate_up_bias}}},
                                  .stream = args.stream,
                                  .indices = at(routing, indices_),
                                  .x_rows = tokens});
    const auto down = product(down_, routing,
                              {.x = at(routing, inner_),
                               .w = args.down,
                               .y = at(routing, rows_),
                               .inputs = {{{args.down_bias}}},
                               .stream = args.stream});

    const Device& device = down_.device();
    const detail::WorkspaceLock lock{device,
                                     {WorkspaceRef::Kind::workspace, scratch.memory},
                                     {.operand_bytes = bytes_},
                                     args.stream};
    sort_({layer_.experts, Routing::kSortThreads, args.stream, pdl_}, routing);
    gate_up();
    down();
    sum_({{tokens, ceil_div(routing.vectors, Routing::kSumThreads)},
          Routing::kSumThreads,
          args.stream,
          pdl_},
         routing);
  }

 private:
  std::size_t reserve(std::size_t bytes) {
    const std::size_t start = round_up(bytes_, tile::kL2LineBytes);
    bytes_ = start + bytes;
    return start;
  }

  [[nodiscard]] Routing routing_of(const ExpertsArgs& args, std::int64_t tokens,
                                   const detail::Scratch& scratch) const {
    require(args.first_expert >= 0 && args.first_expert <= kMostSlots,
            "first_expert is {}, but must be 0 to {}", args.first_expert, kMostSlots);
    const int bytes = size_of(layer_.dtype);
    const Footprint x =
        TokenRows{"x", args.x, tokens, layer_.hidden, args.ldx, bytes, Routing::kVectorBytes}
            .checked();
    const Footprint y =
        TokenRows{"y", args.y, tokens, layer_.hidden, args.ldy, bytes, Routing::kVectorBytes}
            .checked();
    const Footprint ids =
        TokenRows{"ids", args.ids, tokens, layer_.top_k, {}, layer_.has_64_bit_ids ? 8 : 4}
            .checked();
    const Footprint shares = TokenRows{"router_weights",
                                       args.router_weights,
                                       tokens,
                                       layer_.top_k,
                                       {},
                                       size_of(layer_.router_dtype)}
                                 .checked();
    require(!overlap(y, ids) && !overlap(y, shares), "y overlaps ids or router_weights");
    const std::uint64_t start = scratch.memory.address();
    for (const Footprint& each : {x, y, ids, shares})
      require(!overlap({start, 1, bytes_, bytes_}, each),
              "workspace overlaps x, y, ids or router_weights");
    const std::size_t counter_bytes =
        std::max(gate_up_.layout().reduction.counter_bytes, down_.layout().reduction.counter_bytes);
    return {.ids = ids.address,
            .shares = shares.address,
            .offsets = start + offsets_,
            .positions = start + positions_,
            .indices = start + indices_,
            .rows = start + rows_,
            .inner_rows = start + inner_,
            .y = y.address,
            .y_pitch = y.pitch,
            .counters = start,
            .counter_words = scratch.kind == WorkspaceRef::Kind::bare
                                 ? word(counter_bytes / sizeof(std::uint32_t))
                                 : 0,
            .slots = word(tokens * layer_.top_k),
            .choices = word(layer_.top_k),
            .first_expert = word(args.first_expert),
            .experts = word(layer_.experts),
            .vectors = word(layer_.hidden * bytes / Routing::kVectorBytes),
            .inner_vectors = word(layer_.inner * bytes / Routing::kVectorBytes),
            .spare_rows = word(std::max(gate_up_.spare_rows(), down_.spare_rows()))};
  }

  [[nodiscard]] static DeviceSpan at(const Routing& routing, std::size_t offset) {
    return DeviceSpan{std::bit_cast<void*>(routing.counters + offset)};
  }

  /// Completes and checks a product's arguments, and returns what enqueues it.
  [[nodiscard]] std::function<void()> product(const detail::GroupedKernel& kernel,
                                              const Routing& routing, GroupedArgs own) const {
    require(layer_.has_biases == (own.inputs[0].memory.data() != nullptr),
            "has_biases is {}, but a bias is {}", layer_.has_biases,
            layer_.has_biases ? "missing" : "given");
    own.offsets = at(routing, offsets_);
    own.m = routing.slots;
    if (!quantizer_) return kernel.checked(own, routing.counters);
    own.x_scale = at(routing, scales_);
    own.x_scale.layout = Layout::column_major;
    const GemmQuantizerArgs rows{
        .m = routing.slots,
        .k = kernel.plan().problem.k,
        .x = std::exchange(own.x, at(routing, quantized_)),
        .q = own.x,
        .scales = own.x_scale,
        .ldx = std::exchange(own.ldx, {}),
        .stream = own.stream,
        .device_m = at(routing, offsets_ + layer_.experts * sizeof(std::int32_t)),
        .indices = std::exchange(own.indices, {}),
        .x_rows = std::exchange(own.x_rows, {})};
    return [this, rows, multiply = kernel.checked(own, routing.counters)] {
      quantizer_->launch(rows);
      multiply();
    };
  }

  ExpertsProblem layer_;
  detail::GroupedKernel gate_up_;
  detail::GroupedKernel down_;
  Arch arch_;
  bool pdl_;
  Function sort_;
  Function sum_;
  std::optional<GemmQuantizer> quantizer_;
  /// The products have the start of the workspace. The rest are offsets into it.
  std::size_t bytes_;
  std::size_t offsets_ = 0;
  std::size_t positions_ = 0;
  std::size_t indices_ = 0;
  std::size_t rows_ = 0;  ///< The results of down.
  std::size_t inner_ = 0;
  std::size_t quantized_ = 0;
  std::size_t scales_ = 0;
};

GemmEpilogue clamped_swiglu(float limit, float alpha) {
  require(limit > 0 && std::isfinite(alpha),
          "limit is {} and alpha is {}, but the first must be positive and the second finite",
          limit, alpha);
  return GemmEpilogue::gated(
      "clamped_swiglu", {}, [=](const EpilogueElement& element) -> ptx::Value {
        using Number = ptx::Val<ptx::f32>;
        // Unlike min and max, these keep a NaN.
        const auto below = [](const Number& x, float most) { return select(!(x > most), x, most); };
        const Number gate = below(element.value.as<ptx::f32>(), limit);
        const Number up = -below(-below(element.up.value().as<ptx::f32>(), limit), limit);
        const Number sigmoid = ptx::fast_reciprocal(ptx::fast_exp(gate * -alpha) + 1);
        const Number gated = gate * sigmoid;
        return mad(up, gated, gated);
      });
}

Experts::Experts(const Device& device, const ExpertsProblem& problem, const ExpertsOptions& options,
                 const GemmEpilogue& activation)
    : prepared_{std::make_shared<Prepared>(device, checked(problem, options, activation), options,
                                           activation)} {}

void Experts::launch(const ExpertsArgs& args) const { prepared_->launch(args); }

std::size_t Experts::workspace_bytes() const { return prepared_->workspace_bytes(); }

}  // namespace ptxgen
