#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ptxgen::detail {

/// An open file, or none if the number is negative.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_{number} {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  [[nodiscard]] bool write(std::string_view bytes) const;

  /// All of it, from its start, unless that fails or is more than `limit`.
  [[nodiscard]] std::optional<std::string> read(std::size_t limit) const;

 private:
  int number_;
};

/// What `errno` says.
[[nodiscard]] std::string last_error_text();

}  // namespace ptxgen::detail
