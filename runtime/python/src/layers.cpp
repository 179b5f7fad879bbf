// Checkpoints and their layers, on the host.

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <ptxgen/checkpoint.hpp>
#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/dense_weights.hpp>
#include <ptxgen/scaled_checkpoint.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

#include "bindings.hpp"
#include "layout.hpp"

namespace ptxgen::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

template <class T, int kAxes>
using Input = nb::ndarray<const T, nb::ndim<kAxes>, nb::c_contig, nb::device::cpu>;

template <class T>
nb::object to_numpy(std::vector<T> values, std::initializer_list<std::size_t> shape) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const nb::capsule owner{owned.get(),
                          [](void* each) noexcept { delete static_cast<std::vector<T>*>(each); }};
  return nb::cast(nb::ndarray<nb::numpy, T>{owned.release()->data(), shape, owner});
}

/// A value of a wider type would wrap into range if nanobind converted it.
Input<std::uint8_t, 2> nibbles_of(nb::handle array, const char* name) {
  return nb::cast<Input<std::uint8_t, 2>>(
      nb::module_::import_("ptxgen._arrays").attr("nibbles_of")(array, name));
}

QuantizedLayer make_layer(nb::handle given_codes, const Input<float, 2>& scales,
                          nb::handle zero_points,
                          const std::optional<Input<std::int32_t, 1>>& group_of,
                          const std::optional<Input<float, 1>>& bias, std::string_view type,
                          std::optional<std::int64_t> group, nb::handle global_scale) {
  const auto codes = nibbles_of(given_codes, "codes");
  const auto n = static_cast<std::int64_t>(codes.shape(0));
  const auto k = static_cast<std::int64_t>(codes.shape(1));
  const auto groups = static_cast<std::int64_t>(scales.shape(1));
  require(scales.shape(0) == codes.shape(0) && groups != 0,
          "scales is {} x {}, but needs a row for each of the {} outputs", scales.shape(0), groups,
          n);
  require(group || group_of || k % groups == 0,
          "{} groups do not divide {} inputs, so give group or group_of", groups, k);
  QuantizedLayer layer =
      QuantizedLayer::make(parse_weight_type(type), n, k, group.value_or(ceil_div(k, groups)));
  for (std::size_t i = 0; i < layer.codes.size(); ++i)
    layer.codes[i] = static_cast<std::uint8_t>(codes.data()[2 * i] | codes.data()[2 * i + 1] << 4);
  layer.scales.assign(scales.data(), scales.data() + scales.size());
  if (!zero_points.is_none()) {
    const auto zeros = nibbles_of(zero_points, "zero_points");
    require(zeros.shape(0) == scales.shape(0), "zero_points must have the shape of scales");
    layer.zero_points.assign(zeros.data(), zeros.data() + zeros.size());
  }
  if (group_of) {
    layer.group_of.assign(group_of->data(), group_of->data() + group_of->size());
    layer.groups = groups;
  }
  if (bias) layer.bias.assign(bias->data(), bias->data() + bias->size());
  if (!global_scale.is_none()) {
    const auto each = nb::cast<Input<float, 1>>(
        nb::module_::import_("ptxgen._arrays").attr("one_for_each")(global_scale, n));
    layer.global_scales.assign(each.data(), each.data() + each.size());
  }
  layer.check();
  return layer;
}

template <class Layer>
nb::object dequantize(const Layer& layer) {
  return to_numpy(detail::dense_weights(layer),
                  {static_cast<std::size_t>(layer.n), static_cast<std::size_t>(layer.k)});
}

template <class Layer>
nb::object bias_of(const Layer& layer) {
  return layer.bias.empty() ? nb::none() : to_numpy(layer.bias, {layer.bias.size()});
}

/// Other threads may read and pack meanwhile.
template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release others_may_run;
  return work();
}

/// Python's weights hold these one after another.
std::array<std::span<std::byte>, 3> parts_of(PackedWeights& packed) {
  return {packed.blocks, std::as_writable_bytes(std::span{packed.row_terms}),
          std::as_writable_bytes(std::span{packed.sources})};
}

