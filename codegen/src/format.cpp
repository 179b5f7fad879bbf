#include <ptxgen/support/format.hpp>

namespace ptxgen {

std::string formatted_list(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace ptxgen
