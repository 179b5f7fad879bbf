#include <algorithm>
#include <array>
#include <limits>

#include <ptxgen/detail/ptx/loading.hpp>
#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

#include "ptx/parser/grammar.hpp"

namespace ptxgen::ptx {
namespace parser {
namespace {

struct DirectiveRule {
  std::string_view name;
  std::size_t most_values;
};

constexpr std::array<DirectiveRule, 11> kDirectives{{{".maxntid", 3},
                                                     {".blocksareclusters", 0},
                                                     {".abi_preserve", 1},
                                                     {".abi_preserve_control", 1},
                                                     {".reqntid", 3},
                                                     {".minnctapersm", 1},
                                                     {".maxnreg", 1},
                                                     {".reqnctapercluster", 3},
                                                     {".maxclusterrank", 1},
                                                     {".explicitcluster", 0},
                                                     {".noreturn", 0}}};

class ModuleParser {
 public:
  /// With `faults`, a body that cannot be read does not end the reading.
  ModuleParser(std::string_view text, std::string_view file, std::vector<Diagnostic>* faults)
      : in_{text, file}, faults_{faults} {}

  ir::Module parse() && {
    for (const LineComment& comment : in_.comments()) module_.header.emplace_back(comment.text);
    parse_version();
    parse_target();
    while (in_.peek().kind != TokenKind::end) parse_item();
    return std::move(module_);
  }

 private:
  void parse_version() {
    in_.expect(".version");
    const std::string_view text = in_.peek().text;
    const std::size_t dot = text.find('.');
    const auto major = parse_integer(text.substr(0, dot)).value_or(0);
    const auto minor =
        dot == text.size() - 2 ? parse_integer(text.substr(dot + 1)).value_or(-1) : -1;
    if (major < 1 || major > 99 || minor < 0) in_.unexpected("a version such as 8.0");
    module_.version = static_cast<int>(10 * major + minor);
    in_.take();
  }

  void parse_target() {
    module_.position = in_.peek().position;
    in_.expect(".target");
    if (!in_.peek().text.starts_with("sm_")) in_.unexpected("a target such as sm_90");
    const Token name = in_.take();
    const auto archs = all_archs();
    const auto arch = std::find_if(archs.begin(), archs.end(),
                                   [&](Arch each) { return to_string(each) == name.text; });
    if (arch == archs.end()) in_.unsupported(name.position, formatted("the target {}", name.text));
    module_.target = *arch;
    while (in_.accept(",")) {
      const Token option = in_.name("an option such as debug");
      if (option.text == "texmode_independent") in_.unsupported(option.position, option.text);
    }
    if (!in_.accept(".address_size") || !in_.accept("64")) {
      in_.unsupported(in_.peek().position, "modules without .address_size 64");
    }
  }

  ir::Linkage parse_linkage() {
    if (in_.accept(".visible")) return ir::Linkage::visible;
    if (in_.accept(".extern")) return ir::Linkage::external;
    if (in_.accept(".weak")) return ir::Linkage::weak;
    if (in_.accept(".common")) return ir::Linkage::common;
    return ir::Linkage::internal;
  }

  void parse_item() {
    if (in_.accept(".file")) return parse_file();
    if (in_.accept(".section")) return skip_section();
    if (in_.accept(".alias")) return parse_alias();
    if (in_.accept(".pragma")) return static_cast<void>(parse_pragmas(in_));
    const ir::Linkage linkage = parse_linkage();
    if (in_.peek().text == ".entry" || in_.peek().text == ".func") return parse_function(linkage);
    if (!peek_space(in_)) in_.unexpected("a function or a variable");
    for (ir::Variable& variable : parse_variables(in_, linkage)) {
      surroundings_.element_bytes[variable.name] = bit_width(variable.type) / 8;
      module_.variables.push_back(std::move(variable));
    }
  }

