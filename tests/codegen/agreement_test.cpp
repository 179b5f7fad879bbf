// The validator against ptxas: on the table's own lines, on seeded changes to them, and on mistakes
// that people make.

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/ptx/printer.hpp>
#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

#include "codegen/sample_lines.hpp"
#include "support/checks.hpp"
#include "support/process.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;

constexpr isa::Needs kHopper{Arch::sm_90a, 90};
constexpr isa::Needs kBlackwell[] = {{Arch::sm_100a, 90}, {Arch::sm_120a, 90}};

template <class T>
const T& any_of(Random& random, const std::vector<T>& all) {
  return all[random.between<std::size_t>(0, all.size() - 1)];
}

/// The validator must refuse all that ptxas does. It also refuses some nonsense that ptxas lets by,
/// such as a variable's name in a vector of registers, or `ret.global_address`.
void check_agreement(const std::vector<std::string>& lines, isa::Needs target) {
  // More of Blackwell's operands are vectors and addresses, where ptxas is at its laxest.
  const std::size_t most_stricter_percent = sm_number(target.arch) >= 100 ? 5 : 3;
  const Verdicts theirs = ask_ptxas(lines, target);
  const Verdicts ours = ask_validator(lines, target);
  std::vector<std::string> missed;
  std::vector<std::string> stricter;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (theirs[i].empty() == ours[i].empty() || theirs[i] == kCrash) continue;
    (ours[i].empty() ? missed : stricter)
        .push_back(formatted("{} {} {}: {} {}{}\n", to_string(target.arch), target.version,
                             ours[i].empty() ? "MISSED" : "REFUSED", lines[i], theirs[i], ours[i]));
  }
  INFO(formatted("of {} lines, ptxas takes {}\n{}{}", lines.size(), std::ranges::count(theirs, ""),
                 fmt::join(missed, ""), fmt::join(stricter, "")));
  CHECK(missed.empty());
  CHECK(100 * stricter.size() <= most_stricter_percent * lines.size());
}

bool is_of_blackwell(const isa::Form& form) { return sm_number(form.needs.arch) >= 100; }

/// Valid lines, and changes to them. They are Blackwell's own for its targets, and else the rest.
class Lines {
 public:
  Lines(std::uint64_t seed, Arch target) : random_{seed}, spellings_{spellings_for(target)} {}

  std::string valid() {
    pick();
    return line();
  }

  std::string with_other_operands() {
    do pick();
    while (operands_.empty());
    const auto at =
        operands_.begin() + random_.between<std::ptrdiff_t>(0, std::ssize(operands_) - 1);
    const std::size_t reg = at->rfind('%');
    if (const int change = random_.between(0, 9); change == 0) {
      operands_.erase(at);
    } else if (change == 1) {
      operands_.push_back(other_scalar());
    } else if (change < 5 || reg == std::string::npos) {
      *at = other_scalar();
    } else {
      at->replace(reg, at->find_first_of(",|]}", reg) - reg, other_scalar());
    }
    return line();
  }

  std::string with_other_modifiers() {
    pick();
    const auto place = [&] {
      return words_.begin() + random_.between<std::ptrdiff_t>(1, std::ssize(words_) - 1);
    };
    const int change = words_.size() == 1 ? 0 : random_.between(0, 4);
    if (change == 0) words_.push_back(other_modifier());
    if (change == 1) words_.erase(place());
    if (change == 2) std::iter_swap(place(), words_.end() - 1);
    if (change >= 3) {
      const auto at = place();
      *at = other_modifier();
    }
    return line();
  }

 private:
  using Spellings = std::vector<std::vector<std::string>>;

  static const Spellings& spellings_for(Arch target) {
    static const std::array<Spellings, 2> both = [] {
      std::array<Spellings, 2> all;
      const char* last = nullptr;
      for (const isa::Form& form : isa::forms()) {
        // Blackwell's rows are there once for each family.
        if (std::exchange(last, form.pattern.data()) != form.pattern.data() ||
            !is_of_blackwell(form))
          all[is_of_blackwell(form) ? 1 : 0].push_back(isa::spellings(form));
      }
      return all;
    }();
    return both[sm_number(target) >= 100 ? 1 : 0];
  }

  void pick() {
    const std::string& opcode = any_of(random_, any_of(random_, spellings_));
    operands_ = sample_operands(opcode, any_of(random_, isa::lookup(opcode)));
    const std::vector<std::string_view> words = split(opcode, ".");
    words_.assign(words.begin(), words.end());
  }

  [[nodiscard]] std::string line() const {
    return line_of(formatted("{}", fmt::join(words_, ".")), operands_);
  }

  /// Mostly one that the instruction has in some other row.
  std::string other_modifier() {
    const bool is_related = random_.between(0, 3) != 0;
    for (int tries = 0;; ++tries) {
      const auto words = split(any_of(random_, any_of(random_, spellings_)), ".");
      if (words.size() > 1 && (words[0] == words_[0] || !is_related || tries > 2000))
        return std::string{words[random_.between<std::size_t>(1, words.size() - 1)]};
    }
  }

