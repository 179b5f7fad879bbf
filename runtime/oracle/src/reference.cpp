#include "reference.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

namespace ptxgen::oracle {
namespace {

constexpr double kCpuMultiplications = 1U << 31;

double dot(const double* a, const double* b, std::int64_t depth) {
  // Several sums at once, so that no addition waits for the one before it.
  constexpr int kLanes = 8;
  std::array<double, kLanes> sums{};
  std::int64_t i = 0;
  for (; i + kLanes <= depth; i += kLanes) {
    for (int j = 0; j < kLanes; ++j) sums[j] += a[i + j] * b[i + j];
  }
  for (; i < depth; ++i) sums[0] += a[i] * b[i];
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

}  // namespace

std::vector<std::int64_t> spread(std::int64_t count, std::int64_t most) {
  std::vector<std::int64_t> chosen(std::min(count, std::max<std::int64_t>(most, 2)));
  const std::int64_t gaps = std::max<std::int64_t>(std::ssize(chosen) - 1, 1);
  for (std::int64_t i = 0; i < std::ssize(chosen); ++i) chosen[i] = i * (count - 1) / gaps;
  return chosen;
}

Factor::Factor(detail::HostMatrix matrix, const GemmProblem& problem, GemmOperand operand)
    : matrix_{std::move(matrix)} {
  GemmProblem probe = problem;
  probe.m = probe.n = 1;
  probe.k = 2;
  lines_run_along_k_ = stored_shape(probe, operand).length == probe.k;
}

void Factor::apply_scales(detail::HostMatrix scales, Layout layout, int lines) {
  scale_at_ = [scales = std::move(scales), layout, lines](std::int64_t vector, std::int64_t k) {
    return layout == Layout::row_major ? scales.get(vector / lines, k / kScaleBlock)
                                       : scales.get(k / kScaleBlock, vector / lines);
  };
}

void Factor::get_line(std::int64_t line, std::span<double> values) const {
  matrix_.get_line(line, values);
  for (std::int64_t i = 0; scale_at_ && i < std::ssize(values); ++i)
    values[i] *= lines_run_along_k_ ? scale_at_(line, i) : scale_at_(i, line);
}

std::int64_t Factor::count() const {
  return lines_run_along_k_ ? matrix_.shape().lines : matrix_.shape().length;
}

std::int64_t Factor::depth() const {
  return lines_run_along_k_ ? matrix_.shape().length : matrix_.shape().lines;
}

std::vector<double> Factor::norms() const {
  std::vector<double> sums(count());
  std::vector<double> values(matrix_.shape().length);
  for (std::int64_t line = 0; line < matrix_.shape().lines; ++line) {
    get_line(line, values);
    if (lines_run_along_k_) {
      sums[line] = std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0);
    } else {
      for (std::size_t i = 0; i < values.size(); ++i) sums[i] += values[i] * values[i];
    }
  }
  for (double& sum : sums) sum = std::sqrt(sum);
  return sums;
}

bool Factor::holds_for_all(bool (*test)(double)) const {
  std::vector<double> values(matrix_.shape().length);
  for (std::int64_t line = 0; line < matrix_.shape().lines; ++line) {
    get_line(line, values);
    if (!std::ranges::all_of(values, test)) return false;
  }
  return true;
}

bool Factor::is_all_tf32() const {
  return holds_for_all([](double value) { return std::bit_cast<std::uint64_t>(value) << 22 == 0; });
}

bool Factor::is_all_whole() const {
  return !scale_at_ && holds_for_all([](double value) { return value == std::trunc(value); });
}

std::vector<double> Factor::gather(const std::vector<std::int64_t>& chosen) const {
  std::vector<double> vectors(chosen.size() * depth());
  std::vector<double> values(matrix_.shape().length);
  if (lines_run_along_k_) {
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      get_line(chosen[i], values);
      std::copy(values.begin(), values.end(), &vectors[i * depth()]);
    }
    return vectors;
  }
  for (std::int64_t k = 0; k < depth(); ++k) {
    get_line(k, values);
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      vectors[i * depth() + k] = values[chosen[i]];
    }
  }
  return vectors;
}

Products zero_products(StoredShape output) {
  return {spread(output.lines, output.lines), spread(output.length, output.length),
          std::vector<double>(output.lines * output.length)};
}

Products cpu_products(const Factor& of_lines, const Factor& of_indices) {
  const std::int64_t depth = of_lines.depth();
  const auto elements = static_cast<std::int64_t>(kCpuMultiplications / static_cast<double>(depth));
  const auto side = static_cast<std::int64_t>(std::sqrt(elements));
  Products products;
  products.lines = spread(of_lines.count(), std::max(side, elements / of_indices.count()));
  products.indices = spread(of_indices.count(), elements / std::ssize(products.lines));

  const std::vector<double> left = of_lines.gather(products.lines);
  const std::vector<double> right = of_indices.gather(products.indices);
  products.values.reserve(products.lines.size() * products.indices.size());
  for (std::size_t i = 0; i < left.size(); i += depth) {
    for (std::size_t j = 0; j < right.size(); j += depth) {
      products.values.push_back(dot(&left[i], &right[j], depth));
    }
  }
  return products;
}

std::optional<Products> cublaslt_products(const detail::CublasLt& library, const Device& device,
                                          const GemmProblem& problem,
                                          const detail::MatrixOperand& a,
                                          const detail::MatrixOperand& b, Stream stream) {
  GemmProblem exact = problem;
  exact.output = sum_dtype(problem);
  exact.scales = GemmScales::tensor;
  exact.fast_accumulation = false;
  exact.batch = 1;
  const auto product = library.plan(exact, a, b, 1);
  if (product.algorithms() == 0) return std::nullopt;

  const StoredShape shape = stored_shape(problem, GemmOperand::d);
  detail::HostMatrix host{sum_dtype(problem), shape, shape.length};
  const Buffer result = device.allocate(host.bytes().size());
  if (!product.run(0, a.memory, b.memory, result, stream)) return std::nullopt;
  device.download(host.bytes().data(), result, result.size(), stream);
  Products products = zero_products(shape);
  for (std::int64_t line = 0; line < shape.lines; ++line)
    host.get_line(line, std::span{products.values}.subspan(line * shape.length));
  return products;
}

}  // namespace ptxgen::oracle
