#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <ptxgen/cache.hpp>

/// A cache's files. Each is `ptxgen-cache VERSION CHECKSUM`, a newline, and its content. The
/// checksum covers the file's name too.
namespace ptxgen::detail {

enum class EntryKind {
  cubin,
  pinned,
  memo,  ///< Something else that takes milliseconds to work out.
};

struct EntryName {
  std::string digest;
  EntryKind kind = EntryKind::cubin;
};

/// The content, if the file is there, whole, and written by someone who can be trusted.
[[nodiscard]] std::optional<std::string> read_entry(const jit::Cache& cache, const EntryName& name);

/// Publishes the file, and evicts others. Throws `io` if it cannot.
void write_entry(const jit::Cache& cache, const EntryName& name, std::string_view content);

/// Counts an entry as just used.
void touch_entry(const jit::Cache& cache, const EntryName& name);

struct OwnFile {
  std::filesystem::path path;
  std::uint64_t bytes = 0;
  std::filesystem::file_time_type used;
  std::optional<EntryName> name;  ///< Missing for a draft.
};

/// Most recently used first.
[[nodiscard]] std::vector<OwnFile> own_files(const jit::Cache& cache);

}  // namespace ptxgen::detail
