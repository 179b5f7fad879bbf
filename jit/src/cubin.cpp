// Reads what a cubin says about its kernels. It is an ELF file, whose `.nv.info` sections are lists
// of attributes. NVIDIA does not document those; the numbers are as CUDA 12 and 13 write them.

#include <ptxgen/cubin.hpp>

#include <elf.h>

#include <algorithm>
#include <cstring>

#include <ptxgen/detail/cubin_sections.hpp>
#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "compile/log.hpp"

namespace ptxgen::jit {
namespace {

enum Attribute : std::uint8_t {
  kIsSpecific = 0x09,  // In `.nv.compat`.
  kRequiredThreads = 0x10,
  kStackBytes = 0x12,
  kParameter = 0x17,
  kRegisters = 0x2f,
  kClusterShape = 0x3d,
  kLargeParameter = 0x45,
};

constexpr int kKernelSymbol = 0x10;
constexpr int kReservedSharedBytes = 1024;

void check(bool is_sound) { require(is_sound, "the cubin is cut short or damaged"); }

template <class T>
T read_at(std::string_view bytes, std::uint64_t offset) {
  check(offset <= bytes.size() && sizeof(T) <= bytes.size() - offset);
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

std::string_view name_at(std::string_view table, std::uint64_t offset) {
  const std::size_t end = table.find('\0', offset);
  check(end != std::string_view::npos);
  return table.substr(offset, end - offset);
}

/// An attribute is a format, its number, and two bytes: its value, or the length of that.
template <class Visit>
void for_each_attribute(std::string_view section, const Visit& visit) {
  constexpr int kHasLength = 4;
  while (!section.empty()) {
    const std::size_t length = read_at<std::uint16_t>(section, 2);
    const bool has_length = section[0] == kHasLength;
    visit(static_cast<std::uint8_t>(section[1]),
          has_length ? section.substr(4, length) : section.substr(2, 2));
    section.remove_prefix(std::min(section.size(), has_length ? 4 + length : 4));
  }
}

int product_of_three(std::string_view words) {
  const auto word = [&](int i) { return read_at<std::uint32_t>(words, 4 * i); };
  return static_cast<int>(word(0) * word(1) * word(2));
}

class Elf {
 public:
  explicit Elf(std::string_view bytes) : bytes_{bytes} {
    require(bytes.starts_with(ELFMAG),
            "the bytes are no cubin: they do not start as an ELF file does");
    header_ = read_at<Elf64_Ehdr>(bytes, 0);
    require(header_.e_machine == EM_CUDA && header_.e_ident[EI_CLASS] == ELFCLASS64,
            "the bytes are no cubin: they are an ELF file for another machine");
    static_cast<void>(slice(header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr)));
    const std::string_view table = slice(header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr));
    const auto section = [&](std::size_t i) {
      return read_at<Elf64_Shdr>(table, i * sizeof(Elf64_Shdr));
    };
    const Elf64_Shdr names = section(header_.e_shstrndx);
    for (std::size_t i = 0; i < header_.e_shnum; ++i)
      sections_.emplace(name_at(slice(names.sh_offset, names.sh_size), section(i).sh_name),
                        section(i));
  }

  [[nodiscard]] int sm() const {
    return static_cast<int>(header_.e_flags >> (is_new() ? 8 : 0) & 0xff);
  }

  [[nodiscard]] bool is_specific() const {
    bool found = (header_.e_flags & (is_new() ? 0x8 : 0x800)) != 0;
    for_each_attribute(content(".nv.compat"), [&](int attribute, std::string_view value) {
      if (attribute == kIsSpecific) found = read_at<char>(value, 0) != 0;
    });
    return found;
  }

