#pragma once

#include <string>
#include <string_view>

namespace ptxgen::detail {

/// The XXH128 of the bytes, as 32 hexadecimal digits.
[[nodiscard]] std::string digest_of(std::string_view bytes);

/// Of a list of fields. Stored entries are named by it, so it must never change.
class Digest {
 public:
  Digest& add(std::string_view field) {
    fields_ += digest_of(field);
    return *this;
  }

  [[nodiscard]] std::string text() const { return digest_of(fields_); }

 private:
  std::string fields_;
};

/// Differs between any two builds whose generators or planners differ.
extern const std::string_view kBuildDigest;

}  // namespace ptxgen::detail
