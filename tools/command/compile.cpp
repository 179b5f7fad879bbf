// `ptxgen compile`

#include <cctype>
#include <filesystem>
#include <set>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/jit.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "command/devices.hpp"

namespace ptxgen::tools {
namespace {

namespace fs = std::filesystem;

/// `NAME=1,2,pair<int,int>` has three values, and a bare `NAME` has the value 1.
jit::Axis parse_axis(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) return {text, {"1"}};
  jit::Axis axis{text.substr(0, equals), {""}};
  int depth = 0;
  for (std::size_t i = equals + 1; i < text.size(); ++i) {
    const char c = text[i];
    const auto is_among = [&](std::string_view marks) {
      return marks.find(c) != std::string_view::npos;
    };
    const bool is_shift = c == '<' && (text[i - 1] == '<' || text[i + 1] == '<');
    if (is_among("([{<") && !is_shift) ++depth;
    if (is_among(")]}>") && depth > 0) --depth;
    if (c == ',' && depth == 0) {
      axis.values.emplace_back();
    } else {
      axis.values.back() += c;
    }
  }
  return axis;
}

std::vector<Arch> targets_of(const CompileFlags& flags) {
  if (flags.archs.empty()) return {arch_or_gpus(flags.archs)};
  std::vector<Arch> archs;
  for (const std::string_view name : split(flags.archs, ",")) archs.push_back(parse_arch(name));
  return archs;
}

std::string escaped_for_file_name(std::string_view text) {
  std::string name;
  for (const unsigned char c : text)
    name += std::isalnum(c) != 0 || c == '_' || c == '-' ? std::string(1, static_cast<char>(c))
                                                         : formatted("%{:02X}", c);
  return name;
}

class Build {
 public:
  explicit Build(const CompileFlags& flags)
      : flags_{flags},
        output_{flags.output},
        source_{jit::Source::read(flags.file)},
        archs_{targets_of(flags)} {
    source_.options = flags.raw_options;
    source_.include_folders = {flags.include_folders.begin(), flags.include_folders.end()};
    source_.name_expressions = flags.name_expressions;
    for (const std::string& define : flags.defines) {
      const jit::Axis& axis = axes_.emplace_back(parse_axis(define));
      count_ *= static_cast<double>(axis.values.size());
    }
    const std::string suffix = lower_case(output_.extension().string());
    wants_ptx_ = suffix == ".ptx";
    is_one_file_ = wants_ptx_ || suffix == ".cubin";
    std::error_code ignored;
    require(!is_one_file_ || count_ == 1, "there are {} variants, so -o must name a folder",
            count_);
    require(!fs::equivalent(output_, flags.file, ignored), "-o is the source itself");
    if (is_one_file_) check_output_path(output_);
    require(is_one_file_ || !fs::exists(output_, ignored) || fs::is_directory(output_, ignored),
            "-o is {}, but must be a folder, or end in .cubin or .ptx", flags.output);
  }

  ExitStatus run() { return wants_ptx_ ? write_ptx() : write_cubins(); }

 private:
  ExitStatus write_ptx() {
    for (const jit::Axis& axis : axes_) source_.defines[axis.name] = axis.values.front();
    try {
      detail::write_file(output_, jit::compile_to_ptx(source_, archs_.front()));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::compile_failed) throw;
      fail(ErrorCode::invalid_argument, "{}", error.what());
    }
    print_report({{"file", output_}}, flags_.json);
    return ExitStatus::done;
  }

  ExitStatus write_cubins() {
    std::vector<jit::Variant> variants;
    {
      Progress progress{static_cast<std::size_t>(std::min<double>(count_, jit::kMostVariants))};
      variants = jit::compile_variants(
          source_, axes_, archs_, jit_options_of(flags_.route),
          [&](const jit::Variant& variant) { progress.begin(label_of(variant)); });
    }
    ExitStatus status = ExitStatus::done;
    for (jit::Variant& variant : variants) {
      const std::string file = variant.result ? write(variant) : "";
      add_rows(variant, file);
      if (variant.result) explain_caching(variant.result->provenance.why_not_cached);
      if (!variant.error) continue;
      remark(formatted("{}: {}", label_of(variant), variant.error->what()));
      status = std::max(status, variant.error->code() == ErrorCode::compile_failed
                                    ? ExitStatus::bad_input
                                    : exit_status_of(*variant.error));
    }
    print_report({{"source", source_.name}, {"variants", variants.size()}, {"rows", rows_}},
                 flags_.json);
    return status;
  }

