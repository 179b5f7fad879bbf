// A Tuning as JSON.

#include <ptxgen/tuning.hpp>

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/json_depth.hpp>
#include <ptxgen/kernels/decode.hpp>
#include <ptxgen/kernels/gemm.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormat = "ptxgen tuning";
constexpr int kVersion = 1;
constexpr std::size_t kLargestFile = std::size_t{16} << 20;
constexpr int kDeepest = 16;

Json parse(const std::string& text) {
  require(!detail::nests_deeper_than(text, kDeepest), "it is nested more than {} deep", kDeepest);
  return Json::parse(text);
}

Tuning::Entry entry_from(const Json& json) {
  Tuning::Entry entry{json.at("kind"), json.at("problem"), json.at("config"),
                      json.value("microseconds", 0.0)};
  if (entry.kind == "gemm") static_cast<void>(parse_gemm_choices(entry.config));
  if (entry.kind == "decode") static_cast<void>(parse_decode_choices(entry.config));
  if (entry.kind == "grouped") {
    const bool is_packed = entry.config.find("x_stages") != std::string::npos;
    is_packed ? static_cast<void>(parse_decode_choices(entry.config))
              : static_cast<void>(parse_gemm_choices(entry.config));
  }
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
  // Keeping the order of keys costs a search for each, so only writing does.
  nlohmann::ordered_json json{{"format", kFormat},
                              {"version", kVersion},
                              {"gpu", gpu},
                              {"sm_count", sm_count},
                              {"entries", nlohmann::ordered_json::array()}};
  for (const auto& [kind, problem, config, microseconds] : entries)
    json["entries"].push_back(
        {{"kind", kind}, {"problem", problem}, {"config", config}, {"microseconds", microseconds}});
  const std::string text = json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
  require(text.size() <= kLargestFile, "{} would have {} bytes, but the limit is {}", path.string(),
          text.size(), kLargestFile);
  detail::write_file(path, text);
}

void Tuning::add_to(const std::filesystem::path& path) const {
  if (detail::is_stream(path)) return write(path);
  std::set<std::pair<std::string_view, std::string_view>> own;
  for (const Entry& entry : entries) own.emplace(entry.kind, entry.problem);
  detail::with_file_locked(path, [&] {
    Tuning all = std::filesystem::exists(path) ? read(path) : Tuning{gpu, sm_count};
    require(all.gpu == gpu && all.sm_count == sm_count,
            "{} is for {} with {} SMs, but the entries to add are for {} with {}", path.string(),
            printable(all.gpu), all.sm_count, printable(gpu), sm_count);
    std::erase_if(all.entries, [&](const Entry& old) {
      return own.contains({old.kind, old.problem});
    });
    all.entries.insert(all.entries.end(), entries.begin(), entries.end());
    all.write(path);
  });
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
