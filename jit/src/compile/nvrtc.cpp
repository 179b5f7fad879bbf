#include <algorithm>
#include <cctype>

#include <nvrtc.h>

#include <ptxgen/detail/shared_library.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "compile/compiler.hpp"
#include "compile/log.hpp"
#include "compile/standard_headers.hpp"
#include "environment.hpp"

// These have the same arguments in versions 12 and 13.
#define PTXGEN_NVRTC_FUNCTIONS(X) \
  X(Version)                      \
  X(GetErrorString)               \
  X(CreateProgram)                \
  X(DestroyProgram)               \
  X(AddNameExpression)            \
  X(CompileProgram)               \
  X(GetProgramLogSize)            \
  X(GetProgramLog)                \
  X(GetPTXSize)                   \
  X(GetPTX)                       \
  X(GetCUBINSize)                 \
  X(GetCUBIN)                     \
  X(GetLoweredName)

namespace ptxgen::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFirstCarriedLine = "// carried by ptxgen";

/// As an option, a macro such as `T` would break NVRTC's built-in header. This one comes after it.
constexpr const char* kMacroHeader = "ptxgen_macros.h";

bool is_for_built_in_header(std::string_view macro) {
  return macro == "NDEBUG" || macro.starts_with('_') || macro.starts_with("CUDA_");
}

std::string macro_header(const jit::Source& source) {
  std::string text;
  for (const auto& [name, value] : source.defines) {
    // The blank line ends a value whose last character is a backslash.
    if (!is_for_built_in_header(name)) text += formatted("#define {} {}\n\n", name, value);
  }
  return text;
}

std::vector<std::string> candidate_files() {
  if (const std::string_view chosen = environment("PTXGEN_NVRTC"); !chosen.empty())
    return {std::string{chosen}};
  return toolkit_libraries({"libnvrtc.so.13", "libnvrtc.so.12"});
}

struct Library {
  Library() {
    const SharedLibrary file{"NVRTC 13 or 12", candidate_files()};
#define PTXGEN_BIND(name) file.bind(name, "nvrtc" #name);
    PTXGEN_NVRTC_FUNCTIONS(PTXGEN_BIND)
#undef PTXGEN_BIND
    int major = 0;
    int minor = 0;
    Version(&major, &minor);
    // It opens this by name alone, which finds nothing in a folder that the loader does not search.
    file.open_neighbour(formatted("libnvrtc-builtins.so.{}.{}", major, minor));
    // It does not tell its patch level, but a file of another size is another build.
    std::error_code ignored;
    version = {formatted("NVRTC {}.{} ({})", major, minor, fs::file_size(file.path(), ignored)),
               1000 * major + 10 * minor};

    // Its own folder's headers go first. NVIDIA's wheels for CUDA 12 keep them in a sibling.
    const fs::path root = file.path().parent_path().parent_path();
    std::vector<fs::path> roots{root, root.parent_path() / "cuda_runtime"};
    for (const auto& others : {chosen_toolkits(), usual_toolkits()})
      roots.insert(roots.end(), others.begin(), others.end());
    const auto found = std::ranges::find_if(roots, [&](const fs::path& each) {
      return fs::exists(each / "include/cuda_fp16.h", ignored);
    });
    if (found != roots.end()) include_folders = {*found / "include", *found / "include/cccl"};
  }

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name being declared
#define PTXGEN_DECLARE(name) decltype(&nvrtc##name) name = nullptr;
  PTXGEN_NVRTC_FUNCTIONS(PTXGEN_DECLARE)
#undef PTXGEN_DECLARE
  CompilerVersion version;
  std::vector<fs::path> include_folders;
};

const Library& nvrtc() {
  static const Library& library = *new Library;
  return library;
}

std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers(texts.size());
  std::ranges::transform(texts, pointers.begin(), &std::string::c_str);
  return pointers;
}

std::vector<std::string> options_for(const jit::Source& source, Arch arch,
                                     Compiler::Output output) {
  constexpr int kFirstWithCache = 12090;
  const std::string_view number = to_string(arch).substr(std::string_view{"sm_"}.size());
  std::vector<std::string> options{
      formatted("--gpu-architecture={}_{}", output == Compiler::Output::ptx ? "compute" : "sm",
                number),
      "--ptxas-options=--verbose", formatted("--pre-include={}", kMacroHeader)};
  // A hit in its own cache has no log.
  if (nvrtc().version.cuda >= kFirstWithCache) options.emplace_back("--no-cache");
  for (const auto& [name, value] : source.defines) {
    if (is_for_built_in_header(name))
      options.push_back(formatted("--define-macro={}={}", name, value));
  }
  for (const auto& folders : {source.include_folders, nvrtc().include_folders}) {
    for (const fs::path& folder : folders) options.push_back("--include-path=" + folder.string());
  }
  options.insert(options.end(), source.options.begin(), source.options.end());
  return options;
}

