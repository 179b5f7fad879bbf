#include "cache/entries.hpp"

#include <nlohmann/json.hpp>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "cache/digest.hpp"
#include "environment.hpp"
#include "trace.hpp"

namespace ptxgen {
namespace {

using nlohmann::json;

std::string joined(const json& fields, std::string_view rest) {
  return fields.dump(-1, ' ', false, json::error_handler_t::replace).append("\n").append(rest);
}

struct Parts {
  explicit Parts(std::string_view content)
      : fields(json::parse(content.substr(0, content.find('\n')))),
        rest{content.substr(content.find('\n') + 1)} {}

  json fields;
  std::string rest;
};

}  // namespace

std::optional<jit::Compiled> detail::find_cubin(const jit::Cache& cache,
                                                const EntryName& name) try {
  const std::optional<std::string> content = read_entry(cache, name);
  if (!content) return std::nullopt;
  auto [fields, bytes] = Parts{*content};
  if (name.kind != EntryKind::pinned) touch_entry(cache, name);
  return jit::Compiled{
      jit::Cubin{std::move(bytes), fields.at("log"), fields.at("names")},
      {jit::parse_route(fields.at("route").get<std::string>()), fields.at("compiler"), true}};
} catch (const std::exception& error) {
  log_line(formatted("ignored the cache's {}: {}", name.digest, error.what()));
  return std::nullopt;
}

void detail::store_cubin(const jit::Cache& cache, const EntryName& name, std::string_view title,
                         const jit::Compiled& compiled) {
  const auto& [cubin, provenance] = compiled;
  write_entry(cache, name,
              joined({{"name", title},
                      {"target", cubin.target()},
                      {"route", to_string(provenance.route)},
                      {"compiler", provenance.compiler},
                      {"log", cubin.log()},
                      {"names", cubin.names()}},
                     cubin.bytes()));
}

std::string detail::memo(const std::optional<jit::Cache>& cache, std::string_view key,
                         const std::function<std::string()>& make) {
  if (!cache) return make();
  const EntryName name{Digest{}.add(kBuildDigest).add(key).text(), EntryKind::memo};
  if (std::optional<std::string> content = read_entry(*cache, name)) {
    touch_entry(*cache, name);
    return *std::move(content);
  }
  std::string made = make();
  try {
    write_entry(*cache, name, made);
  } catch (const Error& error) {
    log_line(error.what());
  }
  return made;
}

KernelSource detail::kernel_memo(const std::optional<jit::Cache>& cache, std::string_view key,
                                 const std::function<KernelSource()>& generate) {
  if (!cache) return generate();
  auto [fields, ptx] = Parts{memo(cache, key, [&] {
    const KernelSource made = generate();
    json parameters = json::array();
    for (const auto& [name, bytes] : made.parameters) parameters.push_back({name, bytes});
    return joined(
        {made.name, made.arch, made.block_size, made.shared_bytes, made.cluster_size, parameters},
        made.ptx);
  })};
  KernelSource kernel{fields.at(0), std::move(ptx), fields.at(1), {},
                      fields.at(2), fields.at(3),   fields.at(4)};
  for (const json& parameter : fields.at(5))
    kernel.parameters.push_back({parameter.at(0), parameter.at(1)});
  return kernel;
}

jit::Cache::Cache(std::filesystem::path folder, std::uint64_t max_bytes)
    : folder_{std::move(folder)}, max_bytes_{max_bytes} {
  require(!folder_.empty(), "the cache's folder is empty");
}

std::optional<jit::Cache> jit::Cache::standard() {
  using detail::environment;
  using std::filesystem::path;
  path folder = environment("PTXGEN_CACHE_DIR");
  if (folder.empty()) {
    folder = environment("XDG_CACHE_HOME");
    if (!folder.is_absolute()) folder = path{environment("HOME")} / ".cache";
    if (!folder.is_absolute()) return std::nullopt;
    folder /= "ptxgen";
  }
  if (lower_case(folder.string()) == "off") return std::nullopt;
  constexpr std::int64_t kMostMegabytes = std::int64_t{1} << 30;
  const std::int64_t megabytes = parse_integer(environment("PTXGEN_CACHE_MB")).value_or(0);
  return Cache{folder, megabytes > 0
                           ? static_cast<std::uint64_t>(std::min(megabytes, kMostMegabytes)) << 20
                           : kDefaultBytes};
}

std::vector<jit::CacheEntry> jit::Cache::list() const {
  using detail::EntryKind;
  std::vector<CacheEntry> entries;
  for (const detail::OwnFile& file : detail::own_files(*this)) {
    if (!file.name || file.name->kind == EntryKind::memo) continue;
    const std::string content = detail::read_entry(*this, *file.name).value_or("");
    const json fields = json::parse(content.substr(0, content.find('\n')), nullptr, false);
    const auto text = [&](const char* key) -> std::string {
      return fields.contains(key) && fields[key].is_string() ? fields[key] : "";
    };
    entries.push_back({file.path, file.bytes, file.name->kind == EntryKind::pinned, text("name"),
                       text("target"), text("compiler")});
  }
  return entries;
}

std::size_t jit::Cache::clear() const {
  std::size_t removed = 0;
  for (const detail::OwnFile& file : detail::own_files(*this)) {
    std::error_code error;
    if (std::filesystem::remove(file.path, error)) ++removed;
    if (error) fail(ErrorCode::io, "cannot remove {}: {}", file.path.string(), error.message());
  }
  return removed;
}

}  // namespace ptxgen
