#include <mutex>
#include <set>

#include <ptxgen/detail/parallel.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "compile/source.hpp"

namespace ptxgen::jit {
namespace {

void check_axes(const Source& source, std::span<const Axis> axes, std::span<const Arch> archs) {
  require(!archs.empty(), "there is no target to compile for");
  require(std::set<Arch>(archs.begin(), archs.end()).size() == archs.size(),
          "a target is given twice");
  require(axes.empty() || source.language == Language::cuda,
          "{} is not CUDA C++, so it takes no macros", source.name);
  std::set<std::string_view> names;
  auto count = static_cast<double>(archs.size());
  for (const auto& [name, values] : axes) {
    require(!values.empty(), "{} has no values", printable(name));
    for (const std::string& value : values) detail::check_define(name, value);
    require(names.insert(name).second, "{} is given twice", name);
    require(std::set(values.begin(), values.end()).size() == values.size(), "{} has a value twice",
            name);
    count *= static_cast<double>(values.size());
  }
  require(count <= kMostVariants, "there are {} variants, but the limit is {}", count,
          kMostVariants);
}

std::vector<Variant> combinations(std::span<const Axis> axes, std::span<const Arch> archs) {
  std::vector<Variant> all;
  if (axes.empty()) {
    for (const Arch arch : archs) all.push_back({.arch = arch});
    return all;
  }
  const std::vector<Variant> rest = combinations(axes.subspan(1), archs);
  for (const std::string& value : axes.front().values) {
    for (const Variant& variant : rest)
      all.emplace_back(variant).defines.emplace(axes.front().name, value);
  }
  return all;
}

}  // namespace

std::vector<Variant> compile_variants(const Source& source, std::span<const Axis> axes,
                                      std::span<const Arch> archs, const Options& options,
                                      const std::function<void(const Variant&)>& on_done) {
  detail::check_source(source);
  check_axes(source, axes, archs);
  std::vector<Variant> variants = combinations(axes, archs);
  std::mutex mutex;
  detail::for_each_on_all_cores(variants.size(), [&](std::size_t i) {
    Variant& variant = variants[i];
    Source own = source;
    for (const auto& [name, value] : variant.defines) own.defines[name] = value;
    try {
      variant.result = compile(own, variant.arch, options);
    } catch (const Error& error) {
      variant.error = error;
    }
    const std::lock_guard lock{mutex};
    if (on_done) on_done(variant);
  });
  return variants;
}

}  // namespace ptxgen::jit
