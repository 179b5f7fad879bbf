#include <ptxgen/detail/grouped_data.hpp>

#include <algorithm>
#include <numeric>
#include <random>

#include <ptxgen/detail/grouped/blueprint.hpp>
#include <ptxgen/detail/upload.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

#include "bound.hpp"
#include "reference.hpp"

namespace ptxgen::detail {
namespace {

HostMatrix random_matrix(DType dtype, StoredShape shape, std::uint64_t seed) {
  HostMatrix matrix{dtype, shape, shape.length};
  matrix.fill_normal(seed);
  return matrix;
}

/// Fills `to` with copies of `pattern`.
void repeat(const Device& device, DeviceSpan to, std::span<const std::byte> pattern) {
  const std::size_t bytes = to.size().value();
  device.upload(to, pattern.data(), pattern.size());
  for (std::size_t done = pattern.size(); done < bytes; done *= 2)
    device.copy(to.subspan(done), to, std::min(done, bytes - done));
  device.synchronize();
}

bool has_scales(const GemmProblem& problem) {
  return size_of(problem.dtype) == 1 && dtype_of(problem, GemmOperand::d) != DType::s32;
}

std::int64_t blocks_along_k(const GemmProblem& problem) {
  return problem.scales == GemmScales::block ? ceil_div(problem.k, kScaleBlock) : 1;
}

/// The product as the tokens see it.
GemmProblem gemm_of(const GroupedProblem& problem) {
  GemmProblem gemm = grouped_detail::as_gemm(problem);
  if (problem.packed) gemm.scales = GemmScales::row;
  return gemm;
}

}  // namespace

std::vector<std::int32_t> random_routing(std::int64_t tokens, std::int64_t top_k,
                                         std::int64_t experts, std::uint64_t seed) {
  require(top_k >= 1 && top_k <= experts, "top_k is {}, but must be 1 to the {} experts", top_k,
          experts);
  std::minstd_rand random{seed};
  std::vector<std::int32_t> ids;
  while (std::ssize(ids) < tokens * top_k) {
    const double u = static_cast<double>(random()) / std::minstd_rand::modulus;
    const auto id = static_cast<std::int32_t>(static_cast<double>(experts) * std::pow(u, 1.25));
    if (std::find(ids.end() - std::ssize(ids) % top_k, ids.end(), id) == ids.end())
      ids.push_back(id);
  }
  return ids;
}

std::vector<std::int32_t> offsets_of(std::span<const std::int32_t> ids, std::int64_t experts) {
  std::vector<std::int32_t> ends(experts);
  for (const std::int32_t id : ids) ++ends.at(id);
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  return ends;
}

std::vector<std::int32_t> indices_of(std::span<const std::int32_t> ids, std::int64_t top_k) {
  std::vector<std::int32_t> slots(ids.size());
  std::iota(slots.begin(), slots.end(), 0);
  std::ranges::stable_sort(slots, {}, [&](std::int32_t slot) { return ids[slot]; });
  for (std::int32_t& slot : slots) slot /= static_cast<std::int32_t>(top_k);
  return slots;
}

GroupedTestWeights::GroupedTestWeights(const Device& device, const GroupedProblem& wanted,
                                       std::int64_t different, std::uint64_t seed, bool is_gated)
    : problem_{wanted},
      different_{std::min(different, wanted.groups)},
      alternating_{is_gated ? 2 : 1} {
  grouped_detail::check_problem(wanted, device.info().arch);
  const GemmProblem gemm = gemm_of(wanted);
  const double bytes = static_cast<double>(wanted.n * wanted.k) *
                       static_cast<double>(wanted.groups) *
                       (wanted.packed ? 0.5 : size_of(wanted.dtype));
  if (bytes > static_cast<double>(device.info().memory_bytes))
    fail(ErrorCode::out_of_memory, "the weights take {:.0f} bytes, but {} has {}", bytes,
         device.info().name, device.info().memory_bytes);
  if (wanted.packed) {
    make_packed(device, seed);
    return;
  }
  const auto [lines, length] = stored_shape(gemm, GemmOperand::b);
  matrices_ = random_matrix(wanted.dtype, {different_ * lines, length}, seed);
  memory_ = device.allocate(static_cast<std::size_t>(bytes));
  repeat(device, memory_, matrices_.bytes());
  if (!has_scales(gemm)) return;
  const std::int64_t count =
      wanted.scales == GemmScales::tensor ? 1
      : wanted.scales == GemmScales::row
          ? wanted.n
          : alternating_ * ceil_div(wanted.n, alternating_ * kScaleBlock) * blocks_along_k(gemm);
  scales_ = random_matrix(DType::f32, {wanted.groups, count}, ~seed);
  device_scales_ = upload(device, scales_.bytes());
}

void GroupedTestWeights::make_packed(const Device& device, std::uint64_t seed) {
  const WeightFormat format = problem_.packed.value();
  layer_ = random_layer({format.type, different_ * problem_.n, problem_.k, format.group,
                         format.has_zero_points, false, true},
                        seed);
  const PackedWeights few = pack_weights(layer_, problem_.dtype);
  problem_.packed = few.format;
  const std::span terms = std::as_bytes(std::span{few.row_terms});
  const std::size_t block_bytes = few.blocks.size() / different_ * problem_.groups;
  memory_ = device.allocate(block_bytes + terms.size() / different_ * problem_.groups);
  repeat(device, memory_.span().subspan(0, block_bytes), few.blocks);
  repeat(device, memory_.span().subspan(block_bytes), terms);
  DecodeProblem all = grouped_detail::as_decode(problem_);
  all.n *= problem_.groups;
  packed_.emplace(device, all, memory_);
}

GroupedWeights GroupedTestWeights::on_device() const {
  return packed_ ? GroupedWeights{*packed_} : GroupedWeights{memory_, device_scales_};
}

double GroupedTestWeights::weight(std::int64_t group, std::int64_t row, std::int64_t input) const {
  const std::int64_t own = group % different_;
  if (packed_) return layer_.weight(own * problem_.n + row, input);
  const double value = problem_.transw == Transpose::n
                           ? matrices_.get(own * problem_.k + input, row)
                           : matrices_.get(own * problem_.n + row, input);
  if (scales_.bytes().empty()) return value;
  const std::int64_t line = row / alternating_ / kScaleBlock * alternating_ + row % alternating_;
  const std::int64_t block = line * ceil_div(problem_.k, kScaleBlock) + input / kScaleBlock;
  return value * scales_.get(group, problem_.scales == GemmScales::tensor ? 0
                                    : problem_.scales == GemmScales::row  ? row
                                                                          : block);
}

double GroupedTestWeights::bias(std::int64_t group, std::int64_t row) const {
  return packed_ ? layer_.bias[group % different_ * problem_.n + row] : 0;
}

GroupedTestTokens::GroupedTestTokens(const Device& device, const GroupedProblem& problem,
                                     std::uint64_t seed)
    : device_{device},
      problem_{problem},
      gemm_{gemm_of(problem)},
      x_{random_matrix(problem.dtype, {problem.m, problem.k}, seed)},
      device_x_{upload(device, x_.bytes())},
      device_offsets_{device.allocate(problem.groups * sizeof(std::int32_t))},
      y_{device.allocate(problem.m * problem.n * size_of(dtype_of(gemm_, GemmOperand::d)))} {
  if (problem.gathers) device_indices_ = device.allocate(problem.m * sizeof(std::int32_t));
  if (!has_scales(gemm_)) return;
  scales_ = random_matrix(
      DType::f32, {blocks_along_k(gemm_), gemm_.scales == GemmScales::tensor ? 1 : problem.m},
      ~seed);
  device_scales_ = upload(device, scales_.bytes());
}

void GroupedTestTokens::route(std::span<const std::int32_t> offsets,
                              std::span<const std::int32_t> indices) {
  if (problem_.gathers) {
    indices_.assign(indices.begin(), indices.end());
    device_.upload(device_indices_, indices.data(), indices.size_bytes());
  }
  offsets_.assign(offsets.begin(), offsets.end());
  device_.fill(y_, 0xff, y_.size());
  device_.upload(device_offsets_, offsets.data(), offsets.size_bytes());
}

GroupedArgs GroupedTestTokens::args(const GroupedTestWeights& weights) const {
  GroupedArgs all{.x = device_x_,
                  .w = weights.on_device(),
                  .y = y_,
                  .offsets = device_offsets_,
                  .x_scale = device_scales_,
                  .indices = device_indices_};
  all.x_scale.layout = Layout::column_major;
  return all;
}

HostMatrix GroupedTestTokens::download_y(Stream stream) const {
  HostMatrix y{dtype_of(gemm_, GemmOperand::d), {problem_.m, problem_.n}, problem_.n};
  device_.download(y.bytes().data(), y_, y_.size(), stream);
  return y;
}

double GroupedTestTokens::value(std::int64_t row, std::int64_t input) const {
  const std::int64_t index = problem_.gathers ? indices_.at(row) : row;
  const double stored = index >= 0 && index < problem_.m ? x_.get(index, input) : 0;
  if (scales_.bytes().empty()) return stored;
  return stored * scales_.get(gemm_.scales == GemmScales::block ? input / kScaleBlock : 0,
                              gemm_.scales == GemmScales::tensor ? 0 : row);
}

oracle::Verdict GroupedTestTokens::judge(const GroupedTestWeights& weights, Stream stream,
                                         double most_products) const {
  const auto [m, n, k] = std::tuple{problem_.m, problem_.n, problem_.k};
  const HostMatrix y = download_y(stream);
  // As for decode, which rounds once more for each group of packed weights.
  const oracle::Bound bound{y.dtype(), sum_dtype(gemm_), problem_.packed ? k + k / 2 : k,
                            is_fp8(problem_.dtype) ? oracle::kFp8Drift : 0};
  const auto side = static_cast<std::int64_t>(
      std::sqrt(most_products / static_cast<double>(k * problem_.groups)));
  const auto dot = [](const std::vector<double>& a, const std::vector<double>& b) {
    return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
  };
  oracle::Verdict verdict{oracle::Reference::cpu};
  std::int64_t begin = 0;
  for (std::int64_t group = 0; group < problem_.groups; ++group) {
    const std::int64_t end = std::clamp<std::int64_t>(offsets_.at(group), begin, m);
    const std::vector<std::int64_t> rows = oracle::spread(end - begin, side);
    std::vector<std::vector<double>> xs(rows.size(), std::vector<double>(k));
    std::vector<double> norms;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::int64_t j = 0; j < k; ++j) xs[i][j] = value(begin + rows[i], j);
      norms.push_back(std::sqrt(dot(xs[i], xs[i])));
    }
    std::vector<double> w(k);
    for (const std::int64_t column : oracle::spread(rows.empty() ? 0 : n, side)) {
      for (std::int64_t j = 0; j < k; ++j) w[j] = weights.weight(group, column, j);
      const double norm = std::sqrt(dot(w, w));
      for (std::size_t i = 0; i < rows.size(); ++i) {
        oracle::Element element =
            bound.judge(y.get(begin + rows[i], column),
                        bound.sum(1, dot(xs[i], w), norms[i] * norm, weights.bias(group, column)));
        element.row = begin + rows[i];
        element.column = column;
        oracle::count(element, verdict);
      }
    }
    begin = end;
  }
  verdict.padding_intact =
      std::ranges::all_of(y.bytes().subspan(begin * n * size_of(y.dtype())),
                          [](std::byte each) { return each == std::byte{0xff}; });
  return verdict;
}

}  // namespace ptxgen::detail
