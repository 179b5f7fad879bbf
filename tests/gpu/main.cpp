#include <cstdio>

#include <doctest/doctest.h>

#include <ptxgen/device.hpp>

int main(int argc, char** argv) {
  using namespace ptxgen;
  constexpr int kSkipped = 77;
  if (Device::count() == 0 || Device::cuda().info().arch != Arch::sm_90a) {
    std::puts("skipped: these tests need an sm_90a GPU");
    return kSkipped;
  }
  return doctest::Context{argc, argv}.run();
}