  [[nodiscard]] std::vector<KernelInfo> kernels() const {
    std::map<std::uint32_t, KernelInfo> by_symbol;
    const std::string_view symbols = content(".symtab");
    for (std::uint32_t i = 0; i < symbols.size() / sizeof(Elf64_Sym); ++i) {
      const auto symbol = read_at<Elf64_Sym>(symbols, i * sizeof(Elf64_Sym));
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & kKernelSymbol) != 0)
        by_symbol[i] = kernel_called(std::string{name_at(content(".strtab"), symbol.st_name)});
    }
    for_each_attribute(content(".nv.info"), [&](int attribute, std::string_view value) {
      if (attribute != kRegisters && attribute != kStackBytes) return;
      const auto kernel = by_symbol.find(read_at<std::uint32_t>(value, 0));
      if (kernel == by_symbol.end()) return;
      (attribute == kRegisters ? kernel->second.registers : kernel->second.stack_bytes) =
          read_at<int>(value, 4);
    });
    std::vector<KernelInfo> all;
    for (auto& [symbol, kernel] : by_symbol) {
      if (kernel.name != detail::kCarrierKernel) all.push_back(std::move(kernel));
    }
    std::ranges::sort(all, {}, &KernelInfo::name);
    return all;
  }

  [[nodiscard]] std::string_view content(std::string_view name) const {
    const auto found = sections_.find(name);
    return found == sections_.end() ? "" : slice(found->second.sh_offset, found->second.sh_size);
  }

 private:
  [[nodiscard]] bool is_new() const { return header_.e_ident[EI_ABIVERSION] >= 8; }

  [[nodiscard]] std::string_view slice(std::uint64_t offset, std::uint64_t size) const {
    check(offset <= bytes_.size() && size <= bytes_.size() - offset);
    return bytes_.substr(offset, size);
  }

  [[nodiscard]] KernelInfo kernel_called(const std::string& name) const {
    KernelInfo kernel{name};
    for_each_attribute(content(".nv.info." + name), [&](int attribute, std::string_view value) {
      if (attribute == kRequiredThreads) kernel.block_size = product_of_three(value);
      if (attribute == kClusterShape) kernel.cluster_size = read_at<int>(value, 0);
      if (attribute != kParameter && attribute != kLargeParameter) return;
      const std::size_t place = read_at<std::uint16_t>(value, 4);
      const auto word = read_at<std::uint32_t>(value, 8);
      kernel.parameter_bytes.resize(std::max(kernel.parameter_bytes.size(), place + 1));
      kernel.parameter_bytes[place] = attribute == kParameter ? word >> 18 : word & 0xffff;
    });
    if (const auto shared = sections_.find(".nv.shared." + name); shared != sections_.end()) {
      const std::uint64_t bytes = shared->second.sh_size;
      const std::uint64_t reserved =
          sections_.contains(".nv.shared.reserved.0") ? kReservedSharedBytes : 0;
      kernel.shared_bytes = static_cast<int>(bytes - std::min(bytes, reserved));
    }
    return kernel;
  }

  std::string_view bytes_;
  Elf64_Ehdr header_{};
  std::map<std::string_view, Elf64_Shdr> sections_;
};

}  // namespace

Cubin::Cubin(std::string bytes, std::string log, Names names)
    : bytes_{std::move(bytes)}, log_{std::move(log)}, names_{std::move(names)} {
  const Elf elf{bytes_};
  sm_ = elf.sm();
  is_specific_ = elf.is_specific();
  kernels_ = elf.kernels();
  for (KernelInfo& kernel : kernels_)
    kernel.spill_bytes = detail::spill_bytes_in(log_, kernel.name);
}

Cubin Cubin::read(const std::filesystem::path& path) {
  std::string bytes = detail::read_file(path, kLargestCubin);
  try {
    return Cubin{std::move(bytes)};
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path.string(), error.what());
  }
}

void Cubin::write(const std::filesystem::path& path) const { detail::write_file(path, bytes_); }

const KernelInfo& Cubin::kernel(std::string_view name) const {
  const auto lowered = names_.find(name);
  const auto found = std::ranges::find(kernels_, lowered == names_.end() ? name : lowered->second,
                                       &KernelInfo::name);
  if (found != kernels_.end()) return *found;
  std::string others;
  for (const KernelInfo& kernel : kernels_)
    others.append(others.empty() ? "" : ", ").append(kernel.name);
  fail(ErrorCode::invalid_argument, "the cubin has no kernel '{}', but has {}", printable(name),
       others.empty() ? "none" : printable(others));
}

std::string Cubin::target() const { return formatted("sm_{}{}", sm_, is_specific_ ? "a" : ""); }

bool Cubin::can_run_on(const DeviceInfo& device) const {
  const int capability = compute_capability_of(device);
  return is_specific_ ? capability == sm_ : capability / 10 == sm_ / 10 && capability >= sm_;
}

}  // namespace ptxgen::jit

std::string_view ptxgen::detail::section_of_cubin(std::string_view cubin, std::string_view name) {
  return jit::Elf{cubin}.content(name);
}
