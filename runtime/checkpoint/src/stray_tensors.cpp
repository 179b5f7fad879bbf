#include "stray_tensors.hpp"

#include <algorithm>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::checkpoint {
namespace {

/// Whether `word` is among the `words`, which are separated by spaces.
bool is_among(std::string_view words, std::string_view word) {
  return std::ranges::count(split(words, " "), word) != 0;
}

/// What follows a layer's name in the tensors that LayerReader reads, or that repeat their shapes.
std::string_view suffixes_of(Layout layout) {
  switch (layout) {
    case Layout::gptq: return ".qweight .qzeros .scales .g_idx .bias";
    case Layout::awq: return ".qweight .qzeros .scales .bias";
    case Layout::compressed_int4:
      return ".weight_packed .weight_scale .weight_shape .weight_zero_point .weight_g_idx .bias";
    case Layout::compressed_bytes:
      return ".weight .weight_scale .weight_shape .weight_zero_point .weight_g_idx .bias";
    case Layout::compressed_mxfp4:
      return ".weight_packed .weight_scale .weight_shape .weight_zero_point .bias";
    case Layout::compressed_nvfp4:
      return ".weight_packed .weight_scale .weight_global_scale .weight_shape .weight_zero_point "
             ".bias";
    case Layout::modelopt:
      return ".weight .weight_scale .weight_scale_2 .bias _weight_scale _weight_scale_2 _bias";
    case Layout::quark: return ".weight .weight_scale .bias";
    default: return "_blocks _scales _bias .bias";
  }
}

/// Scales for rounding activations or the KV cache, which is the caller's choice, and the matrices
/// of rotations that are already in the weights.
bool leaves_product_alone(Layout layout, std::string_view suffix) {
  if (is_among(".q_scale .k_scale .v_scale .kv_scale", suffix)) return true;
  if (layout == Layout::gptq || layout == Layout::awq || layout == Layout::gpt_oss) return false;
  return is_among(
             ".input_scale .input_zero_point .input_global_scale .output_scale .output_zero_point "
             "_input_scale _output_scale",
             suffix) ||
         suffix.ends_with("_weight_input.weight") || suffix.ends_with("_weight_output.weight");
}

/// A matrix of small or packed numbers, or a tensor with a name that producers give to their own.
bool looks_quantized(std::string_view name, const TensorView& view) {
  for (const std::string_view ending : {".qweight", ".qzeros", ".scales", "_packed", "weight_scale",
                                        "_scale_inv", "_blocks", "_scales"}) {
    if (name.ends_with(ending)) return true;
  }
  const bool is_attention_mask = name.ends_with("bias") || name.ends_with("mask");
  return view.shape.size() >= 2 && !is_attention_mask &&
         !is_among("F16 BF16 F32 F64 I64 BOOL", view.dtype);
}

}  // namespace

void refuse_unknown_tensors(const TensorViews& tensors, const LayerList& list,
                            const std::string& stem, Layout layout) {
  const bool has_stacks = layout == Layout::gpt_oss || layout == Layout::modelopt;
  for (const char separator : std::string_view{has_stacks ? "._" : "."}) {
    const std::string prefix = stem + separator;
    for (auto each = tensors.lower_bound(prefix);
         each != tensors.end() && each->first.starts_with(prefix); ++each) {
      const std::string& name = each->first;
      const std::string_view suffix = std::string_view{name}.substr(stem.size());
      if (is_among(suffixes_of(layout), suffix) || leaves_product_alone(layout, suffix)) continue;
      if (separator == '_' && list.owner_of(name) != stem) continue;
      fail(ErrorCode::unsupported,
           "it has the tensor {}, which ptxgen does not know and which may change the result",
           printable(name));
    }
  }
}

std::vector<std::string> find_unclaimed(const TensorViews& tensors, const LayerList& list) {
  std::vector<std::string> names;
  for (const auto& [name, view] : tensors) {
    if (looks_quantized(name, view) && list.owner_of(name).empty()) names.push_back(name);
  }
  return names;
}

std::vector<std::string> describe_unclaimed(const std::vector<std::string>& tensors) {
  constexpr std::size_t kMostNamed = 8;
  // A model repeats each module in every block and expert, so those share a sentence.
  std::map<std::string, std::vector<std::string>> kinds;
  for (const std::string& name : tensors) {
    std::string kind{parent_of(name)};
    std::erase_if(kind, [](char c) { return c >= '0' && c <= '9'; });
    kinds[kind].push_back(printable(name));
  }
  std::vector<std::string> sentences;
  for (auto& [kind, names] : kinds) {
    if (const std::size_t count = names.size(); count > kMostNamed) {
      names.resize(kMostNamed);
      names.push_back(formatted("and {} more like them", count - kMostNamed));
    }
    sentences.push_back(
        formatted("these quantized tensors are in no 4-bit layer, and are left out: {}",
                  fmt::join(names, ", ")));
  }
  return sentences;
}

}  // namespace ptxgen::checkpoint
