#include <ptxgen/detail/decode_data.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/decode/defaults.hpp>
#include <ptxgen/detail/upload.hpp>

#include "bound.hpp"
#include "host_epilogue.hpp"
#include "reference.hpp"

namespace ptxgen::detail {
namespace {

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// How many of the layer's outputs make one of Y's.
int rows_per_output(const DecodeExtras& extras) { return extras.epilogue.is_gated() ? 2 : 1; }

/// The epilogue on the host.
class Finish {
 public:
  Finish(const DecodeExtras& extras, DType output)
      : inputs_{extras.inputs}, early_inputs_{extras.epilogue.before_gate().inputs().size()} {
    constexpr std::string_view kGate = "swiglu";
    const GemmProblem problem{.output = output};
    before_gate_ = oracle::host_version_of(extras.epilogue.before_gate(), problem);
    if (!extras.epilogue.is_gated()) return;
    const std::string& name = extras.epilogue.name();
    silu_ = oracle::host_version_of(GemmEpilogue::silu(), problem);
    after_gate_ = oracle::host_version_of(
        parse_gemm_epilogue(name.substr(name.find(kGate) + kGate.size())), problem);
  }

  /// Of one sum, or of a gate's and an up's.
  oracle::Estimate operator()(std::span<const oracle::Estimate> sums, std::int64_t token,
                              std::int64_t output) const {
    const auto apply = [&](const oracle::HostEpilogue& steps, const oracle::Estimate& estimate,
                           std::span<const HostMatrix> inputs, std::int64_t column) {
      std::vector<double> values;
      for (const HostMatrix& input : inputs)
        values.push_back(input.get(token % input.shape().lines, column));
      return steps({.estimate = estimate, .inputs = values});
    };
    const auto early = inputs_.first(early_inputs_);
    if (!silu_) return apply(before_gate_, sums[0], early, output);
    const auto gate = silu_({apply(before_gate_, sums[0], early, 2 * output)});
    const auto up = apply(before_gate_, sums[1], early, 2 * output + 1);
    const double product = gate.value * up.value;
    const double error = gate.error * (std::abs(up.value) + up.error) +
                         std::abs(gate.value) * up.error + rounding_error(DType::f32, product);
    return apply(after_gate_, {product, error}, inputs_.subspan(early_inputs_), output);
  }