std::size_t bytes_of(PackedWeights& packed) {
  const auto [blocks, row_terms, sources] = parts_of(packed);
  return blocks.size() + row_terms.size() + sources.size();
}

nb::object weights_of(PackedWeights packed) {
  const DType activations = packed.is_for_e4m3 ? DType::e4m3 : DType::bf16;
  const WeightLayout layout = layout_of(packed.problem(0, activations, DType::bf16));
  const std::size_t bytes = bytes_of(packed);
  std::vector<std::uint8_t> data = without_gil([&] {
    std::vector<std::uint8_t> all;
    all.reserve(bytes);
    for (const std::span<std::byte> part : parts_of(packed)) {
      const auto* first = reinterpret_cast<const std::uint8_t*>(part.data());
      all.insert(all.end(), first, first + part.size());
    }
    packed = {};
    return all;
  });
  return nb::module_::import_("ptxgen._products")
      .attr("Weights")(nb::tuple{nb::cast(layout)}, to_numpy(std::move(data), {bytes}));
}

nb::object weights_for(std::string_view activations,
                       const std::function<PackedWeights(DType)>& pack) {
  const DType dtype = parse_dtype(activations);
  return weights_of(without_gil(
      [&] { return dtype == DType::bf16 ? prefer_bf16_scales(pack(dtype)) : pack(dtype); }));
}

QuantizedLayer unpack(const WeightLayout& layout, const Input<std::uint8_t, 1>& data) {
  using namespace decode_detail;
  const DecodeProblem layer = layer_of(layout);
  check_problem(layer, Arch::sm_80);
  const std::size_t blocks =
      WeightBlock{layer.weights, layer.activations}.layer_bytes(layer.n, layer.packed_k());
  PackedWeights packed{layer.n, layer.k, layer.weights, layer.activations == DType::e4m3};
  packed.row_terms.resize(2 * rows_with_terms(layer.n));
  packed.sources.resize(layer.sorted_k);
  require(data.size() == blocks + bytes_of(packed), "the weights have {} bytes, but need {}",
          data.size(), blocks + bytes_of(packed));
  packed.blocks.resize(blocks);
  const std::uint8_t* from = data.data();
  for (const std::span<std::byte> part : parts_of(packed)) {
    std::ranges::copy(std::as_bytes(std::span{from, part.size()}), part.begin());
    from += part.size();
  }
  return without_gil([&] { return unpack_weights(packed); });
}

QuantizedLayer fuse_layers(const std::vector<const QuantizedLayer*>& given) {
  require(std::ranges::count(given, nullptr) == 0, "a layer is None");
  return without_gil([&] {
    std::vector<QuantizedLayer> layers;
    layers.reserve(given.size());
    for (const QuantizedLayer* each : given) layers.push_back(*each);
    return fuse(layers);
  });
}

void warn(std::string_view text) {
  const nb::gil_scoped_acquire in_python;
  nb::module_::import_("warnings")
      .attr("warn")(nb::bytes{text.data(), text.size()}.attr("decode")("utf-8", "replace"));
}

void bind_layer(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> others_may_run;
  nb::class_<QuantizedLayer>{module, "Layer", "A 4-bit linear layer of n outputs and k inputs."}
      .def(nb::new_(&make_layer), "codes"_a, "scales"_a, nb::kw_only(),
           "zero_points"_a = nb::none(), "group_of"_a = nb::none(), "bias"_a = nb::none(),
           "type"_a = "int4", "group"_a = nb::none(), "global_scale"_a = nb::none())
      .def_ro("n", &QuantizedLayer::n)
      .def_ro("k", &QuantizedLayer::k)
      .def_prop_ro("bias", bias_of<QuantizedLayer>)
      .def("dequantize", dequantize<QuantizedLayer>, "The n x k weights, as float32.")
      .def("slice_outputs", slice_outputs, "first"_a, "count"_a, others_may_run)
      .def("slice_inputs", slice_inputs, "first"_a, "count"_a,
           "Only the slice that starts at 0 keeps the bias, so the slices' results add up.")
      .def_static("fuse", fuse_layers, "layers"_a, "One layer with the outputs of all, in order.")
      .def_static("interleave", interleave, "gate"_a, "up"_a, others_may_run,
                  "One layer with the outputs of both in turn, as swiglu takes them.")
      .def("deinterleave", deinterleave, others_may_run, "Its even outputs, and its odd ones.")
      .def(
          "pack",
          [](const QuantizedLayer& layer, std::string_view activations) {
            return weights_for(activations,
                               [&](DType dtype) { return pack_weights(layer, dtype); });
          },
          "activations"_a = "bf16");
  module.def("unpack", unpack);
}

