#include "command/burn_options.hpp"

#include <charconv>
#include <cmath>
#include <map>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::tools {
namespace {

struct Quantity {
  double number = 0;
  std::string unit;
};

std::optional<Quantity> parse_quantity(std::string_view text) {
  text = trim(text);
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(std::to_address(text.begin()), end, number);
  if (error != std::errc{} || !std::isfinite(number)) return std::nullopt;
  return Quantity{number, lower_case(trim({rest, end}))};
}

void read_time(std::string_view text, BurnOptions& options) {
  const std::map<std::string, double> seconds{
      {"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
  const auto time = parse_quantity(text);
  if (!time || !seconds.contains(time->unit)) {
    fail(ErrorCode::invalid_argument, "--seconds is '{}', but must look like 90, 10m or 1h",
         printable(text));
  }
  if (time->number > 0) options.seconds = time->number * seconds.at(time->unit);
  require(options.seconds <= BurnOptions::kMostSeconds, "--seconds is {}, but the limit is 366d",
          trim(text));
}

void read_size(std::string_view text, BurnOptions& options) {
  constexpr double kMoreThanAnyGpu = 0x1p40;
  const auto size = parse_quantity(text);
  if (!size || !(size->unit.empty() || size->unit == "mb" || size->unit == "%")) {
    fail(ErrorCode::invalid_argument, "--size-mb is '{}', but must look like 4096 or 90%",
         printable(text));
  }
  if (size->number <= 0) return;
  if (size->unit == "%") {
    require(size->number <= 100, "--size-mb is {}, but the limit is 100%", trim(text));
    options.memory_share = size->number / 100;
  } else {
    options.buffer_bytes =
        static_cast<std::size_t>(std::min(size->number, kMoreThanAnyGpu) * 0x1p20);
  }
}

}  // namespace

BurnOptions burn_options_of(const BurnFlags& flags) {
  constexpr std::array<std::string_view, 3> kBackends{"driver-ptx", "cublaslt", "native"};
  constexpr std::array<std::string_view, 2> kInjections{"bit", "nan"};
  BurnOptions options;
  read_time(flags.time, options);
  read_size(flags.size, options);
  for (const std::string& name : flags.profiles) {
    if (lower_case(name) == "all") {
      std::ranges::copy(all_burn_profiles(), std::back_inserter(options.profiles));
    } else {
      options.profiles.push_back(parse_burn_profile(name));
    }
  }
  options.backend = static_cast<BurnBackend>(index_of_name("--backend", flags.backend, kBackends));
  if (!flags.injection.empty()) {
    options.injection = {index_of_name("--inject-fault", flags.injection, kInjections) == 1,
                         flags.injected_sm};
  }
  return options;
}

}  // namespace ptxgen::tools
