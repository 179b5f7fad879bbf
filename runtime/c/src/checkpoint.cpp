#include "checkpoint.hpp"

#include "boundary.hpp"

using namespace ptxgen;
using namespace ptxgen::c;

namespace {

/// With what its fields point to.
struct OwnedLayer : ptxgen_scaled_layer {
  explicit OwnedLayer(ScaledLayer read) : ptxgen_scaled_layer{}, layer{std::move(read)} {
    size = sizeof(ptxgen_scaled_layer);
    dtype = dtype_name.c_str();
    scales = scales_name.c_str();
    n = layer.n;
    k = layer.k;
    weights = layer.weights.data();
    weight_scales = layer.weight_scales.data();
    weight_scale_count = layer.weight_scales.size();
    bias = layer.bias.empty() ? nullptr : layer.bias.data();
  }

  ScaledLayer layer;
  std::string dtype_name{to_string(layer.dtype)};
  std::string scales_name{to_string(layer.scales)};
};

const char* name_at(const std::vector<std::string>& names, size_t index) {
  return index < names.size() ? names[index].c_str() : nullptr;
}

}  // namespace

ptxgen_status ptxgen_checkpoint_open(const char* path, ptxgen_checkpoint** checkpoint) {
  return create(checkpoint, [&] { return Checkpoint{not_null("path", path)}; });
}

const char* ptxgen_checkpoint_layer(const ptxgen_checkpoint* checkpoint, size_t index) {
  return checkpoint == nullptr ? nullptr : name_at(checkpoint->checkpoint.layers(), index);
}

const char* ptxgen_checkpoint_scaled_layer(const ptxgen_checkpoint* checkpoint, size_t index) {
  return checkpoint == nullptr ? nullptr : name_at(checkpoint->checkpoint.scaled_layers(), index);
}

const char* ptxgen_checkpoint_warning(const ptxgen_checkpoint* checkpoint, size_t index) try {
  thread_local std::string text;
  if (checkpoint == nullptr) return nullptr;
  text = checkpoint->checkpoint.warnings().at(index);
  return text.c_str();
} catch (const std::exception&) {
  return nullptr;
}

void ptxgen_checkpoint_destroy(ptxgen_checkpoint* checkpoint) { delete checkpoint; }

ptxgen_status ptxgen_checkpoint_read_scaled(const ptxgen_checkpoint* checkpoint, const char* name,
                                            ptxgen_scaled_layer** layer) {
  return guarded([&] {
    *not_null("the place for the result", layer) = nullptr;
    const Checkpoint& source = not_null("checkpoint", checkpoint)->checkpoint;
    *layer = std::make_unique<OwnedLayer>(source.read_scaled(not_null("name", name))).release();
  });
}

void ptxgen_scaled_layer_destroy(ptxgen_scaled_layer* layer) {
  delete static_cast<OwnedLayer*>(layer);
}
