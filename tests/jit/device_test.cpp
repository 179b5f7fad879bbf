#include <cstdlib>
#include <thread>

#include <ptxgen/detail/shared_library.hpp>
#include <ptxgen/kernels/lcg.hpp>

#include "support/checks.hpp"
#include "support/process.hpp"
#include "support/recording_backend.hpp"
#include "support/sample_module.hpp"

namespace ptxgen::test {
namespace {

TEST_CASE_FIXTURE(RecordingDevice, "a module compiles once, however many threads ask") {
  const KernelSource source = generate_lcg(Arch::sm_80);
  {
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread{[&] { CHECK(device.load(source).source().name == "lcg_burn"); }};
    }
  }
  CHECK(backend->calls == "compile ");
  static_cast<void>(device.load(generate_lcg(Arch::sm_90)));
  CHECK(device.compile_count() == 2);
}

TEST_CASE_FIXTURE(RecordingDevice, "the kernels of one module share its compile") {
  for (const KernelSource& kernel : generate_sample_module()) {
    CHECK(device.load(kernel).source().name == kernel.name);
  }
  CHECK(device.compile_count() == 1);
}

TEST_CASE_FIXTURE(RecordingDevice, "a compile that failed is tried again") {
  backend->fail_to_compile = true;
  CHECK_REFUSED("compile_failed", device.load(generate_lcg(Arch::sm_80)));
  backend->fail_to_compile = false;
  CHECK_REFUSED("no error", device.load(generate_lcg(Arch::sm_80)));
}

TEST_CASE_FIXTURE(RecordingDevice, "a kernel for another GPU is refused by name") {
  CHECK_REFUSED("lcg_burn is written for sm_120, but the device is sm_90a",
                device.load(generate_lcg(Arch::sm_120)));
}

TEST_CASE_FIXTURE(RecordingDevice, "a launch is checked against the kernel's parameters") {
  const Function lcg = device.load(generate_lcg(Arch::sm_80));
  void* data = nullptr;
  CHECK_REFUSED("takes 3 arguments, but got 2", lcg({}, data, 1U));
  CHECK_REFUSED("argument words of lcg_burn has 8 bytes, but needs 4", lcg({}, data, 1UL, 1U));
  CHECK_REFUSED("grid is 0x1x1", lcg({.grid = 0}, data, 1U, 1U));
  CHECK_REFUSED("block has 2048 threads", lcg({.block = {64, 32}}, data, 1U, 1U));
  CHECK(backend->launches.empty());
  lcg({.grid = 3, .block = 64}, data, 5U, 7U);
  CHECK(backend->launches.at(0).argument<std::uint32_t>("rounds") == 7);
}

TEST_CASE_FIXTURE(RecordingDevice, "copies stay within buffers, and a buffer is freed once") {
  {
    Buffer first = device.allocate(8);
    const Buffer buffer = std::move(first);
    char bytes[9] = "12345678";
    CHECK_REFUSED("bytes is 9, but the destination has 8", device.upload(buffer, bytes, 9));
    CHECK_REFUSED("offset is 6 and bytes is 3", buffer.span().subspan(6, 3));
    device.upload(buffer, bytes, 8);
    device.download(bytes, buffer.span().subspan(6), 2);
    CHECK(std::string{bytes} == "78345678");
  }
  CHECK(backend->calls == "allocate upload download free ");
}

TEST_CASE_FIXTURE(RecordingDevice,
                  "PTXGEN_DUMP_DIR gets each kernel, and a bad folder does no harm") {
  const ScratchFolder folder;
  setenv("PTXGEN_DUMP_DIR", (folder / "").c_str(), 1);
  static_cast<void>(device.load(generate_lcg(Arch::sm_80)));
  CHECK(folder.count_files() == 1);
  setenv("PTXGEN_DUMP_DIR", folder.write("a file", "").c_str(), 1);
  CHECK_REFUSED("no error", device.load(generate_lcg(Arch::sm_86)));
  unsetenv("PTXGEN_DUMP_DIR");
}

TEST_CASE("a missing library or symbol is named") {
  CHECK_REFUSED("unavailable: cannot open the widget: libno-such-widget.so",
                detail::SharedLibrary{"the widget", {"libno-such-widget.so"}});
  const detail::SharedLibrary maths{"maths", {"libno-such-widget.so", "libm.so.6"}};
  double (*function)(double) = nullptr;
  CHECK_REFUSED("it lacks no_such_function", maths.bind(function, "no_such_function"));
  maths.bind(function, "sqrt");
  CHECK(function(9) == 3);
}

}  // namespace
}  // namespace ptxgen::test
