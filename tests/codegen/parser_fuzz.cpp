// A libFuzzer target. docs/testing.md says how to run it.

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "support/round_trip.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string fault =
      ptxgen::test::round_trip_fault({reinterpret_cast<const char*>(data), size});
  if (fault.empty()) return 0;
  std::fputs(fault.c_str(), stderr);
  std::abort();
}
