#include <ptxgen/grouped.hpp>

#include "decode_kernel.hpp"
#include "grouped_kernel.hpp"
#include "no_room.hpp"
#include "scratch.hpp"
#include "token_kernels.hpp"
#include "tuned.hpp"

namespace ptxgen {
namespace detail {
namespace {

using namespace grouped_detail;
using Inputs = decltype(GemmOperands::inputs);

/// Makes the first group's matrix the first of all groups'.
void extend(std::optional<MatrixOperand>& matrix, std::int64_t groups,
            std::optional<std::int64_t> given) {
  constexpr std::int64_t kLongestStride = std::int64_t{1} << 36;
  if (!matrix) return;
  const std::int64_t stride = given.value_or(matrix->shape.lines * matrix->ld);
  require(stride >= 0 && stride <= kLongestStride, "the stride of {} is {}, but must be 0 to {}",
          matrix->name, stride, kLongestStride);
  if (stride == 0 || groups == 1) return;
  matrix->stride = stride;
  matrix->batch = groups;
  const std::uint64_t needed = matrix->footprint().bytes();
  require(matrix->memory.size().value_or(needed) >= needed,
          "{} has {} bytes, but {} groups need {}", matrix->name, matrix->memory.size().value_or(0),
          groups, needed);
}

void extend(Inputs& inputs, const GemmEpilogue& epilogue, std::int64_t groups,
            const GroupedArgs& args) {
  using Shape = EpilogueInput::Shape;
  for (std::size_t i = 0; i < epilogue.inputs().size(); ++i) {
    const Shape shape = epilogue.inputs()[i].shape;
    if (shape == Shape::scalar || shape == Shape::per_column)
      extend(inputs[i], groups, args.inputs[i].stride);
  }
}

}  // namespace

struct GroupedKernel::Launch {
  const GroupedArgs& args;
  GemmOperands operands;
  LaunchOptions options;
  tile::GroupsParameter work;
  std::uint64_t counters;
  std::uint64_t partials;
};

GroupedKernel::GroupedKernel(const Device& device, const GroupedProblem& problem,
                             const GroupedOptions& options, const GemmEpilogue& epilogue)
    : device_{device},
      epilogue_{epilogue},
      plan_{tuned_or_planned(device, problem, options)},
      blueprint_{problem, plan_.config, plan_.arch},
      function_{load_built_in(
          device, kernel_key(plan_, epilogue),
          [&] { return generate_grouped(problem, plan_.config, plan_.arch, epilogue); })},
      work_{blueprint_.work(problem, plan_.sm_count)},
      pdl_{options.pdl && has_wgmma(plan_.arch)} {
  if (function_.resident_clusters(plan_.block_size) == 0)
    throw NoRoomForCluster{device, to_string(plan_.config)};
  if (!blueprint_.gemm) return;
  GemmProblem one_row = as_gemm(problem);
  one_row.m = 1;
  division_.emplace(one_row, std::get<GemmConfig>(plan_.config), *blueprint_.gemm,
                    Limits{device.info(), plan_.arch, plan_.sm_count});
  if (blueprint_.groups.value().width_step != 0)
    division_->boxes[1].rows = blueprint_.groups->box_tokens;
  // With small tiles of tokens, one block alone streams each row of the weights.
  division_->reading.fetches_line_pairs = {};
  division_->reading.fetches_line_pairs[blueprint_.has_tokens_in_rows ? 1 : 0] =
      blueprint_.tokens <= tile::kSlabRows;
}

/// As those of a GEMM. It has no B if the weights are packed.
GemmOperands GroupedKernel::resolve(const GroupedArgs& args, std::int64_t m) const {
  const GroupedProblem& problem = plan_.problem;
  require((args.w.packed != nullptr) == problem.packed.has_value(),
          "the weights are {}packed, but the problem's are {}packed", problem.packed ? "not " : "",
          problem.packed ? "" : "not ");
  GemmProblem one = as_gemm(problem);
  one.m = m;
  GemmArgs given{.a = args.x,
                 .b = args.w.memory,
                 .d = args.y,
                 .lda = args.ldx,
                 .ldb = args.w.ld,
                 .ldd = args.ldy,
                 .a_scale = args.x_scale,
                 .b_scale = args.w.scale,
                 .inputs = args.inputs};
  if (problem.packed) {
    require(args.x_scale.value == 1 &&
                (!is_fp8(problem.dtype) || args.x_scale.memory.data() != nullptr),
            "with packed weights, x_scale must be memory with a number for each row of e4m3");
    require(args.w.memory.data() == nullptr && args.w.scale.memory.data() == nullptr &&
                args.w.scale.value == 1,
            "the weights are packed, so they take neither matrices nor scales");
    one.output = as_decode(problem).output;
    if (is_fp8(problem.dtype)) one.scales = GemmScales::row;
  }
  GemmOperands all =
      resolve_operands(one, given, epilogue_, /*has_b=*/!problem.packed, args.x_rows);
  extend(all.b, problem.groups, args.w.stride);
  extend(all.b_scale, problem.groups, args.w.scale.stride);
  extend(all.inputs, epilogue_, problem.groups, args);
  check_element_alignment(all);
  require(!problem.gathers || tensor_of(all.a).pitch >> 32 == 0,
          "ldx is {}, but rows that are gathered must be less than 4 GiB apart", all.a.value().ld);
  for (const auto* matrix : {&all.a, &all.b}) {
    if (*matrix && !(*matrix)->is_aligned())
      fail(ErrorCode::unsupported,
           "{} is at {:#x} with a leading dimension of {}, but its rows must start at multiples of "
           "16 bytes",
           matrix == &all.a ? "x" : "w", (*matrix)->memory.address(), (*matrix)->ld);
  }
  GemmOperands read = all;
  read.d.reset();
  check_apart("y", all.d.value().footprint(), read);
  return all;
}

std::function<void()> GroupedKernel::checked(const GroupedArgs& args,
                                             std::uint64_t workspace) const {
  const GroupedProblem& problem = plan_.problem;
  const std::int64_t m = args.m.value_or(problem.m);
  require(m >= 0 && m <= problem.m, "m is {}, but must be 0 to the prepared {}", m, problem.m);
  if (m == 0) return [] {};
  require(problem.gathers || (args.indices.data() == nullptr && !args.x_rows),
          "indices or x_rows is given, but the problem does not gather");
  constexpr std::int64_t kMostRows = std::numeric_limits<std::int32_t>::max();
  const std::int64_t x_rows = args.x_rows.value_or(m);
  require(x_rows >= 1 && x_rows <= kMostRows, "x_rows is {}, but must be 1 to {}", x_rows,
          kMostRows);
  Launch launch{args,  resolve(args, m), {plan_.grid_size, plan_.block_size, args.stream, pdl_},
                work_, workspace,        workspace + layout().partials_offset()};
  const Footprint used{workspace, 1, layout().bytes(), layout().bytes()};
  if (used.row_bytes != 0) check_apart("workspace", used, launch.operands);
  const auto list = [&](std::string_view name, DeviceSpan memory, std::int64_t count,
                        std::string_view things) {
    const std::size_t bytes = count * sizeof(std::int32_t);
    require(memory.data() != nullptr && memory.address() % sizeof(std::int32_t) == 0 &&
                memory.size().value_or(bytes) >= bytes,
            "{} must be an aligned int32 for each of the {} {}", name, count, things);
    const Footprint own{memory.address(), 1, bytes, bytes};
    require(!overlap(own, launch.operands.d.value().footprint()), "y overlaps {}", name);
    require(used.row_bytes == 0 || !overlap(used, own), "workspace overlaps {}", name);
    return own.address;
  };
  launch.work.offsets = list("offsets", args.offsets, problem.groups, "groups");
  if (problem.gathers) launch.work.indices = list("indices", args.indices, m, "rows");
  launch.work.x_rows = static_cast<std::uint32_t>(x_rows);
  launch.work.counter = workspace + layout().reduction.counter_bytes - sizeof(std::uint32_t);
  launch.work.tokens = static_cast<std::uint32_t>(m);
  return problem.packed ? with_packed_weights(launch) : with_matrices(launch);
}

std::function<void()> GroupedKernel::with_matrices(const Launch& launch) const {
  const gemm_detail::GemmBlueprint& blueprint = blueprint_.gemm.value();
  const OperandCopies none{launch.operands, blueprint};
  gemm_detail::Operands parameter =
      parameter_of(launch.operands, none, blueprint, division_.value());
  parameter.counters = launch.counters;
  parameter.partials.address = launch.partials;
  const GemmMaps maps{device_, launch.operands, none, blueprint, division_.value()};
  return [=, this, options = launch.options, work = launch.work] {
    std::array<Function::Argument, 2 + GemmMaps::kMost> arguments{
        std::as_bytes(std::span{&parameter, 1}), std::as_bytes(std::span{&work, 1})};
    for (std::size_t i = 0; i < maps.count; ++i) arguments[2 + i] = maps.maps[i].bytes;
    function_.launch(options, std::span{arguments}.first(2 + maps.count));
  };
}

std::function<void()> GroupedKernel::with_packed_weights(const Launch& launch) const {
  const decode_detail::DecodeBlueprint& blueprint = blueprint_.decode.value();
  const DeviceWeights& weights = *launch.args.w.packed;
  DecodeProblem all = as_decode(plan_.problem);
  all.n *= plan_.problem.groups;
  DecodeKernel::check_weights(device_, all, weights);

  const GemmOperands& operands = launch.operands;
  const gemm_detail::Tensor x = tensor_of(operands.a);
  const gemm_detail::Tensor y = tensor_of(operands.d);
  decode_detail::Operands parameter{
      .weights = weights.blocks().address(),
      .slab_bytes = static_cast<std::uint64_t>(blueprint.block.slab_bytes(all.k)),
      .row_terms = DecodeKernel::row_terms_of(weights).address(),
      .x = x.address,
      .x_pitch = x.pitch,
      .token_scales = tensor_of(operands.a_scale).address,
      .y = y.address,
      .y_pitch = y.pitch,
      .counters = launch.counters,
      .partials = launch.partials,
      .m = launch.work.tokens,
      .n = static_cast<std::uint32_t>(plan_.problem.n),
      .k = static_cast<std::uint32_t>(all.k)};
  for (std::size_t i = 0; i < epilogue_.inputs().size(); ++i) {
    const gemm_detail::Tensor input = tensor_of(operands.inputs[i]);
    const bool is_matrix = epilogue_.inputs()[i].shape == EpilogueInput::Shape::matrix;
    parameter.inputs[i] = {input.address, is_matrix ? input.pitch : input.batch_bytes};
  }
  const TensorMap x_map =
      plan_.problem.gathers ? TensorMap{} : DecodeKernel::map_of_x(device_, blueprint, parameter);
  return [=, this, options = launch.options, work = launch.work] {
    function_(options, x_map, parameter, work);
  };
}

}  // namespace detail

Grouped::Grouped(const Device& device, const GroupedProblem& problem, const GroupedOptions& options,
                 const GemmEpilogue& epilogue)
    : kernel_{std::make_shared<detail::GroupedKernel>(device, problem, options, epilogue)} {}

void Grouped::launch(const GroupedArgs& args) const {
  const detail::Scratch scratch{args.workspace};
  require(scratch.checked_size() >= workspace_bytes(),
          "workspace has {} bytes, but the plan needs {}", scratch.checked_size(),
          workspace_bytes());
  const std::function<void()> enqueue = kernel_->checked(args, scratch.memory.address());
  const detail::WorkspaceLock lock{kernel_->device(), scratch, kernel_->layout(), args.stream};
  enqueue();
}

const GroupedPlan& Grouped::plan() const { return kernel_->plan(); }

}  // namespace ptxgen
