#include "safetensors.hpp"

#include <algorithm>
#include <cstring>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::checkpoint {
namespace {

std::vector<std::int64_t> sizes_at(const Json& entry, std::string_view key) {
  const Json& list = member(entry, key);
  const auto is_size = [](const Json& each) {
    return each.is_number_unsigned() && each.get<std::int64_t>() >= 0;
  };
  require(list.is_array() && std::all_of(list.begin(), list.end(), is_size),
          "its {} is not a list of sizes", key);
  return list.get<std::vector<std::int64_t>>();
}

TensorView view_of(const Json& entry, std::span<const std::byte> data, const std::string& file) {
  const std::vector<std::int64_t> offsets = sizes_at(entry, "data_offsets");
  require(offsets.size() == 2 && offsets[0] <= offsets[1],
          "its data_offsets are not a start and an end");
  require(offsets[1] <= std::ssize(data),
          "it ends at byte {} of the data, but the file has only {}", offsets[1], data.size());
  require(member(entry, "dtype").is_string(), "it has no dtype");
  return {entry["dtype"], sizes_at(entry, "shape"),
          data.subspan(offsets[0], offsets[1] - offsets[0]), file};
}

}  // namespace

Json read_safetensors(std::span<const std::byte> file, const std::string& name,
                      TensorViews& tensors) {
  refuse_lfs_pointer({reinterpret_cast<const char*>(file.data()), file.size()}, name);
  std::uint64_t length = 0;
  require(file.size() >= sizeof length, "{} has {} bytes, which is too few for a safetensors file",
          name, file.size());
  std::memcpy(&length, file.data(), sizeof length);
  file = file.subspan(sizeof length);
  require(length <= kLargestJson,
          "{} is no safetensors file, or its header has {} bytes where the limit is {}", name,
          length, kLargestJson);
  require(length <= file.size(), "{} ends inside its header", name);
  const Json header =
      parse_object({reinterpret_cast<const char*>(file.data()), length}, "the header of " + name);
  for (const auto& [tensor, entry] : header.items()) {
    if (tensor == "__metadata__") continue;
    try {
      const auto [known, is_new] =
          tensors.try_emplace(tensor, view_of(entry, file.subspan(length), name));
      require(is_new, "it is in {} too", known->second.file);
    } catch (const Error& error) {
      fail(error.code(), "{}: tensor {}: {}", name, printable(tensor), error.what());
    }
  }
  return member(header, "__metadata__");
}

}  // namespace ptxgen::checkpoint
