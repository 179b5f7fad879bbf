#pragma once

#include <string>

#include <ptxgen/device.hpp>
#include <ptxgen/support/format.hpp>

namespace ptxgen::detail {

/// Only the device knows which clusters it can hold, and only once their kernel is loaded: a green
/// context may have no group of more than two SMs. Whoever chose the config can then choose again.
class NoRoomForCluster : public Error {
 public:
  NoRoomForCluster(const Device& device, const std::string& config)
      : Error{ErrorCode::unsupported,
              formatted("the config is {}, but {} has no room for one such cluster", config,
                        device.info().name)} {}
};

}  // namespace ptxgen::detail
