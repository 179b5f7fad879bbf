#include "packed_file.hpp"

#include <cstring>
#include <set>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>
#include <ptxgen/support/text.hpp>

#include "mapped_file.hpp"
#include "safetensors.hpp"

namespace ptxgen {
namespace {

using checkpoint::Json;

constexpr std::string_view kVersionKey = "ptxgen_packed_version";
constexpr std::string_view kBlocks = ".blocks";
constexpr std::string_view kLayerKey = "layer:";
constexpr std::string_view kFolded = "folded";
constexpr std::string_view kChecksum = "xxh3";

template <class T>
std::vector<T> copy_of(const checkpoint::Tensor& tensor) {
  std::vector<T> values(tensor.bytes().size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), tensor.bytes().data(), values.size() * sizeof(T));
  return values;
}

/// Of the rest of a layer's description, and of its tensors.
std::string checksum_of(Json about, const PackedWeights& packed) {
  about.erase(kChecksum);
  const std::string text = about.dump();
  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  for (const std::span<const std::byte> part :
       {std::as_bytes(std::span{text}), std::as_bytes(std::span{packed.blocks}),
        std::as_bytes(std::span{packed.row_terms}), std::as_bytes(std::span{packed.sources})})
    XXH3_64bits_update(&state, part.data(), part.size());
  return formatted("{:016x}", XXH3_64bits_digest(&state));
}

std::string describe(const PackedWeights& packed) {
  const WeightFormat& format = packed.format;
  Json about{{"n", packed.n},
             {"k", packed.k},
             {"weights", to_string(format.type)},
             {"group", format.group},
             {"scales", format.scale_type ? to_string(*format.scale_type) : kFolded},
             {"zero_points", format.has_zero_points},
             {"for_e4m3", packed.is_for_e4m3}};
  const std::string checksum = checksum_of(about, packed);
  about[kChecksum] = checksum;
  return about.dump();
}

/// The header comes first but is known last, so it gets as much room as it could need.
std::size_t header_room(const std::vector<std::string>& layers) {
  constexpr std::size_t kBesideNames = 640;
  constexpr std::size_t kPage = 4096;
  std::size_t bytes = kBesideNames;
  try {
    for (const std::string& layer : layers) bytes += kBesideNames + 4 * Json(layer).dump().size();
  } catch (const Json::exception&) {
    fail(ErrorCode::invalid_argument, "a layer's name is not UTF-8");
  }
  require(bytes + kPage <= checkpoint::kLargestJson, "{} layers are too many for one file",
          layers.size());
  return round_up(bytes, kPage) - sizeof(std::uint64_t);
}

}  // namespace

bool checkpoint::is_of_packed_file(const Json& metadata, std::string_view name) {
  const std::string version = word_at(metadata, kVersionKey);
  if (version.empty() || version == std::to_string(kPackedFormatVersion)) return !version.empty();
  fail(ErrorCode::unsupported,
       "{} has packed weights of version {}, but this release reads version {}", name,
       printable(version), kPackedFormatVersion);
}

// A layer is named twice. If one of the names is damaged, reading it fails: it does not vanish.
std::vector<std::string> checkpoint::list_packed(const Json& metadata, const TensorViews& tensors) {
  std::vector<std::string> layers;
  for (const auto& [name, view] : tensors) {
    if (name.ends_with(kBlocks)) layers.push_back(name.substr(0, name.size() - kBlocks.size()));
  }
  for (const auto& [key, description] : metadata.items()) {
    if (!key.starts_with(kLayerKey)) continue;
    const std::string layer = key.substr(kLayerKey.size());
    if (!tensors.contains(layer + std::string{kBlocks})) layers.push_back(layer);
  }
  return layers;
}

PackedWeights checkpoint::read_packed(const Json& metadata, const TensorViews& tensors,
                                      const std::string& layer) {
  const Tensor blocks{tensors, layer + std::string{kBlocks}, {"U8"}};
  try {
    const Json about =
        parse_object(word_at(metadata, std::string{kLayerKey} + layer), "its description");
    const std::string scales = word_at(about, "scales");
    const auto group = static_cast<int>(
        std::clamp<std::int64_t>(integer_at(about, {"group"}).value_or(0), 0, 1 << 30));
    PackedWeights packed{integer_at(about, {"n"}).value_or(0),
                         integer_at(about, {"k"}).value_or(0),
                         {parse_weight_type(word_at(about, "weights")), group,
                          scales == kFolded ? std::nullopt : std::optional{parse_dtype(scales)},
                          member(about, "zero_points") == true},
                         member(about, "for_e4m3") == true,
                         copy_of<std::byte>(blocks),
                         copy_of<float>({tensors, layer + ".row_terms", {"F32"}})};
    if (tensors.contains(layer + ".sources"))
      packed.sources = copy_of<std::int32_t>({tensors, layer + ".sources", {"I32"}});
    require(!about.contains(kChecksum) || word_at(about, kChecksum) == checksum_of(about, packed),
            "layer {} is damaged, as its checksum does not match", printable(layer));
    packed.check();
    return packed;
  } catch (const Error& error) {
    blocks.refuse(error.what());
  }
}

bool is_packed_file(const std::filesystem::path& path) try {
  TensorViews tensors;
  return checkpoint::read_safetensors(checkpoint::MappedFile{path}.bytes(), path.string(), tensors)
      .contains(kVersionKey);
} catch (const Error&) {
  return false;
}

void write_packed(const std::filesystem::path& path, const std::vector<std::string>& layers,
                  const std::function<std::optional<PackedWeights>(const std::string&)>& pack) {
  require(std::set(layers.begin(), layers.end()).size() == layers.size(),
          "two layers have the same name");
  const std::uint64_t room = header_room(layers);
  detail::write_file(path, [&](detail::FileWriter& file) {
    file.seek(sizeof room + room);
    Json header{{"__metadata__", {{kVersionKey, std::to_string(kPackedFormatVersion)}}}};
    std::size_t offset = 0;
    const auto add = [&](const std::string& name, std::string_view dtype, const auto& values) {
      const std::span<const std::byte> bytes = std::as_bytes(std::span{values});
      if (bytes.empty()) return;
      header[name] = {{"dtype", dtype},
                      {"shape", {values.size()}},
                      {"data_offsets", {offset, offset + bytes.size()}}};
      file.write(bytes);
      offset += bytes.size();
    };
    for (const std::string& layer : layers) {
      const std::optional<PackedWeights> given = pack(layer);
      if (!given) continue;
      const PackedWeights& packed = *given;
      packed.check();
      header["__metadata__"][std::string{kLayerKey} + layer] = describe(packed);
      add(layer + std::string{kBlocks}, "U8", packed.blocks);
      add(layer + ".row_terms", "F32", packed.row_terms);
      add(layer + ".sources", "I32", packed.sources);
    }
    std::string text = header.dump();
    text.resize(room, ' ');
    file.seek(0);
    file.write(std::as_bytes(std::span{&room, 1}));
    file.write(std::as_bytes(std::span{text}));
  });
}

}  // namespace ptxgen
