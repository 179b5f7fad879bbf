#include "command/flags.hpp"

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

GemmProblem ProblemFlags::kind() const {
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

GemmProblem ProblemFlags::sized() const {
  GemmProblem problem = kind();
  problem.m = size_from("m", m);
  problem.n = size_from("n", n);
  problem.k = size_from("k", k);
  return problem;
}

GemmProblem ProblemFlags::typical(std::int64_t size) const {
  ProblemFlags all = *this;
  for (auto* each : {&all.m, &all.n, &all.k}) *each = each->value_or(size);
  return all.sized();
}

void LaunchFlags::check(const GemmProblem& problem) const {
  if (lda) detail::check_leading_dimension(problem, GemmOperand::a, *lda);
  if (ldb) detail::check_leading_dimension(problem, GemmOperand::b, *ldb);
  if (ldc) detail::check_leading_dimension(problem, GemmOperand::c, *ldc);
}

Suite ProblemsFlags::read() const {
  if (suite.empty()) return suite_of(single.sized());
  Suite all = open_suite(suite, SuiteOf::products);
  const GemmProblem given = single.kind();
  require(given.dtype == GemmProblem{}.dtype || !all.has_column("dtype"),
          "--dtype is given, but {} has that column", suite);
  require(given.scales == GemmProblem{}.scales || !all.has_column("scales"),
          "--scales is given, but {} has that column", suite);
  for (SuiteRow& row : all.rows) {
    if (given.dtype != GemmProblem{}.dtype) row.problem.dtype = given.dtype;
    if (given.scales != GemmProblem{}.scales) row.problem.scales = given.scales;
  }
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

std::optional<Arch> TargetFlags::given_arch() const {
  return arch.empty() ? std::nullopt : std::optional{parse_arch(arch)};
}

std::optional<int> TargetFlags::given_sms() const {
  require(sms.value_or(1) >= 1, "--sms is {}, but must be at least 1", sms.value_or(1));
  return sms;
}

DeviceInfo TargetFlags::described_device() const {
  DeviceInfo info = describe_device(usual_arch());
  info.sm_count = sms.value_or(info.sm_count);
  return info;
}

GemmOptions gemm_options_of(const ConfigFlags& config, const TargetFlags& target) {
  return {.config = parse_gemm_choices(config.fields),
          .sm_count = target.given_sms(),
          .arch = target.given_arch(),
          .few_kernels = config.few_kernels};
}

GemmOptions gemm_options_of(const ConfigFlags& config, const GpuFlags& gpu) {
  GemmOptions options = gemm_options_of(config, gpu.target);
  options.pdl = !gpu.no_pdl;
  return options;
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
