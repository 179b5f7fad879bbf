#include "command/options.hpp"

#include <filesystem>
#include <set>

#include <ptxgen/detail/gemm_operands.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "command/report.hpp"
#include "formats/unicode.hpp"

namespace ptxgen::tools {
namespace {

std::int64_t size_from(std::string_view name, std::optional<std::int64_t> size) {
  require(size.has_value(), "-{} is missing", name);
  require(size >= 0 && size <= kMaxGemmSize, "{} is {}, but must be 0 to {}", name,
          size.value_or(0), kMaxGemmSize);
  return size.value_or(0);
}

std::optional<DType> dtype_if_given(const std::string& name) {
  return name.empty() ? std::nullopt : std::optional{parse_dtype(name)};
}

}  // namespace

GemmProblem Options::problem_kind() const {
  return {.dtype = parse_dtype(dtype),
          .transa = parse_transpose(transa),
          .transb = parse_transpose(transb),
          .layout = parse_layout(layout),
          .dtype_b = dtype_if_given(dtype_b),
          .output = dtype_if_given(output_dtype),
          .scales = parse_gemm_scales(scales),
          .fast_accumulation = fast_accumulation,
          .batch = size_from("batch", batch.value_or(1))};
}

GemmProblem Options::problem() const {
  GemmProblem sized = problem_kind();
  sized.m = size_from("m", m);
  sized.n = size_from("n", n);
  sized.k = size_from("k", k);
  if (lda) detail::check_leading_dimension(sized, GemmOperand::a, *lda);
  if (ldb) detail::check_leading_dimension(sized, GemmOperand::b, *ldb);
  if (ldc) detail::check_leading_dimension(sized, GemmOperand::c, *ldc);
  return sized;
}

Suite Options::problems() const {
  if (suite.empty()) return suite_of(problem());
  Suite all = open_suite(suite, SuiteOf::products);
  std::set<std::string> present;
  for (const SuiteRow& row : all.rows) present.insert(lower_case(row.group));
  std::set<std::string> chosen;
  for (const std::string& name : classes) {
    require(present.contains(lower_case(name)), "{} has no row of class '{}'", suite,
            printable(name));
    chosen.insert(lower_case(name));
  }
  std::erase_if(all.rows, [&](const SuiteRow& row) {
    return !chosen.empty() && !chosen.contains(lower_case(row.group));
  });
  return all;
}

GemmOptions Options::gemm_options() const {
  require(sms.value_or(1) >= 1, "--sms is {}, but must be at least 1", sms.value_or(1));
  return {.config = parse_gemm_choices(config),
          .sm_count = sms,
          .pdl = !no_pdl,
          .arch = arch.empty() ? std::nullopt : std::optional{target()}};
}

Arch Options::target() const { return arch.empty() ? Arch::sm_90a : parse_arch(arch); }

Arch Options::lowest_target() const { return arch.empty() ? Arch::sm_80 : target(); }

GemmProblem Options::typical_problem(std::int64_t size) const {
  Options sized = *this;
  for (auto* each : {&sized.m, &sized.n, &sized.k}) *each = each->value_or(size);
  return sized.problem();
}

DeviceInfo Options::described_device() const {
  DeviceInfo info = describe_device(target());
  info.sm_count = sms.value_or(info.sm_count);
  return info;
}

void Options::check_output_paths() const {
  for (const std::string& path : {output, csv, svg, burn.prometheus}) check_output_path(path);
}

Suite open_suite(const std::string& path, SuiteOf what) {
  constexpr std::size_t kMostNamed = 50;
  Suite suite = read_suite(path, /*needs_m=*/what == SuiteOf::products);
  std::vector<std::string> unused = suite.unused_columns(what == SuiteOf::layers);
  if (const std::size_t count = unused.size(); count > kMostNamed) {
    unused.resize(kMostNamed);
    unused.push_back(formatted("and {} more", count - kMostNamed));
  }
  if (!unused.empty())
    warn(without_controls(
        formatted("{}: these columns are not used: {}", path, fmt::join(unused, ", "))));
  for (const int line : suite.lines_of_totals)
    warn(formatted("{}:{}: the row labelled Total is left out", path, line));
  return suite;
}

void check_output_path(const std::filesystem::path& path) {
  std::error_code ignored;
  require(!std::filesystem::is_directory(path, ignored), "cannot write {}: it is a folder",
          path.string());
  require(!path.has_parent_path() || std::filesystem::is_directory(path.parent_path(), ignored),
          "cannot write {}: there is no folder {}", path.string(), path.parent_path().string());
}

}  // namespace ptxgen::tools
