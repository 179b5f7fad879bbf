#include "driver/process.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include <ptxgen/support/format.hpp>

#include "missing.hpp"
#include "session/session.hpp"

namespace ptxgen::stand_in {
namespace {

constexpr int kRefused = 2;
constexpr int kFound = 3;
constexpr std::size_t kLongestName = 100;

[[noreturn]] void end(int status, std::string_view last_words) {
  std::fflush(nullptr);
  warn(last_words);
  // The program's destructors would call back into a device that has stopped.
  std::_Exit(status);
}

sim::Session session() {
  const char* file = std::getenv(sim::Session::kVariable);
  if (file == nullptr) end(kRefused, "this CUDA library only works under `ptxgen sim`");
  return sim::Session{file};
}

std::string readable(const std::string& kernel) {
  if (!kernel.starts_with("_Z")) return kernel;
  const std::unique_ptr<char, void (*)(void*)> demangled{
      abi::__cxa_demangle(kernel.c_str(), nullptr, nullptr, nullptr), std::free};
  const std::string name = demangled ? demangled.get() : kernel;
  return name.size() <= kLongestName ? name : name.substr(0, kLongestName) + "...";
}

}  // namespace

sim::Options chosen_options() {
  const sim::Settings settings = session().settings();
  sim::Options options = settings.options();
  options.waives = [all = settings.suppressions](const sim::Finding& finding) {
    const auto found =
        std::ranges::find_if(all, [&](const auto& each) { return each.waives(finding); });
    if (found != all.end()) session().note_waived(finding, *found);
    return found != all.end();
  };
  return options;
}

void warn(std::string_view text) { std::fputs(formatted("ptxgen: {}\n", text).c_str(), stderr); }

void note_launch() {
  static std::once_flag once;
  std::call_once(once, [] { session().note_launch(); });
}

void end_at(sim::Finding finding) {
  session().note_finding(finding);
  for (sim::Remark& remark : finding.remarks) remark.site.kernel = readable(remark.site.kernel);
  const bool lacks_lines = std::ranges::any_of(finding.remarks, [](const sim::Remark& remark) {
    return !remark.site.kernel.empty() && remark.site.source_file.empty();
  });
  end(kFound, to_string(finding) + (lacks_lines ? "\n  For source lines, add -lineinfo." : ""));
}

void refuse(std::string_view reason) {
  session().note_refusal(reason);
  end(kRefused, reason);
}

}  // namespace ptxgen::stand_in

void ptxgen_refuse_call(const char* name) {
  ptxgen::stand_in::refuse(ptxgen::formatted(
      "the program calls {}, which the simulator lacks. Leave that out where the device's name "
      "starts with 'simulated'",
      name));
}