class Program {
 public:
  explicit Program(const jit::Source& source) {
    const std::string macros = macro_header(source);
    std::vector<const char*> names{kMacroHeader};
    std::vector<const char*> texts{macros.c_str()};
    for (const auto& [name, text] : source.headers) {
      names.push_back(name.c_str());
      texts.push_back(text.c_str());
    }
    check(nvrtc().CreateProgram(&handle_, source.text.c_str(), source.name.c_str(),
                                static_cast<int>(names.size()), texts.data(), names.data()));
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { nvrtc().DestroyProgram(&handle_); }

  Translation compile(const jit::Source& source, Arch arch, Compiler::Output output,
                      const fs::path& last_folder = {}) {
    const Library& api = nvrtc();
    for (const std::string& expression : source.name_expressions)
      check(api.AddNameExpression(handle_, expression.c_str()));
    std::vector<std::string> options = options_for(source, arch, output);
    if (!last_folder.empty()) options.push_back("--include-path=" + last_folder.string());
    const nvrtcResult result =
        api.CompileProgram(handle_, static_cast<int>(options.size()), pointers_to(options).data());
    Translation made{.output = {}, .log = text_of(fetch(api.GetProgramLogSize, api.GetProgramLog))};
    check(result, made.log);
    made.output = output == Compiler::Output::ptx ? text_of(fetch(api.GetPTXSize, api.GetPTX))
                                                  : fetch(api.GetCUBINSize, api.GetCUBIN);
    for (const std::string& expression : source.name_expressions) {
      const char* lowered = nullptr;
      check(api.GetLoweredName(handle_, expression.c_str(), &lowered));
      made.names.emplace(expression, lowered);
    }
    return made;
  }

 private:
  static void check(nvrtcResult result, std::string_view log = {}) {
    if (result == NVRTC_SUCCESS) return;
    fail(result == NVRTC_ERROR_OUT_OF_MEMORY               ? ErrorCode::out_of_memory
         : result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE ? ErrorCode::unavailable
                                                           : ErrorCode::compile_failed,
         "{}", trim(log).empty() ? nvrtc().GetErrorString(result) : trim(log));
  }

  static std::string text_of(const std::string& terminated) {
    return terminated.substr(0, terminated.find('\0'));
  }

  std::string fetch(nvrtcResult (*get_size)(nvrtcProgram, std::size_t*),
                    nvrtcResult (*get)(nvrtcProgram, char*)) const {
    std::size_t size = 0;
    check(get_size(handle_, &size));
    std::string bytes(size, '\0');
    if (size != 0) check(get(handle_, bytes.data()));
    return bytes;
  }

  nvrtcProgram handle_ = nullptr;
};

std::string string_literal(std::string_view line) {
  std::string literal = "\"";
  for (const unsigned char c : line) {
    const bool is_plain = std::isprint(c) != 0 && c < 0x80 && c != '"' && c != '\\' && c != '?';
    literal += is_plain ? std::string(1, static_cast<char>(c)) : formatted("\\{:03o}", c);
  }
  return literal + "\\n\"\n";
}

/// NVRTC takes no PTX and drops `asm` outside functions, so the module goes in a kernel's body. It
/// closes that kernel first and opens a spare function last, which keeps all of it as it is, with
/// its directives, functions and variables. NVRTC writes the three lines of the heading itself.
jit::Source carrier_of(const jit::Source& ptx) {
  std::string text =
      formatted("extern \"C\" __global__ void {}() {{ asm volatile(\n{}", kCarrierKernel,
                string_literal(formatted("ret; }} {}", kFirstCarriedLine)));
  for (std::string_view rest = ptx.text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const bool is_heading =
        std::ranges::any_of(std::array{".version", ".target", ".address_size"},
                            [&](const char* word) { return trim(line).starts_with(word); });
    text += string_literal(is_heading ? "" : line);
  }
  text += formatted("\".func {}_rest() {{\"); }}\n", kCarrierKernel);
  jit::Source carrier{.text = std::move(text), .name = "carrier.cu"};
  for (const std::string& option : ptx.options)
    carrier.options.push_back("--ptxas-options=" + option);
  return carrier;
}

class Nvrtc final : public Compiler {
 public:
  [[nodiscard]] CompilerVersion version(const std::optional<jit::Cache>& /*memos*/) const override {
    return library_.version;
  }
  [[nodiscard]] std::vector<fs::path> include_folders() const override {
    return library_.include_folders;
  }

  [[nodiscard]] Translation translate(const jit::Source& source, Arch arch,
                                      Output output) const override {
    if (source.language == jit::Language::cuda) {
      const StandardHeaderFolder standard;
      return Program{source}.compile(source, arch, output, standard.path());
    }
    const jit::Source carrier = carrier_of(source);
    try {
      return Program{carrier}.compile(carrier, arch, output);
    } catch (const Error& error) {
      if (std::string_view{error.what()}.find(", line ") == std::string_view::npos) throw;
      const std::string seen = Program{carrier}.compile(carrier, arch, Output::ptx).output;
      const std::string_view before =
          std::string_view{seen}.substr(0, seen.find(kFirstCarriedLine));
      fail(error.code(), "{}{}", error.what(),
           quoted_lines(error.what(), source, std::ranges::count(before, '\n') + 1));
    }
  }

 private:
  const Library& library_ = nvrtc();
};

}  // namespace

std::unique_ptr<Compiler> open_nvrtc() { return std::make_unique<Nvrtc>(); }

}  // namespace ptxgen::detail