 private:
  std::span<const HostMatrix> inputs_;
  std::size_t early_inputs_;
  oracle::HostEpilogue before_gate_, silu_, after_gate_;
};

}  // namespace

QuantizedLayer random_layer(const LayerRecipe& recipe, std::uint64_t seed) {
  const bool is_int4 = recipe.type == WeightType::int4;
  const bool is_nvfp4 = recipe.type == WeightType::nvfp4;
  QuantizedLayer layer = QuantizedLayer::make(
      recipe.type, recipe.n, recipe.k,
      is_int4 ? recipe.group : decode_detail::default_format(recipe.type).group);
  std::mt19937_64 random{seed};
  for (std::size_t i = 0; i < layer.codes.size(); i += sizeof(std::uint64_t)) {
    const std::uint64_t bits = random();
    std::memcpy(&layer.codes[i], &bits, std::min(sizeof bits, layer.codes.size() - i));
  }
  for (float& scale : layer.scales) {
    const std::uint64_t bits = random();
    const float power = static_cast<float>(1 << bits % 4) / 1024;
    scale = is_int4 ? power * static_cast<float>(1024 + (bits >> 8) % 1024) /
                          ((bits & 16) != 0 ? 1024.0F : -1024.0F)
                    : power;
    if (is_nvfp4) scale = static_cast<float>(decode(DType::e4m3, 95 + bits % 32));
    if (recipe.has_bf16_scales)
      scale = static_cast<float>(decode(DType::bf16, encode(DType::bf16, scale)));
    if (recipe.has_zero_points) layer.zero_points.push_back((bits >> 32) % 16);
  }
  for (std::int64_t i = 0; is_nvfp4 && i < layer.n; ++i)
    layer.global_scales.push_back(std::ldexp(static_cast<float>(1024 + random() % 3072), -26));
  for (std::int64_t i = 1; recipe.has_act_order && i < layer.k; ++i)
    std::swap(layer.group_of[i], layer.group_of[random() % (i + 1)]);
  for (std::int64_t i = 0; recipe.has_bias && i < layer.n; ++i)
    layer.bias.push_back(static_cast<float>(random() % 512) / 256 - 1);
  return layer;
}

Tokens::Tokens(DType dtype, std::int64_t m, std::int64_t k, std::uint64_t seed,
               std::int64_t padding)
    : x{dtype, {m, k}, k + padding} {
  x.fill_normal(seed);
  for (std::int64_t i = 0; dtype == DType::e4m3 && i < m; ++i)
    scales.push_back(0.5F + static_cast<float>(i % 7) / 5);
}

DecodeExtras::DecodeExtras(const DecodeProblem& problem, GemmEpilogue built_in, std::uint64_t seed)
    : rounds_weights{decode_detail::rounds_weights(problem)}, epilogue{std::move(built_in)} {
  for (const EpilogueInput& input : epilogue.inputs()) {
    const bool is_early = inputs.size() < epilogue.before_gate().inputs().size();
    const StoredShape shape{input.shape == EpilogueInput::Shape::matrix ? problem.m : 1,
                            is_early ? problem.n : problem.n / 2};
    inputs.emplace_back(problem.output, shape, shape.length).fill_normal(~seed++);
  }
}

DeviceTokens::DeviceTokens(const Device& device, const Tokens& tokens, DType output, std::int64_t n,
                           std::int64_t padding, const DecodeExtras& extras)
    : device_{device},
      blank_y_{output,
               {tokens.x.shape().lines, n / rows_per_output(extras)},
               n / rows_per_output(extras) + padding},
      ldx_{tokens.x.ld()},
      x_{upload(device, tokens.x.bytes())},
      scales_{upload(device, tokens.scales)},
      y_{upload(device, blank_y_.bytes())} {
  for (const HostMatrix& input : extras.inputs) inputs_.push_back(upload(device, input.bytes()));
}

DecodeArgs DeviceTokens::args() const {
  DecodeArgs all{.x = x_,
                 .token_scales = scales_,
                 .y = y_,
                 .m = blank_y_.shape().lines,
                 .ldx = ldx_,
                 .ldy = blank_y_.ld()};
  for (std::size_t i = 0; i < inputs_.size(); ++i) all.inputs.at(i).memory = inputs_[i];
  return all;
}

HostMatrix DeviceTokens::download_y(Stream stream) const {
  HostMatrix y = blank_y_;
  device_.download(y.bytes().data(), y_, y_.size(), stream);
  return y;
}

oracle::Verdict judge_decode(const QuantizedLayer& layer, const Tokens& tokens, const HostMatrix& y,
                             double most_products, const DecodeExtras& extras) {
  const double outputs = most_products / static_cast<double>(layer.k);
  const std::vector<std::int64_t> chosen =
      oracle::spread(y.shape().lines, static_cast<std::int64_t>(std::sqrt(outputs)));
  std::vector<std::vector<double>> xs(chosen.size(), std::vector<double>(layer.k));
  std::vector<double> norms;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const double scale = tokens.scales.empty() ? 1 : tokens.scales[chosen[i]];
    for (std::int64_t k = 0; k < layer.k; ++k) xs[i][k] = scale * tokens.x.get(chosen[i], k);
    norms.push_back(std::sqrt(dot(xs[i], xs[i])));
  }

  // Each group's sum is scaled and added with one more rounding, and a group has at least 32.
  const oracle::Bound bound{y.dtype(), DType::f32, layer.k + layer.k / 2,
                            tokens.x.dtype() == DType::e4m3 ? oracle::kFp8Drift : 0};
  oracle::Verdict verdict{oracle::Reference::cpu};
  const Finish finish{extras, y.dtype()};
  const int rows = rows_per_output(extras);
  std::vector<double> weights(layer.k);
  std::vector<oracle::Estimate> sums(chosen.size() * rows);
  const auto multiply_by = [&](std::int64_t row) {
    for (std::int64_t k = 0; k < layer.k; ++k) {
      const double exact = layer.weight(row, k);
      const DType dtype = tokens.x.dtype();
      weights[k] = extras.rounds_weights ? decode(dtype, encode(dtype, exact)) : exact;
    }
    const double norm = std::sqrt(dot(weights, weights));
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      sums[i * rows + row % rows] = bound.sum(1, dot(xs[i], weights), norms[i] * norm,
                                              layer.bias.empty() ? 0 : layer.bias[row]);
    }
  };
  // Dequantizing a weight takes as long as several multiplications.
  const std::int64_t most_rows = static_cast<std::int64_t>(outputs) / (std::ssize(chosen) + 4);
  for (const std::int64_t output : oracle::spread(layer.n / rows, most_rows / rows)) {
    for (int i = 0; i < rows; ++i) multiply_by(output * rows + i);
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      oracle::Element element =
          bound.judge(y.get(chosen[i], output),
                      finish(std::span{sums}.subspan(i * rows, rows), chosen[i], output));
      element.row = chosen[i];
      element.column = output;
      oracle::count(element, verdict);
    }
  }
  verdict.padding_intact = y.has_same_padding(HostMatrix{y.dtype(), y.shape(), y.ld()});
  return verdict;
}

}  // namespace ptxgen::detail
