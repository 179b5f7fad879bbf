// Runs the sample module's `complain` in the given mode, and exits with 1 if the launch fails.

#include <iostream>
#include <string>

#include <ptxgen/device.hpp>

#include "support/sample_module.hpp"

int main(int argc, char** argv) try {
  const ptxgen::Device device = ptxgen::Device::cuda();
  const auto mode = static_cast<std::uint32_t>(argc > 1 ? std::stoi(argv[1]) : 0);
  device.load(ptxgen::test::generate_sample_module().at(2))({}, mode);
  device.synchronize();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
