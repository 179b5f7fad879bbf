#include <ptxgen/detail/files.hpp>

#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

TEST_CASE("writing replaces a file whole, through a link too, and leaves nothing else") {
  const ScratchFolder folder;
  std::filesystem::create_symlink(folder.write("résumé 1.txt", "a long first text"),
                                  folder / "link");
  detail::write_file(folder / "link", "second");
  CHECK(folder.read("résumé 1.txt") == "second");
  CHECK(folder.count_files() == 2);
}

TEST_CASE("a file that cannot be written or read is named, with the cause") {
  const ScratchFolder folder;
  CHECK_REFUSED("missing/out: No such file", detail::write_file(folder / "missing/out", "text"));
  CHECK_REFUSED("io: cannot write /dev/full: No space", detail::write_file("/dev/full", "text"));
  CHECK_REFUSED("absent: No such file", detail::read_file(folder / "absent", 10));
  CHECK_REFUSED("Is a directory", detail::read_file(folder / "", 10));
  CHECK_REFUSED("has 11 bytes, but the limit is 10",
                detail::read_file(folder.write("long", "eleven here"), 10));
  CHECK_REFUSED("longer than the limit", detail::read_file("/dev/zero", 10));
}

}  // namespace
}  // namespace ptxgen::test
