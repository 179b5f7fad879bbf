// `cache list` and `cache clear`

#include <ptxgen/support/text.hpp>

#include "command/devices.hpp"

namespace ptxgen::tools {

ExitStatus cache_list_command(const CacheFlags& flags) {
  const jit::Cache cache = cache_of(flags);
  Json entries = Json::array();
  std::uint64_t bytes = 0;
  for (const jit::CacheEntry& entry : cache.list()) {
    bytes += entry.bytes;
    entries.push_back({{"name", text_or_null(printable(entry.name))},
                       {"arch", text_or_null(printable(entry.target))},
                       {"compiler", text_or_null(printable(entry.compiler))},
                       {"bytes", entry.bytes},
                       {"state", entry.target.empty() ? "unreadable"
                                 : entry.is_pinned    ? "pinned"
                                                      : "cached"},
                       {"file", entry.file.filename()}});
  }
  print_report({{"folder", cache.folder()},
                {"cubins", entries.size()},
                {"bytes", bytes},
                {"limit_bytes", cache.max_bytes()},
                {"entries", entries}},
               flags.json);
  return ExitStatus::done;
}

ExitStatus cache_clear_command(const CacheFlags& flags) {
  const jit::Cache cache = cache_of(flags);
  print_report({{"folder", cache.folder()}, {"removed_files", cache.clear()}}, flags.json);
  return ExitStatus::done;
}

}  // namespace ptxgen::tools
