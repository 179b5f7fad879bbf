#include <ptxgen/detail/files.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include <ptxgen/support/format.hpp>

#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("writing replaces a file whole, through a link too, and leaves nothing else") {
  const ScratchFolder folder;
  std::filesystem::create_symlink(folder.write("résumé 1.txt", "a long first text"),
                                  folder / "link");
  detail::write_file(folder / "link", "second");
  CHECK(folder.read("résumé 1.txt") == "second");
  CHECK(folder.count_files() == 2);
}

TEST_CASE("a link to a file that is not there yet stays a link, and a loop of links is refused") {
  const ScratchFolder folder;
  fs::create_symlink("later", folder / "link");
  detail::write_file(folder / "link", "text");
  CHECK(folder.read("later") == "text");
  fs::create_symlink("loop", folder / "loop");
  CHECK_REFUSED("loop: Too many levels", detail::write_file(folder / "loop", "text"));
}

TEST_CASE("writing never touches the unfinished file of a process with the same id") {
  const ScratchFolder folder;
  std::string name;
  detail::write_file(folder / "a", [&](detail::FileWriter&) {
    name = fs::directory_iterator { folder / "" } -> path().filename();
  });
  // Names made from this process's id and a count would be among these.
  const std::size_t count_start = name.find_last_of('-') + 1;
  const long count = std::min(std::strtol(name.c_str() + count_start, nullptr, 10), 1L << 30);
  for (int i = 0; i < 4; ++i)
    fs::create_symlink("a", folder / formatted("{}{}.tmp", name.substr(0, count_start), count + i));
  detail::write_file(folder / "b", "second");
  CHECK(folder.read("a") == "");
  CHECK(folder.count_files() == 6);
}

TEST_CASE("a file that is written again keeps its mode") {
  const ScratchFolder folder;
  const std::string path = folder.write("file", "first");
  for (const fs::perms mode :
       {fs::perms{0600}, fs::perms{0775}, fs::perms{0666}, fs::perms{0440}}) {
    fs::permissions(path, mode);
    detail::write_file(path, "again");
    CHECK(fs::status(path).permissions() == mode);
  }
}

TEST_CASE("the name of a descriptor is written to where the descriptor stands") {
  for (const int flag : {O_APPEND, 0}) {
    const ScratchFolder folder;
    const int log = open(folder.write("log", "").c_str(), O_WRONLY | flag);
    const std::string name = formatted("/dev/fd/{}", log);
    fs::create_symlink(name, folder / "link");
    CHECK(write(log, "1", 1) == 1);
    detail::write_file(name, "2");
    detail::write_file(folder / "link", "3");
    CHECK(write(log, "4", 1) == 1);
    CHECK_REFUSED("Illegal seek",
                  detail::write_file(name, [](detail::FileWriter& file) { file.seek(0); }));
    close(log);
    CHECK(folder.read("log") == "1234");
  }
}

TEST_CASE("those who lock a file take turns, and leave no lock behind") {
  const ScratchFolder folder;
  const std::string path = folder.write("tally", "");
  fs::create_symlink(path, folder / "link");
  {
    std::vector<std::jthread> threads;
    for (const std::string& name : {path, path, path, folder / "link"}) {
      threads.emplace_back([&, name] {
        for (int i = 0; i < 25; ++i)
          detail::with_file_locked(name,
                                   [&] { detail::write_file(name, folder.read("tally") + '|'); });
      });
    }
  }
  CHECK(folder.read("tally").size() == 100);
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
