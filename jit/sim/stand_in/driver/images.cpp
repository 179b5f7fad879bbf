#include "driver/images.hpp"

#include <elf.h>
#include <fatbinary_section.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include <ptxgen/support/fail.hpp>

#include "driver/cubin_ptx.hpp"

namespace ptxgen::stand_in {
namespace {

// NVIDIA does not document fat binaries. This is what nvcc 13.0 writes.

struct FatHeader {
  static constexpr std::string_view kMagic = "\x50\xed\x55\xba";

  std::uint64_t magic_and_version;
  std::uint64_t bytes;  ///< Of the entries that follow.
};

struct FatEntry {
  static constexpr std::uint16_t kPtx = 1;
  static constexpr std::uint64_t kLz4 = 0x2000;
  static constexpr std::uint64_t kZstd = 0x8000;
  static constexpr std::uint64_t kForOneArch = 0x100000;
  static constexpr std::uint64_t kForFamily = 0x200000;

  std::uint16_t kind;
  std::uint32_t header_bytes;
  std::uint64_t padded_bytes;
  std::uint32_t compressed_bytes;
  std::array<std::uint32_t, 2> unknown;
  std::uint32_t sm;
  std::uint64_t name;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t plain_bytes;

  [[nodiscard]] std::string target() const {
    return formatted("sm_{}{}", sm, flags & kForOneArch ? "a" : flags & kForFamily ? "f" : "");
  }
};

constexpr std::uint64_t kMostPtxBytes = 1 << 30;

template <class T>
T read(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// It stops at the first difference, so it does not read past the end of a short text.
bool starts_with(const char* image, std::string_view magic) {
  return std::strncmp(image, magic.data(), magic.size()) == 0;
}

void expect_intact(bool condition) {
  if (!condition) fail(ErrorCode::unsupported, "a fat binary is damaged, or of an unknown format");
}

std::string text_of(const char* start) {
  const auto entry = read<FatEntry>(start);
  const char* payload = start + entry.header_bytes;
  if ((entry.flags & (FatEntry::kZstd | FatEntry::kLz4)) == 0)
    return {payload, strnlen(payload, entry.padded_bytes)};

  expect_intact(entry.compressed_bytes <= entry.padded_bytes && entry.plain_bytes <= kMostPtxBytes);
  std::string text(entry.plain_bytes, '\0');
  const std::size_t bytes =
      (entry.flags & FatEntry::kZstd) != 0
          ? ZSTD_decompress(text.data(), text.size(), payload, entry.compressed_bytes)
          : LZ4_decompress_safe(payload, text.data(), static_cast<int>(entry.compressed_bytes),
                                static_cast<int>(text.size()));
  expect_intact(bytes == text.size());
  text.resize(std::strlen(text.c_str()));
  return text;
}

/// Where its entries of PTX start, by their targets.
std::vector<std::pair<std::string, const char*>> list_ptx(const char* fat) {
  std::vector<std::pair<std::string, const char*>> found;
  const char* next = fat + sizeof(FatHeader);
  for (std::uint64_t left = read<FatHeader>(fat).bytes; left != 0;) {
    expect_intact(left >= sizeof(FatEntry));
    const auto entry = read<FatEntry>(next);
    const std::uint64_t bytes = entry.header_bytes + entry.padded_bytes;
    expect_intact(entry.header_bytes >= sizeof entry && entry.padded_bytes < left && bytes <= left);
    if (entry.kind == FatEntry::kPtx) found.emplace_back(entry.target(), next);
    next += bytes;
    left -= bytes;
  }
  return found;
}

std::string ptx_in_fat_binary(const char* fat, Arch arch) {
  const auto all = list_ptx(fat);
  if (all.empty()) {
    fail(ErrorCode::unsupported,
         "the program has machine code for this kernel but no PTX, which is what the simulator "
         "runs. Build it with -arch={}, or with code=compute_NN in -gencode, and without -rdc",
         to_string(arch));
  }
  const char* best = nullptr;
  Arch best_target = Arch::sm_50;
  for (const Arch target : all_archs()) {
    const auto found =
        std::ranges::find(all, to_string(target), [](const auto& each) { return each.first; });
    if (found == all.end() || !can_run(arch, target) || !can_run(target, best_target)) continue;
    best = found->second;
    best_target = target;
  }
  if (best == nullptr) {
    fail(ErrorCode::unsupported,
         "the program's PTX is for {0}, but the simulated GPU is {1}. Give --arch {0}",
         all.back().first, to_string(arch));
  }
  return text_of(best);
}

std::string_view whole_cubin(const char* image) {
  const auto header = read<Elf64_Ehdr>(image);
  return {image, std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                          header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr))};
}

}  // namespace

std::string ptx_in(const void* image, Arch arch) {
  const auto* bytes = static_cast<const char*>(image);
  constexpr auto kWrapperMagic = std::bit_cast<std::array<char, 4>>(FATBINC_MAGIC);
  if (starts_with(bytes, {kWrapperMagic.data(), kWrapperMagic.size()}))
    return ptx_in(read<__fatBinC_Wrapper_t>(bytes).data, arch);
  if (starts_with(bytes, FatHeader::kMagic)) return ptx_in_fat_binary(bytes, arch);
  return starts_with(bytes, ELFMAG) ? ptx_in_cubin(whole_cubin(bytes)) : bytes;
}

}  // namespace ptxgen::stand_in
