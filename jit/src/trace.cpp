#include "trace.hpp"

#include <cstdio>
#include <filesystem>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>

#include "environment.hpp"

namespace ptxgen::detail {

void dump_ptx(const KernelSource& source) {
  const std::filesystem::path folder = environment("PTXGEN_DUMP_DIR");
  if (folder.empty()) return;
  const std::filesystem::path name =
      formatted("{}_{:016x}.ptx", source.name, std::hash<std::string>{}(source.ptx));
  try {
    std::filesystem::create_directories(folder);
    write_file(folder / name.filename(), source.ptx);
  } catch (const std::runtime_error& error) {
    log_line(error.what());
  }
}

void log_line(std::string_view line) {
  const std::string_view setting = environment("PTXGEN_LOG");
  if (setting.empty() || setting == "0") return;
  std::fputs(formatted("ptxgen: {}\n", line).c_str(), stderr);
}

}  // namespace ptxgen::detail
