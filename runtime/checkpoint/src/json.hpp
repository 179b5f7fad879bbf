#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

/// Reading JSON that anyone may have written. Whatever is wrong with it is an Error.
namespace ptxgen::checkpoint {

using Json = nlohmann::json;

inline constexpr std::size_t kLargestJson = std::size_t{64} << 20;

/// Throws if the text is what git leaves in a file's place when it is cloned without LFS.
void refuse_lfs_pointer(std::string_view text, std::string_view what);

/// Throws if the text is too long or too deep to parse, or such a pointer.
void check_before_parsing(std::string_view text, std::string_view what);

/// An object, with or without a byte order mark. `what` is for errors.
[[nodiscard]] Json parse_object(std::string_view text, std::string_view what);

/// Null if it is missing, or `object` is none.
[[nodiscard]] const Json& member(const Json& object, std::string_view key);

/// In lower case, and empty unless it is a string.
[[nodiscard]] std::string word_at(const Json& object, std::string_view key);

/// As in Python, anything is but null, false, 0, and an empty string, list or object.
[[nodiscard]] bool is_set(const Json& object, std::string_view key, bool if_missing = false);

/// The first of the members that is there. Throws unless it is a whole number.
[[nodiscard]] std::optional<std::int64_t> integer_at(const Json& object,
                                                     std::initializer_list<std::string_view> keys);

}  // namespace ptxgen::checkpoint
