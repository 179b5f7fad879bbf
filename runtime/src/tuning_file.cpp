// A Tuning as JSON.

#include <ptxgen/tuning.hpp>

#include <algorithm>

#include <nlohmann/json.hpp>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/kernels/decode.hpp>
#include <ptxgen/kernels/gemm.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kFormat = "ptxgen tuning";
constexpr int kVersion = 1;
constexpr std::size_t kLargestFile = std::size_t{16} << 20;
constexpr int kDeepest = 16;

Json parse(const std::string& text) {
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    require(depth <= kDeepest, "it is nested more than {} deep", kDeepest);
    return true;
  });
}

Tuning::Entry entry_from(const Json& json) {
  Tuning::Entry entry{json.at("kind"), json.at("problem"), json.at("config"),
                      json.value("microseconds", 0.0)};
  if (entry.kind == "gemm") static_cast<void>(parse_gemm_choices(entry.config));
  if (entry.kind == "decode") static_cast<void>(parse_decode_choices(entry.config));
  return entry;
}

Tuning tuning_from(const Json& json) {
  require(json.is_object() && json.value("format", "") == kFormat, "it is no tuning file");
  if (const std::int64_t version = json.at("version"); version != kVersion)
    fail(ErrorCode::unsupported, "its version is {}, but this release reads {}", version, kVersion);
  Tuning tuning{json.at("gpu"), json.at("sm_count")};
  for (const Json& entry : json.at("entries").get_ref<const Json::array_t&>())
    tuning.entries.push_back(entry_from(entry));
  return tuning;
}

}  // namespace

Tuning Tuning::read(const std::filesystem::path& path) {
  const std::string text = detail::read_file(path, kLargestFile);
  try {
    return tuning_from(parse(text));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail(ErrorCode::invalid_argument, "{}: {}", path.string(),
         printable(message.substr(message.find(' ') + 1)));
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path.string(), error.what());
  }
}

void Tuning::write(const std::filesystem::path& path) const {
  Json json{{"format", kFormat},
            {"version", kVersion},
            {"gpu", gpu},
            {"sm_count", sm_count},
            {"entries", Json::array()}};
  for (const auto& [kind, problem, config, microseconds] : entries)
    json["entries"].push_back(
        {{"kind", kind}, {"problem", problem}, {"config", config}, {"microseconds", microseconds}});
  detail::write_file(path, json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

void Tuning::add(const Entry& entry) {
  std::erase_if(entries, [&](const Entry& old) {
    return old.kind == entry.kind && old.problem == entry.problem;
  });
  entries.push_back(entry);
}

std::optional<std::string> Tuning::mismatch(const DeviceInfo& device) const {
  if (gpu == device.name && sm_count == device.sm_count) return std::nullopt;
  return formatted("the tuning is for {} with {} SMs, but the device is {} with {}", printable(gpu),
                   sm_count, device.name, device.sm_count);
}

}  // namespace ptxgen
