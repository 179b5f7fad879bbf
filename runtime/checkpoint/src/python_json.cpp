#include "python_json.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <ptxgen/support/fail.hpp>

namespace ptxgen::checkpoint {

/// Hears what RapidJSON's reader finds, since Json's own parser takes no `Infinity`.
class PythonJson::Builder {
 public:
  explicit Builder(PythonJson& result) : result_{result} {}

  // NOLINTBEGIN(readability-identifier-naming)
  bool Null() { return add({}); }
  bool Bool(bool value) { return add(value); }
  bool Int(int value) { return add(value); }
  bool Uint(unsigned value) { return add(value); }
  bool Int64(std::int64_t value) { return add(value); }
  bool Uint64(std::uint64_t value) { return add(value); }
  bool Double(double value) { return add(value); }
  bool String(const char* text, unsigned size, bool /*copy*/) {
    return add(std::string{text, size});
  }
  /// Only an option that is not set gives these.
  static bool RawNumber(const char* /*text*/, unsigned /*size*/, bool /*copy*/) { return false; }

  bool Key(const char* text, unsigned size, bool /*copy*/) {
    key_.assign(text, size);
    if (!open_.back()->contains(key_)) keys_of_last().push_back(key_);
    return true;
  }
  bool StartObject() {
    open_.push_back(&(next() = Json::object()));
    // It may have the address of one that a repeated key has replaced.
    keys_of_last().clear();
    return true;
  }
  bool StartArray() {
    open_.push_back(&(next() = Json::array()));
    return true;
  }
  bool EndObject(unsigned count) { return EndArray(count); }
  bool EndArray(unsigned /*count*/) {
    open_.pop_back();
    return true;
  }
  // NOLINTEND(readability-identifier-naming)

 private:
  Json& next() {
    if (open_.empty()) return result_.root_;
    return open_.back()->is_array() ? open_.back()->emplace_back() : (*open_.back())[key_];
  }
  bool add(Json value) {
    next() = std::move(value);
    return true;
  }
  Keys& keys_of_last() { return result_.keys_[open_.back()->get_ptr<const Json::object_t*>()]; }

  PythonJson& result_;
  std::vector<Json*> open_;
  std::string key_;
};

PythonJson::PythonJson(std::string_view text, std::string_view what) {
  check_before_parsing(text, what);
  rapidjson::MemoryStream bytes{text.data(), text.size()};
  // This stream passes over a byte order mark.
  rapidjson::EncodedInputStream<rapidjson::UTF8<>, rapidjson::MemoryStream> stream{bytes};
  Builder builder{*this};
  const rapidjson::ParseResult result =
      rapidjson::Reader{}.Parse<rapidjson::kParseNanAndInfFlag>(stream, builder);
  require(!result.IsError(), "{} is not JSON, at byte {}: {}", what, result.Offset(),
          rapidjson::GetParseError_En(result.Code()));
  require(root_.is_object(), "{} is not a JSON object", what);
}

const PythonJson::Keys& PythonJson::keys_of(const Json& object) const {
  return keys_.at(object.get_ptr<const Json::object_t*>());
}

}  // namespace ptxgen::checkpoint