void bind_checkpoint(nb::module_& module) {
  nb::class_<Checkpoint>{module, "Checkpoint", "The quantized layers of a model's folder or file."}
      .def(nb::new_([](const std::filesystem::path& path) {
             return Checkpoint{path, warn};
           }),
           "path"_a)
      .def_prop_ro("layers", &Checkpoint::layers)
      .def_prop_ro("scaled_layers", &Checkpoint::scaled_layers)
      .def("read_scaled", &Checkpoint::read_scaled, "layer"_a,
           nb::call_guard<nb::gil_scoped_release>())
      .def_prop_ro("left_out", &Checkpoint::left_out)
      .def(
          "dequantize_8_bits",
          [](const Checkpoint& checkpoint, const std::string& name) {
            DenseLayer layer = without_gil([&] { return checkpoint.dequantize_8_bits(name); });
            const nb::object bias = bias_of(layer);
            return nb::make_tuple(
                to_numpy(std::move(layer.weights),
                         {static_cast<std::size_t>(layer.n), static_cast<std::size_t>(layer.k)}),
                bias);
          },
          "layer"_a)
      .def("read", &Checkpoint::read, "layer"_a, nb::call_guard<nb::gil_scoped_release>())
      .def(
          "pack",
          [](const Checkpoint& checkpoint, std::string_view layer, std::string_view activations) {
            return weights_for(activations,
                               [&](DType dtype) { return checkpoint.pack(layer, dtype); });
          },
          "layer"_a, "activations"_a = "bf16");
}

nb::object scales_of(const ScaledLayer& layer) {
  const std::size_t count = layer.weight_scales.size();
  if (layer.scales != GemmScales::block) return to_numpy(layer.weight_scales, {count});
  const std::size_t columns = ceil_div(layer.k, kScaleBlock);
  return to_numpy(layer.weight_scales, {count / columns, columns});
}

void bind_scaled(nb::module_& module) {
  nb::class_<ScaledLayer>{module, "ScaledLayer", "An FP8 or int8 layer of n outputs and k inputs."}
      .def_ro("n", &ScaledLayer::n)
      .def_ro("k", &ScaledLayer::k)
      .def_prop_ro("dtype", [](const ScaledLayer& layer) { return to_string(layer.dtype); })
      .def_prop_ro("scales", [](const ScaledLayer& layer) { return to_string(layer.scales); })
      .def_prop_ro("weights",
                   [](const ScaledLayer& layer) {
                     const auto* first = reinterpret_cast<const std::int8_t*>(layer.weights.data());
                     return to_numpy(
                         std::vector(first, first + layer.weights.size()),
                         {static_cast<std::size_t>(layer.n), static_cast<std::size_t>(layer.k)});
                   })
      .def_prop_ro("weight_scales", scales_of)
      .def_prop_ro("bias", bias_of<ScaledLayer>)
      .def("dequantize", dequantize<ScaledLayer>, "The n x k weights, as float32.");
  nb::class_<ScaledCheckpoint>{module, "ScaledCheckpoint",
                               "The FP8 and int8 layers of a model's folder or file."}
      .def(nb::new_([](const std::filesystem::path& path) {
             return ScaledCheckpoint{path, warn};
           }),
           "path"_a)
      .def_prop_ro("layers", &ScaledCheckpoint::layers)
      .def("read", &ScaledCheckpoint::read, "layer"_a, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace

void bind_layers(nb::module_& module) {
  bind_layer(module);
  bind_checkpoint(module);
  bind_scaled(module);
}

}  // namespace ptxgen::python
