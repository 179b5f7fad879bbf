#include "layer_list.hpp"

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "tensors.hpp"

namespace ptxgen::checkpoint {
namespace {

/// The tensor of codes that has all experts of a layer, if there is one.
std::optional<Tensor> stack_of(const std::string& stem, const TensorViews& tensors, Layout layout) {
  const bool is_modelopt = layout == Layout::modelopt;
  const auto found = tensors.find(is_modelopt ? stem : stem + "_blocks");
  if (found == tensors.end() || found->second.shape.size() != (is_modelopt ? 3U : 4U))
    return std::nullopt;
  return Tensor{tensors, found->first, {"U8"}};
}

/// ModelOpt and Quark give the tensors of FP8 layers the same names as those of 4-bit ones.
void refuse_fp8(const std::string& stem, const TensorViews& tensors, Layout layout) {
  if (layout != Layout::modelopt && layout != Layout::quark) return;
  for (const std::string& name : {stem, stem + ".weight"}) {
    const auto codes = tensors.find(name);
    if (codes != tensors.end() && codes->second.dtype.starts_with("F8"))
      fail(ErrorCode::unsupported, "layer {}: the weights are FP8, but ptxgen reads 4-bit ones",
           printable(stem));
  }
}

void refuse_more_axes(const std::string& stem, const TensorViews& tensors) {
  const auto codes = tensors.find(stem + ".weight_packed");
  if (codes != tensors.end() && codes->second.shape.size() > 2)
    fail(ErrorCode::unsupported, "layer {}: its codes have {} axes, but a linear layer's have 2",
         printable(stem), codes->second.shape.size());
}

}  // namespace

std::optional<std::int64_t> expert_of(std::string_view layer) {
  const std::size_t bracket = layer.rfind('[');
  if (!layer.ends_with(']') || bracket == std::string_view::npos) return std::nullopt;
  const auto expert = parse_integer(layer.substr(bracket + 1, layer.size() - bracket - 2));
  return expert >= 0 ? expert : std::nullopt;
}

std::string tensor_stem_of(const std::string& layer) {
  return expert_of(layer) ? layer.substr(0, layer.rfind('[')) : layer;
}

LayerList::LayerList(const Quantization& quantization, const TensorViews& tensors) {
  for (const auto& [name, view] : tensors) {
    const std::optional<std::string> stem = quantization.stem_of(name);
    if (!stem || stems_.contains(*stem)) continue;
    try {
      add(*stem, tensors, quantization.settings_of(*stem).layout);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported) throw;
      refused.emplace(*stem, error);
    }
  }
}

void LayerList::add(const std::string& stem, const TensorViews& tensors, Layout layout) {
  constexpr std::int64_t kMostExperts = 4096;
  refuse_fp8(stem, tensors, layout);
  refuse_more_axes(stem, tensors);
  stems_.insert(stem);
  const std::optional<Tensor> stack = stack_of(stem, tensors, layout);
  if (!stack) return layers.push_back(stem);
  const std::int64_t experts = stack->extent(0, stack->shape().size());
  if (experts > kMostExperts) stack->refuse(formatted("it has more than {} experts", kMostExperts));
  for (std::int64_t expert = 0; expert < experts; ++expert)
    layers.push_back(formatted("{}[{}]", stem, expert));
}

// The longest stem counts, so `proj_2_blocks` is no tensor of `proj` if there is a `proj_2`.
std::string_view LayerList::owner_of(std::string_view tensor) const {
  for (bool is_last = false;;) {
    if (const auto stem = stems_.find(tensor); stem != stems_.end()) return *stem;
    const std::size_t end = tensor.find_last_of("._");
    if (is_last || end == std::string_view::npos) return {};
    is_last = tensor[end] == '.';
    tensor = tensor.substr(0, end);
  }
}

}  // namespace ptxgen::checkpoint
