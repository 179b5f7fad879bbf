#pragma once

#include <map>
#include <vector>

#include "json.hpp"

namespace ptxgen::checkpoint {

/// A JSON object as Python reads it: it may have `Infinity` and `NaN`, and its keys have an order.
class PythonJson {
 public:
  using Keys = std::vector<std::string>;

  /// `what` is for errors.
  PythonJson(std::string_view text, std::string_view what);
  PythonJson(const PythonJson&) = delete;
  PythonJson& operator=(const PythonJson&) = delete;

  [[nodiscard]] const Json& root() const { return root_; }

  /// Of an object within root(), in the order of the text.
  [[nodiscard]] const Keys& keys_of(const Json& object) const;

 private:
  class Builder;

  Json root_;
  std::map<const Json::object_t*, Keys> keys_;
};

}  // namespace ptxgen::checkpoint
