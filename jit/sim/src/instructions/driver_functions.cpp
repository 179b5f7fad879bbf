#include "instructions/driver_functions.hpp"

#include <cstdio>

#include <ptxgen/support/math.hpp>
#include <ptxgen/support/text.hpp>

#include "access.hpp"

namespace ptxgen::sim {
namespace {

constexpr std::size_t kLongestConversion = 4096;

class Caller {
 public:
  Caller(const Step& step, int lane, const Callee& callee)
      : step_{step}, lane_{lane}, callee_{callee} {}

  [[nodiscard]] Bits argument(std::size_t index) const {
    const Extent& parameter = callee_.parameters[index];
    return load(step_, lane_, Space::local, parameter.offset, parameter.bytes == 4 ? 4 : 8);
  }

  [[nodiscard]] Bits read(std::uint64_t address, int bytes) const {
    return load(step_, lane_, Space::generic, address, bytes);
  }

  [[nodiscard]] std::string text_at(std::uint64_t address) const {
    std::string text;
    while (const Bits c = read(address + text.size(), 1)) text += static_cast<char>(c);
    return text;
  }

 private:
  const Step& step_;
  int lane_;
  const Callee& callee_;
};

/// Formats as vprintf does, from arguments that lie one after another, each aligned to its size.
class Formatter {
 public:
  explicit Formatter(const Caller& caller) : caller_{caller}, next_{caller.argument(1)} {}

  std::string format(std::string_view rest) {
    std::string text;
    while (!rest.empty()) {
      const std::size_t start = rest.find('%');
      const std::size_t end = rest.find_first_not_of("-+ #0123456789.hlz", start + 1);
      if (start == std::string_view::npos || end == std::string_view::npos) break;
      text.append(rest.substr(0, start)).append(convert(rest.substr(start, end + 1 - start)));
      rest.remove_prefix(end + 1);
    }
    return text.append(rest);
  }

  int arguments = 0;

 private:
  Bits take(int bytes) {
    ++arguments;
    next_ = round_up(next_, bytes) + bytes;
    return caller_.read(next_ - bytes, bytes);
  }

  /// The host's printf gets a conversion that is put together here, of checked parts.
  template <class T>
  static std::string print(std::string_view conversion, const std::string& ending, T value) {
    const std::string_view flags =
        conversion.substr(0, conversion.find_first_not_of("-+ #0123456789.", 1));
    const std::string format = std::string{flags} + ending;
    std::array<char, kLongestConversion> text{};
    std::snprintf(text.data(), text.size(), format.c_str(), value);
    return text.data();
  }

  std::string convert(std::string_view conversion) {
    const std::string letter{conversion.back()};
    const auto is_one_of = [&](std::string_view letters) {
      return letters.find(letter) != std::string_view::npos;
    };
    if (letter == "%") return "%";
    if (letter == "s") return print(conversion, letter, caller_.text_at(take(8)).c_str());
    if (letter == "p") return formatted("{:#x}", take(8));
    if (letter == "c") return print(conversion, letter, static_cast<int>(take(4)));
    if (is_one_of("aAeEfFgG")) return print(conversion, letter, std::bit_cast<double>(take(8)));
    if (!is_one_of("diouxX")) return std::string{conversion};
    const int bytes = conversion.find_first_of("lz") == std::string_view::npos ? 4 : 8;
    const int bits = conversion.find('h') == std::string_view::npos ? 8 * bytes : 16;
    const Bits value = take(bytes);
    return print(conversion, "ll" + letter,
                 static_cast<long long>(is_one_of("di") ? sign_extended(value, bits)
                                                        : low_bits(value, bits)));
  }

  const Caller& caller_;
  std::uint64_t next_;
};

}  // namespace

bool is_driver_function(std::string_view name, std::size_t parameters) {
  return (name == "vprintf" && parameters == 2) || (name == "__assertfail" && parameters == 5);
}

Bits call_driver_function(const Step& step, int lane, const Callee& callee) {
  const Caller caller{step, lane, callee};
  const std::string text = caller.text_at(caller.argument(0));
  if (callee.name == "__assertfail") {
    step.report(FindingKind::trap, lane, "fails the assertion '{}' of {}:{}", printable(text),
                printable(caller.text_at(caller.argument(1))), caller.argument(2));
  }
  Formatter formatter{caller};
  step.machine.options.print(formatter.format(text));
  return formatter.arguments;
}

}  // namespace ptxgen::sim
