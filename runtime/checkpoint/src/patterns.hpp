#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "json.hpp"

/// How a config says which layers a rule is for.
namespace ptxgen::checkpoint {

/// Whether a layer's name fits.
using LayerTest = std::function<bool(const std::string&)>;

/// As Python's re.match. A pattern that cannot be read throws when it is first used.
[[nodiscard]] LayerTest compile_pattern(std::string_view pattern);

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