  /// Variants mostly share the reason, so each is given once.
  void explain_caching(const std::string& obstacle) {
    if (!obstacle.empty() && obstacles_.insert(obstacle).second)
      remark(formatted("{} is not cached: {}", source_.name, obstacle));
  }

  [[nodiscard]] std::string defines_of(const jit::Variant& variant) const {
    std::vector<std::string> words;
    words.reserve(axes_.size());
    for (const jit::Axis& axis : axes_)
      words.push_back(formatted("{}={}", axis.name, printable(variant.defines.at(axis.name))));
    return formatted("{}", fmt::join(words, " "));
  }

  [[nodiscard]] std::string label_of(const jit::Variant& variant) const {
    return std::string{trim(formatted("{} {}", defines_of(variant), to_string(variant.arch)))};
  }

  /// Returns the file's name, if there is one. A failure becomes the variant's error.
  std::string write(jit::Variant& variant) const {
    if (output_.empty()) return {};
    fs::path file = output_;
    if (!is_one_file_) {
      std::error_code shows_in_the_write;
      fs::create_directories(output_, shows_in_the_write);
      file /= fs::path{source_.name}.stem();
      for (const jit::Axis& axis : axes_)
        file +=
            formatted(".{}={}", axis.name, escaped_for_file_name(variant.defines.at(axis.name)));
      file += formatted(".{}.cubin", to_string(variant.arch));
    }
    try {
      variant.result->cubin.write(file);
      return file;
    } catch (const Error& error) {
      variant.error = error;
      return {};
    }
  }

  /// One for each kernel, or a single one if there is none.
  void add_rows(const jit::Variant& variant, const std::string& file) {
    Json row{{"defines", text_or_null(defines_of(variant))},
             {"arch", to_string(variant.arch)},
             {"result", "failed"}};
    for (const char* key :
         {"kernel", "registers", "spill_bytes", "shared_bytes", "cubin_bytes", "route", "file"})
      row[key] = nullptr;
    if (variant.error && flags_.json) row["error"] = variant.error->what();
    if (!variant.result) return rows_.push_back(row);

    const auto& [cubin, provenance] = *variant.result;
    if (!variant.error) row["result"] = provenance.was_cached ? "cached" : "compiled";
    row["cubin_bytes"] = cubin.bytes().size();
    row["route"] = to_string(provenance.route);
    row["file"] = text_or_null(file);
    if (flags_.json)
      row.update({{"compiler", provenance.compiler},
                  {"reason", provenance.reason},
                  {"why_not_cached", text_or_null(provenance.why_not_cached)},
                  {"log", cubin.log()},
                  {"names", cubin.names()}});
    if (cubin.kernels().empty()) rows_.push_back(row);
    for (const jit::KernelInfo& kernel : cubin.kernels()) {
      row.update({{"kernel", kernel.name},
                  {"registers", kernel.registers},
                  {"shared_bytes", kernel.shared_bytes},
                  {"spill_bytes", kernel.spill_bytes ? Json(*kernel.spill_bytes) : Json{}}});
      rows_.push_back(row);
    }
  }

  const CompileFlags& flags_;
  fs::path output_;
  jit::Source source_;
  std::vector<Arch> archs_;
  std::vector<jit::Axis> axes_;
  double count_ = static_cast<double>(archs_.size());
  bool wants_ptx_ = false;
  bool is_one_file_ = false;
  std::set<std::string> obstacles_;
  Json rows_ = Json::array();
};

}  // namespace

ExitStatus compile_command(const CompileFlags& flags) { return Build{flags}.run(); }

}  // namespace ptxgen::tools
