#include "command/arguments.hpp"

#include <algorithm>
#include <bit>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>
#include <ptxgen/support/text.hpp>

#include "command/flags.hpp"

namespace ptxgen::tools {
namespace {

constexpr std::size_t kMostAxes = 8;

/// Takes what comes before the next `separator`, which must be there, off `text`.
std::string take(std::string_view& text, std::string_view separator, std::string_view missing) {
  const std::size_t at = lower_case(text).find(separator);
  require(at != std::string::npos, "{} is missing", missing);
  std::string taken{text.substr(0, at + separator.size() - 1)};
  text.remove_prefix(at + separator.size());
  return taken;
}

/// Takes a type off the end of `text`, if one is there. Any other colon belongs to a file's name.
std::optional<Element> take_last_type(std::string_view& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::optional<Element> element = Element::named(text.substr(colon + 1));
  if (element) text = text.substr(0, colon);
  return element;
}

NpyArray read_as(const std::string& path, const std::optional<Element>& wanted) {
  NpyArray array = NpyArray::read(path);
  if (!wanted) return array;
  if (wanted->is_float() && array.element.is_float()) return array.converted(wanted->dtype);
  require(wanted->kind == array.element.kind && wanted->bytes == array.element.bytes,
          "{} has another type, and only floating-point numbers are converted", path);
  return array;
}

template <class T>
std::string bytes_of(const T& value, std::size_t count = sizeof(T)) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
  return std::string{bytes.begin(), bytes.end()}.substr(0, count);
}

/// Untyped bits are taken for a float if the text is not a whole number.
Element element_for(ptx::Type type, std::string_view text) {
  const std::string name{to_string(type)};
  const bool is_fraction = text.find('.') != std::string_view::npos && name.starts_with('b');
  const std::optional<Element> element =
      Element::named(is_fraction && !is_float(type) ? "f" + name.substr(1) : name);
  require(element.has_value(), "a number for a .{} must name its type, as in u32:7", name);
  return element.value_or(Element{});
}

}  // namespace

KernelArguments::KernelArguments(Device device, const ptx::ir::Function& kernel,
                                 const std::vector<std::string>& texts)
    : device_{std::move(device)} {
  std::string listed;
  for (const ptx::ir::Variable& parameter : kernel.parameters)
    listed += formatted("\n  {} (.{}, {} bytes)", parameter.name, to_string(parameter.type),
                        parameter.bytes());
  require(texts.size() == kernel.parameters.size(), "there are {} --arg flags, but {} takes {}{}",
          texts.size(), kernel.name, kernel.parameters.size(), listed);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    try {
      arguments_.push_back(argument(texts[i], kernel.parameters[i]));
    } catch (const Error& error) {
      fail(error.code(), "--arg '{}' for {}: {}", printable(texts[i]), kernel.parameters[i].name,
           error.what());
    }
  }
}

std::string KernelArguments::argument(std::string_view text, const ptx::ir::Variable& parameter) {
  std::string bytes;
  std::size_t alignment = std::max(parameter.alignment, 1);
  if (!parameter.length) {
    bytes = field(text, parameter.type);
    alignment = 1;
  }
  for (const std::string_view each : split(parameter.length ? text : "", ",")) {
    const std::string next = field(trim(each), std::nullopt);
    bytes.resize(round_up(bytes.size(), std::min(next.size(), alignof(TensorMap))));
    bytes += next;
  }
  const auto wanted = static_cast<std::size_t>(parameter.bytes());
  require(bytes.size() == wanted || round_up(bytes.size(), alignment) == wanted,
          "it has {} bytes, but the parameter has {}", bytes.size(), wanted);
  bytes.resize(wanted);
  return bytes;
}

std::string KernelArguments::field(std::string_view text, std::optional<ptx::Type> type) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    require(!lower_case(text).ends_with(".npy"), "an array needs in:, out: or inout: before it");
    require(type.has_value(), "a field of a struct must name its type, as in u32:7");
    const Element element = element_for(type.value_or(ptx::Type::b32), text);
    return bytes_of(element.parse(text), element.bytes);
  }
  const std::string kind = lower_case(text.substr(0, colon));
  if (const std::optional<Element> element = Element::named(kind))
    return bytes_of(element->parse(text.substr(colon + 1)), element->bytes);
  if (kind == "map") return tensor_map(text.substr(colon + 1));
  return bytes_of(add_array(text).buffer.data());
}

std::string KernelArguments::tensor_map(std::string_view text) {
  TensorMapSpec spec;
  const std::vector<std::int64_t> box =
      parse_sizes("the box", take(text, ":", "the swizzle"), spec.axes.size());
  const auto narrow = [](std::int64_t size) {
    return static_cast<int>(std::min<std::int64_t>(size, 1 << 30));
  };
  spec.swizzle_bytes = narrow(parse_sizes("the swizzle", take(text, ":", "the array"), 1).front());
  const Array& array = add_array(text);
  const std::vector<std::int64_t>& shape = array.content.shape;
  require(box.size() == shape.size(), "the box has {} axes, but the array has {}", box.size(),
          shape.size());
  spec.start = array.buffer.data();
  spec.element_bytes = array.content.element.bytes;
  std::int64_t stride = spec.element_bytes;
  for (std::size_t i = 0; i < box.size(); ++i) {
    const std::size_t axis = box.size() - 1 - i;
    spec.axes[i] = {shape[axis], narrow(box[axis]), stride};
    stride *= shape[axis];
  }
  return bytes_of(device_.tensor_map(spec));
}

const KernelArguments::Array& KernelArguments::add_array(std::string_view text) {
  const std::string kind = lower_case(take(text, ":", "the array"));
  Array array;
  if (kind == "zeros") {
    array.content = NpyArray::zeros({'u', 1}, parse_sizes("the size", text, 1));
  } else if (kind == "out") {
    const std::string_view shape = text.substr(text.rfind(':') + 1);
    text = text.substr(0, text.rfind(':'));
    const std::optional<Element> element = take_last_type(text);
    require(element.has_value(), "it must look like out:y.npy:f32:64x128");
    array = {
        NpyArray::zeros(element.value_or(Element{}), parse_sizes("the shape", shape, kMostAxes)),
        std::string{text}};
  } else {
    require(kind == "in" || kind == "inout",
            "'{}' is none of in, out, inout, zeros and map, and no type", printable(kind));
    const std::optional<Element> element = take_last_type(text);
    const std::string path =
        kind == "in" ? std::string{text} : take(text, ".npy:", "the file to write");
    array = {read_as(path, element), std::string{kind == "in" ? "" : text}};
  }
  if (kind == "out" || kind == "inout") {
    require(!array.output.empty(), "the file to write is missing");
    require(std::ranges::count(arrays_, array.output, &Array::output) == 0,
            "another argument is saved to {}", array.output);
    check_output_path(array.output);
  }
  array.buffer = device_.allocate(array.content.data.size());
  device_.upload(array.buffer, array.content.data.data(), array.buffer.size());
  return arrays_.emplace_back(std::move(array));
}

std::vector<Function::Argument> KernelArguments::bytes() const {
  std::vector<Function::Argument> all;
  all.reserve(arguments_.size());
  for (const std::string& each : arguments_) all.push_back(std::as_bytes(std::span{each}));
  return all;
}

std::vector<std::string> KernelArguments::save() {
  std::vector<std::string> files;
  for (Array& array : arrays_) {
    if (array.output.empty()) continue;
    device_.download(array.content.data.data(), array.buffer, array.buffer.size());
    detail::write_file(array.output, array.content.to_file());
    files.push_back(array.output);
  }
  return files;
}

}  // namespace ptxgen::tools
