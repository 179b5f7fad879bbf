#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "json.hpp"

/// How a config says which layers a rule is for.
namespace ptxgen::checkpoint {

/// `a.b` of `a.b.c`.
[[nodiscard]] inline std::string_view parent_of(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  return name.substr(0, dot == std::string_view::npos ? 0 : dot);
}

/// Whether a layer's name fits.
using LayerTest = std::function<bool(const std::string&)>;

/// Python's re.match and re.search.
enum class Fit { at_start, anywhere };

/// Throws `invalid_argument` if it is no pattern, and so does a test that takes too many steps.
[[nodiscard]] LayerTest compile_pattern(std::string_view pattern, Fit fit = Fit::at_start);

/// The `targets` or `ignore` of compressed-tensors: names, `re:` patterns and classes of modules.
class Targets {
 public:
  explicit Targets(const Json& list);

  [[nodiscard]] bool name(const std::string& layer) const;

  /// A checkpoint does not record a layer's class, so any word without a dot may be it.
  [[nodiscard]] bool have_class() const { return have_class_; }

 private:
  std::set<std::string> names_;
  std::vector<LayerTest> patterns_;
  bool have_class_ = false;
};

}  // namespace ptxgen::checkpoint