  void parse_alias() {
    const Token name = in_.name("a function's name");
    const auto alias = std::ranges::find(module_.functions, name.text, &ir::Function::name);
    if (alias == module_.functions.end() || alias->has_body)
      in_.fail(name.position, formatted("{} is not a function that is only declared", name.text));
    in_.expect(",");
    alias->alias_of = in_.name("a function's name").text;
    in_.expect(";");
  }

  void parse_file() {
    const auto number = in_.integer("a file's number", 0, std::numeric_limits<int>::max());
    module_.files.push_back({static_cast<int>(number), in_.string()});
    while (in_.accept(",")) in_.number();
  }

  void skip_section() {
    in_.expect(TokenKind::directive, "a section's name");
    in_.expect("{");
    while (!in_.accept("}")) {
      if (in_.peek().kind == TokenKind::end) in_.unexpected("'}'");
      in_.take();
    }
  }

  ir::Directive parse_directive() {
    constexpr int kLargestValue = 1 << 20;
    const Token name = in_.take();
    const auto* rule =
        std::find_if(kDirectives.begin(), kDirectives.end(),
                     [&](const DirectiveRule& each) { return each.name == name.text; });
    if (rule == kDirectives.end())
      in_.unsupported(name.position, formatted("the directive {}", name.text));
    ir::Directive directive{std::string{name.text.substr(1)}};
    while (directive.values.size() < rule->most_values &&
           (directive.values.empty() || in_.accept(","))) {
      directive.values.push_back(static_cast<int>(in_.integer(name.text, 1, kLargestValue)));
    }
    return directive;
  }

  void parse_function(ir::Linkage linkage) {
    ir::Function function{.name = {}, .is_kernel = in_.take().text == ".entry", .linkage = linkage};
    RegisterParameters in_registers;
    if (!function.is_kernel) function.results = parse_parameters(in_, &in_registers);
    const Token name = in_.name("a function's name");
    if (module_.functions.size() == kMostFunctions) {
      in_.fail(name.position, formatted("the module has more than {} functions", kMostFunctions));
    }
    function.name = name.text;
    function.position = name.position;
    function.parameters = parse_parameters(in_, function.is_kernel ? nullptr : &in_registers);
    // Nothing but the next item need follow a declaration.
    while (in_.peek().kind == TokenKind::directive && !starts_item()) {
      if (in_.accept(".pragma")) {
        parse_pragmas(in_);
      } else {
        function.directives.push_back(parse_directive());
      }
    }
    function.has_body = in_.peek().text == "{";
    if (function.has_body) {
      read_body(function, in_registers);
    } else if (!starts_item()) {
      in_.expect(";");
    }
    module_.functions.push_back(std::move(function));
  }

  [[nodiscard]] bool starts_item() const {
    constexpr std::array<std::string_view, 5> kStarts{".func", ".entry", ".visible", ".extern",
                                                      ".weak"};
    return std::ranges::find(kStarts, in_.peek().text) != kStarts.end() || peek_space(in_);
  }

  void read_body(ir::Function& function, const RegisterParameters& in_registers) {
    const ir::Function declaration = function;
    try {
      parse_body(in_, function, in_registers, surroundings_);
    } catch (const ParseError& error) {
      if (faults_ == nullptr) throw;
      in_.close_braces();
      faults_->push_back(error.diagnostic);
      function = declaration;
      function.is_unread = true;
    }
  }

  Lexer in_;
  ir::Module module_;
  std::vector<Diagnostic>* faults_;
  Surroundings surroundings_;
};

}  // namespace
}  // namespace parser

ir::Module parse(std::string_view text, std::string_view file) {
  return parser::ModuleParser{text, file, nullptr}.parse();
}

ir::Module parse_all(std::string_view text, std::string_view file,
                     std::vector<Diagnostic>& faults) {
  return parser::ModuleParser{text, file, &faults}.parse();
}

}  // namespace ptxgen::ptx
