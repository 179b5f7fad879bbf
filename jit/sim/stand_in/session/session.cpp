#include "session/session.hpp"

#include <unistd.h>

#include <fstream>

#include <nlohmann/json.hpp>
#include <ptxgen/support/fail.hpp>

namespace ptxgen::sim {

namespace {

using Json = nlohmann::ordered_json;

Json describe(const Index& index) { return {index.x, index.y, index.z}; }

Json describe(const Finding& finding) {
  Json described{{"kind", to_string(finding.kind)}};
  for (const Remark& remark : finding.remarks) described["parties"].push_back(describe(remark));
  return described;
}

}  // namespace

Json describe(const Remark& remark) {
  const Site& site = remark.site;
  if (site.kernel.empty()) return {{"kernel", nullptr}, {"text", remark.text}};
  Json calls = Json::array();
  for (const SourcePlace& call : site.inlined_at)
    calls.push_back({{"source_file", call.file}, {"source_line", call.line}});
  return {{"kernel", site.kernel},
          {"text", remark.text},
          {"block", describe(site.block)},
          {"thread", site.thread ? describe(*site.thread) : Json{}},
          {"ptx_line", site.ptx_line},
          {"instruction", site.instruction},
          {"source_file", site.source_file.empty() ? Json{} : Json(site.source_file)},
          {"source_line", site.source_line == 0 ? Json{} : Json(site.source_line)},
          {"inlined_at", calls}};
}

Options Settings::options() const {
  Options chosen{.device = describe_device(arch),
                 .seed = seed,
                 .resident = resident,
                 .max_instructions = max_instructions,
                 .tracks_races = tracks_races};
  chosen.device.sm_count = sms;
  return chosen;
}

void Session::begin(const Settings& settings) const {
  std::string suppressions;
  for (const Suppression& each : settings.suppressions) suppressions += to_string(each) + '\n';
  append("settings", {{"arch", to_string(settings.arch)},
                      {"sms", settings.sms},
                      {"seed", settings.seed},
                      {"resident", settings.resident ? Json(*settings.resident) : Json{}},
                      {"max_instructions", settings.max_instructions},
                      {"tracks_races", settings.tracks_races},
                      {"suppressions", suppressions}});
}

Settings Session::settings() const {
  const Json first = notes().at("settings").at(0);
  const Json& resident = first.at("resident");
  return {parse_arch(first.at("arch").get<std::string>()),
          first.at("sms"),
          first.at("seed"),
          resident.is_null() ? std::nullopt : std::optional{resident.get<int>()},
          first.at("max_instructions"),
          first.at("tracks_races"),
          parse_suppressions(first.at("suppressions").get<std::string>(), "suppressions")};
}

void Session::note_launch() const { append("launches", getpid()); }

void Session::note_finding(const Finding& finding) const { append("findings", describe(finding)); }

void Session::note_waived(const Finding& finding, const Suppression& by) const {
  Json item = describe(finding);
  item["suppression"] = to_string(by);
  append("waived", item);
}

void Session::note_refusal(std::string_view reason) const { append("refusals", reason); }

Json Session::notes() const {
  Json all;
  for (const char* list : {"launches", "findings", "waived", "refusals"}) all[list] = Json::array();
  std::ifstream in{file_};
  if (!in) fail(ErrorCode::io, "cannot read {}: has `ptxgen sim` ended?", file_.string());
  // A last line with no end is still being written.
  for (std::string line; std::getline(in, line) && !in.eof();) {
    const Json note = Json::parse(line);
    all[note.at(0).get<std::string>()].push_back(note.at(1));
  }
  return all;
}

void Session::append(const char* list, const Json& item) const {
  // One write for a line keeps processes from mixing theirs.
  std::ofstream{file_, std::ios::app}
      << Json::array({list, item}).dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace ptxgen::sim
