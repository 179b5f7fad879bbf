#include <cstdint>

#include "checkpoint/read_all.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ptxgen::test::read_all({reinterpret_cast<const char*>(data), size});
  return 0;
}
