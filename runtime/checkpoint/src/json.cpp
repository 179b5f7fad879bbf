#include "json.hpp"

#include <ptxgen/detail/json_depth.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::checkpoint {

void refuse_lfs_pointer(std::string_view text, std::string_view what) {
  require(!text.starts_with("version https://git-lfs"),
          "{} is a git-LFS pointer, and not the file itself; fetch that with `git lfs pull`", what);
}

void check_before_parsing(std::string_view text, std::string_view what) {
  constexpr int kDeepestNesting = 64;
  refuse_lfs_pointer(text, what);
  require(text.size() <= kLargestJson, "{} has {} bytes, but the limit is {}", what, text.size(),
          kLargestJson);
  require(!detail::nests_deeper_than(text, kDeepestNesting), "{} nests more than {} deep", what,
          kDeepestNesting);
}

Json parse_object(std::string_view text, std::string_view what) {
  check_before_parsing(text, what);
  try {
    Json object = Json::parse(text);
    require(object.is_object(), "{} is not a JSON object", what);
    return object;
  } catch (const Json::exception& error) {
    fail(ErrorCode::invalid_argument, "{} is not JSON: {}", what,
         printable(std::string_view{error.what()}.substr(0, 200)));
  }
}

const Json& member(const Json& object, std::string_view key) {
  static const Json null;
  const auto found = object.find(std::string{key});
  return found == object.end() ? null : *found;
}

std::string word_at(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_string() ? lower_case(value.get_ref<const std::string&>()) : "";
}

bool is_set(const Json& object, std::string_view key, bool if_missing) {
  if (!object.contains(key)) return if_missing;
  const Json& value = member(object, key);
  return !value.empty() && value != false && value != 0 && value != Json("");
}

std::optional<std::int64_t> integer_at(const Json& object,
                                       std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    const Json& value = member(object, key);
    if (value.is_null()) continue;
    require(value.is_number_integer(), "{} is not a whole number", key);
    return value.get<std::int64_t>();
  }
  return std::nullopt;
}

}  // namespace ptxgen::checkpoint
