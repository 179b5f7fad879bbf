#include <map>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>

#include "command/charts.hpp"
#include "command/commands.hpp"
#include "command/report.hpp"

namespace ptxgen::tools {
namespace {

/// How many blocks take how many K steps, the longest shares first.
Json share_table(const std::vector<BlockWork>& blocks) {
  std::map<std::int64_t, int, std::greater<>> counts;
  for (const BlockWork& block : blocks) ++counts[block.steps];
  Json table = Json::array();
  for (const auto& [steps, count] : counts)
    table.push_back({{"blocks", count}, {"k_steps_each", steps}});
  return table;
}

Json block_list(const std::vector<BlockWork>& blocks) {
  Json list = Json::array();
  for (const BlockWork& block : blocks) {
    Json items = Json::array();
    for (const WorkItem& item : block.items) {
      items.push_back({{"tile_row", item.tile_row},
                       {"tile_column", item.tile_column},
                       {"k_begin", item.k_begin},
                       {"k_end", item.k_end}});
    }
    list.push_back({{"k_steps", block.steps}, {"items", std::move(items)}});
  }
  return list;
}

void add_one(Json& report, const GemmPlan& plan, const PlanGemmFlags& flags) {
  report.update(describe(plan));
  report["estimated_us"] = rounded(plan.estimated_us, 1);
  std::vector<BlockWork> blocks;
  try {
    blocks = work_by_block(plan);
  } catch (const Error& error) {
    if (!flags.svg.empty()) throw;
    report["note"] = error.what();
    return;
  }
  if (!flags.svg.empty()) detail::write_file(flags.svg, plan_chart(plan, blocks));
  std::int64_t steps = 0;
  for (const BlockWork& block : blocks) steps += block.steps;
  report["k_steps"] = steps;
  report["shares"] = share_table(blocks);
  if (flags.json) report["blocks"] = block_list(blocks);
}

Json suite_row(const SuiteRow& row, const DeviceInfo& device, const GemmOptions& options) {
  Json line{{"class", text_or_null(row.group)},
            {"problem", to_string(row.problem)},
            {"grid_size", nullptr},
            {"workspace_bytes", nullptr},
            {"estimated_us", nullptr},
            {"config", nullptr},
            {"note", nullptr}};
  try {
    const GemmPlan plan = plan_gemm(row.problem, device, options);
    line["grid_size"] = plan.grid_size;
    line["workspace_bytes"] = plan.workspace_bytes;
    line["estimated_us"] = rounded(plan.estimated_us, 1);
    line["config"] = to_string(plan.config);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    line["note"] = formatted("skipped: {}", error.what());
  }
  return line;
}

}  // namespace

ExitStatus plan_gemm_command(const PlanGemmFlags& flags) {
  const Suite suite = flags.problems.read();
  const bool is_single = flags.problems.suite.empty();
  if (is_single) flags.launch.check(suite.rows.front().problem);
  const GemmOptions options = gemm_options_of(flags.config, flags.target);
  static_cast<void>(parse_gemm_epilogue(flags.epilogue));
  const bool has_gpu = flags.target.arch.empty() && Device::count() != 0;
  const DeviceInfo device = has_gpu ? Device::cuda().info() : flags.target.described_device();

  Json report{{"device", device.name}, {"sms", flags.target.sms.value_or(device.sm_count)}};
  if (is_single) {
    add_one(report, plan_gemm(suite.rows.front().problem, device, options), flags);
  } else {
    for (const SuiteRow& row : suite.rows) {
      report["rows"].push_back(suite_row(row, device, options));
    }
  }
  print_report(report, flags.json);
  return ExitStatus::done;
}

}  // namespace ptxgen::tools
