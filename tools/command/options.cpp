#include "command/options.hpp"

#include <algorithm>
#include <filesystem>

#include <ptxgen/detail/gemm_operands.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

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
  Suite all = read_suite(suite);
  const auto is_in = [](const SuiteRow& row, const std::string& name) {
    return lower_case(row.group) == lower_case(name);
  };
  for (const std::string& name : classes) {
    require(
        std::any_of(all.rows.begin(), all.rows.end(), [&](auto& row) { return is_in(row, name); }),
        "{} has no row of class '{}'", suite, printable(name));
  }
  std::erase_if(all.rows, [&](const SuiteRow& row) {
    return !classes.empty() && std::none_of(classes.begin(), classes.end(),
                                            [&](auto& name) { return is_in(row, name); });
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

void check_output_path(const std::filesystem::path& path) {
  std::error_code ignored;
  require(!std::filesystem::is_directory(path, ignored), "cannot write {}: it is a folder",
          path.string());
  require(!path.has_parent_path() || std::filesystem::is_directory(path.parent_path(), ignored),
          "cannot write {}: there is no folder {}", path.string(), path.parent_path().string());
}

}  // namespace ptxgen::tools
