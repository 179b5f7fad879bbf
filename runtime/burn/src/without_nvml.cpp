// For a build inside another project, whose toolkit lacks NVML's header.

#include "nvml.hpp"

namespace ptxgen::burn_detail {

Sensors open_nvml(const std::string& /*bus_id*/) {
  throw Error{ErrorCode::unavailable, "ptxgen was built without nvml.h"};
}

}  // namespace ptxgen::burn_detail