  std::string other_scalar() {
    static const std::vector<std::string_view> all = split(
        "%pred_2 !%pred_2 %b16_2 %b32_2 %b64_2 %u16_2 %u32_2 %s32_2 %u64_2 %f16_2 %f32_2 %f64_2 "
        "0 1 2 -1 16 33 256 1.5 0f3f800000 _ %tid.x tile counter [%b64_2]",
        " ");
    return std::string{any_of(random_, all)};
  }

  Random random_;
  const Spellings& spellings_;
  std::vector<std::string> words_;
  std::vector<std::string> operands_;
};

/// PTXGEN_LINES and PTXGEN_SEED make a longer or another trial.
void compare(std::string (Lines::*make)(), isa::Needs target, int share = 1) {
  const auto setting = [](const char* name, std::int64_t otherwise) {
    const char* text = std::getenv(name);
    return text == nullptr ? otherwise : parse_integer(text).value();
  };
  Lines source{static_cast<std::uint64_t>(setting("PTXGEN_SEED", 1) * 1000 + target.version),
               target.arch};
  std::vector<std::string> lines(setting("PTXGEN_LINES", 1000) / share);
  for (std::string& line : lines) line = (source.*make)();
  check_agreement(lines, target);
}

TEST_CASE("ptxas takes each row at its lowest target and version, and so does the validator") {
  std::map<std::pair<Arch, int>, std::vector<std::string>> groups;
  const auto group_for = [&](const isa::Needs& needs) -> auto& {
    return groups[{needs.arch, std::max(needs.version, lowest_ptx_version(needs.arch))}];
  };
  Random random{1};
  for (const isa::Form& form : isa::forms()) {
    const std::vector<std::string> opcodes = isa::spellings(form);
    const std::size_t most = is_of_blackwell(form) ? 20 : 60;
    for (std::size_t i = 0; i < std::min(opcodes.size(), most); ++i) {
      const std::string& opcode = opcodes.size() > most ? any_of(random, opcodes) : opcodes[i];
      for (const isa::Signature& signature : isa::lookup(opcode)) {
        if (signature.form == &form)
          group_for(signature.needs).push_back(line_of(opcode, sample_operands(opcode, signature)));
      }
    }
  }
  for (const auto& [name, type, needs] : isa::special_registers())
    group_for(needs).push_back(
        formatted("mov.{} {}, %{};", to_string(type), sample_register(type), name));
  for (const auto& [needs, lines] : groups) {
    std::string faults;
    for (const auto ask : {ask_ptxas, ask_validator}) {
      const Verdicts verdicts = ask(lines, {needs.first, needs.second});
      for (std::size_t i = 0; i < lines.size(); ++i) {
        if (!verdicts[i].empty())
          faults += formatted("{} {} ROW: {} {}\n", to_string(needs.first), needs.second, lines[i],
                              verdicts[i]);
      }
    }
    CHECK(faults == "");
  }
}

TEST_CASE("the validator agrees with ptxas on lines for other targets and versions") {
  for (const isa::Needs target : {isa::Needs{Arch::sm_75, 64},
                                  {Arch::sm_75, 78},
                                  {Arch::sm_80, 70},
                                  {Arch::sm_80, 74},
                                  {Arch::sm_86, 80},
                                  {Arch::sm_89, 84},
                                  {Arch::sm_90, 78},
                                  {Arch::sm_90a, 80},
                                  {Arch::sm_90a, 83}})
    compare(&Lines::valid, target, 4);
}

TEST_CASE("the validator agrees with ptxas on which of Blackwell's targets have an instruction") {
  for (const Arch arch : all_archs()) {
    if (sm_number(arch) >= 100) compare(&Lines::valid, {arch, lowest_ptx_version(arch)}, 4);
  }
}

TEST_CASE("the validator agrees with ptxas on lines with other operands") {
  for (const isa::Needs target : kBlackwell) compare(&Lines::with_other_operands, target, 2);
  compare(&Lines::with_other_operands, kHopper);
}

TEST_CASE("the validator agrees with ptxas on lines with other modifiers") {
  for (const isa::Needs target : kBlackwell) compare(&Lines::with_other_modifiers, target, 2);
  compare(&Lines::with_other_modifiers, kHopper);
}

TEST_CASE("the validator agrees with ptxas on mistakes, and ptxas takes our print of the rest") {
  const std::string frame = ptxgen::detail::read_file("tests/data/mistakes_frame.ptx", 1 << 20);
  const std::string mistakes = ptxgen::detail::read_file("tests/data/mistakes.txt", 1 << 20);
  for (const std::string_view line : split(mistakes, "\n")) {
    if (line.starts_with('#')) continue;
    CAPTURE(line);
    const std::string place = formatted("// {}\n", line.substr(0, line.find(':')));
    std::string text = frame;
    text.replace(text.find(place), place.size() - 1, line.substr(line.find(':') + 1));
    std::string printed;
    const std::string verdict = error_of([&] {
      static_cast<void>(parse_kernel(text, "mistake", "k"));
      printed = print(parse(text, "mistake"));
    });
    CHECK_MESSAGE((assemble(text, kHopper.arch).status == 0) == !printed.empty(), verdict);
    if (!printed.empty()) CHECK_MESSAGE(assemble(printed, kHopper.arch).status == 0, printed);
  }
}

}  // namespace
}  // namespace ptxgen::test
