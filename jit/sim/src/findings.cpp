#include "findings.hpp"

#include <algorithm>

#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

#include "step.hpp"

namespace ptxgen::sim {
namespace {

constexpr std::size_t kMostPlaces = 12;
constexpr std::size_t kLongestInstruction = 160;

std::string to_string(const Index& index) {
  if (index.y == 0 && index.z == 0) return std::to_string(index.x);
  return formatted("({}, {}, {})", index.x, index.y, index.z);
}

std::string to_string(const Remark& remark) {
  const Site& site = remark.site;
  if (site.kernel.empty()) return formatted("\n  the host {}", remark.text);
  const std::string thread = site.thread ? ", thread " + to_string(*site.thread) : "";
  std::string text =
      formatted("\n  {}, block {}{}: {}\n    PTX line {}: {}", site.kernel, to_string(site.block),
                thread, remark.text, site.ptx_line, site.instruction);
  if (site.source_line == 0) return text;
  text += formatted("\n    from {}:{}", printable(site.source_file), site.source_line);
  for (const SourcePlace& call : site.inlined_at)
    text += formatted("\n    inlined at {}:{}", printable(call.file), call.line);
  return text;
}

std::string file_name(const LoadedModule& module, int number) {
  const auto file = std::ranges::find(module.ir.files, number, &ptx::ir::SourceFile::number);
  return file == module.ir.files.end() ? "" : file->name;
}

/// Reads the three numbers after `word`, if the line has it.
std::optional<std::array<std::int64_t, 3>> place_after(std::span<const std::string_view> line,
                                                       std::string_view word) {
  const auto found = std::ranges::find(line, word);
  std::array<std::int64_t, 3> place{};
  if (line.end() - found <= std::ssize(place)) return std::nullopt;
  std::transform(found + 1, found + 1 + place.size(), place.begin(),
                 [](std::string_view number) { return parse_integer(number).value_or(0); });
  return place;
}

/// A `.loc` names the call that it was inlined at, and an earlier `.loc` of that call names the
/// next.
std::vector<SourcePlace> calls_inlined_at(const Program& program, const Instruction& instruction) {
  const LoadedModule& module = *program.module;
  std::vector<SourcePlace> calls;
  std::optional<std::array<std::int64_t, 3>> wanted;
  for (int line = instruction.line - 1; line > 0; --line) {
    const std::size_t start = module.line_starts[line - 1];
    const auto words = split(
        std::string_view{module.text}.substr(start, module.line_starts[line] - start), " \t\r\n,");
    const auto place = place_after(words, ".loc");
    if (!place || (wanted && place != wanted)) continue;
    wanted = place_after(words, "inlined_at");
    if (!wanted) break;
    calls.push_back(
        {file_name(module, static_cast<int>((*wanted)[0])), static_cast<int>((*wanted)[1])});
  }
  return calls;
}

void find_source(const Program& program, const Instruction& instruction, Site& site) {
  const auto origin = std::ranges::find(program.origins, instruction.line, &Origin::ptx_line);
  if (origin != program.origins.end()) {
    site.source_file = origin->where.file;
    site.source_line = origin->where.line;
    return;
  }
  site.source_file = file_name(*program.module, instruction.source.file);
  if (site.source_file.empty()) return;
  site.source_line = instruction.source.line;
  site.inlined_at = calls_inlined_at(program, instruction);
}

/// The instruction that tells most about why a lane is not getting on.
std::uint32_t place_of(const Warp& warp, int lane) {
  if (has_lane(warp.blocked & ~warp.sleeping, lane)) return warp.next[lane] - 1;
  return has_lane(warp.yielded, lane) ? warp.last_poll[lane] : warp.next[lane];
}

std::string describe_wait(const Step& step, int lane) {
  const Warp& warp = step.warp;
  if (has_lane(warp.gathering, lane)) {
    const Mask elsewhere =
        lanes_where(warp.live, [&](int other) { return place_of(warp, other) != step.position(); });
    return formatted("waits for other lanes of its warp; those in {:#010x} are elsewhere",
                     elsewhere);
  }
  if (has_lane(warp.sleeping, lane)) {
    return has_lane(warp.yielded, lane) ? "waits for this value to change"
                                        : "is in a loop that changes nothing";
  }
  const auto& describe = step.instruction.semantics->describe_wait;
  return has_lane(warp.blocked, lane) && describe ? describe(step, lane) : "is still running";
}

}  // namespace

std::string_view to_string(FindingKind kind) {
  constexpr std::array<std::string_view, 9> kNames{"out_of_bounds", "misaligned",  "never_written",
                                                   "race",          "still_owned", "deadlock",
                                                   "runaway",       "misuse",      "trap"};
  return name_of("kind", kind, kNames);
}

std::string to_string(const Finding& finding) {
  std::string text = formatted("{} (simulator seed {})", to_string(finding.kind), finding.seed);
  for (const Remark& remark : finding.remarks) text += to_string(remark);
  return text;
}

Fault::Fault(Finding finding)
    : Error{ErrorCode::device_failure, to_string(finding)},
      finding_{std::make_shared<Finding>(std::move(finding))} {}

std::string text_of(const Program& program, const Instruction& instruction) {
  const LoadedModule& module = *program.module;
  if (instruction.line == 0) return "ret;";
  const std::string_view rest = std::string_view{module.text}.substr(
      module.line_starts[instruction.line - 1] + instruction.column - 1);
  const std::string_view statement = rest.substr(0, rest.find(';'));
  const std::string text = printable(fmt::to_string(fmt::join(split(statement, " \t\r\n"), " ")));
  return text.size() <= kLongestInstruction ? text + ";"
                                            : text.substr(0, kLongestInstruction) + " ...";
}

Site site_of(const LaunchShape& launch, Agent agent, std::uint32_t instruction) {
  const Program& program = *launch.program;
  const Instruction& executed = program.code[instruction];
  const auto block = static_cast<std::int64_t>((agent - launch.first_agent) / agents::kPerBlock);
  Site site{.kernel = program.kernel->name,
            .block = launch.block_index(block),
            .ptx_line = executed.line,
            .instruction = text_of(program, executed)};
  if (const Agent place = agent % agents::kPerBlock; place < agents::kWarpgroups)
    site.thread = index_in(launch.block, static_cast<std::int64_t>(place % agents::kMostThreads));
  find_source(program, executed, site);
  return site;
}

std::string verb_of(const Access& access) {
  const std::string_view how = access.is_async ? "asynchronously " : "";
  return formatted("{}{}", how, access.writes ? "writes" : "reads");
}

std::vector<Remark> describe_waits(const std::vector<Warp*>& warps) {
  std::vector<Remark> remarks;
  std::vector<const Instruction*> places;
  std::vector<std::int64_t> counts;
  for (Warp* warp : warps) {
    for (const int lane : Each{warp->live}) {
      const Instruction& at = warp->block.launch.shape.program->code[place_of(*warp, lane)];
      if (const auto known = std::ranges::find(places, &at); known != places.end()) {
        ++counts[known - places.begin()];
      } else if (places.size() < kMostPlaces) {
        const Step step{*warp, at, only(lane)};
        remarks.push_back(step.remark(lane, describe_wait(step, lane)));
        places.push_back(&at);
        counts.push_back(0);
      }
    }
  }
  for (std::size_t i = 0; i < remarks.size(); ++i) {
    if (counts[i] != 0) remarks[i].text += formatted(" ({} more threads are here)", counts[i]);
  }
  return remarks;
}

}  // namespace ptxgen::sim
