#include <algorithm>
#include <array>
#include <limits>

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

constexpr std::array<DirectiveRule, 8> kDirectives{{{".maxntid", 3},
                                                    {".reqntid", 3},
                                                    {".minnctapersm", 1},
                                                    {".maxnreg", 1},
                                                    {".reqnctapercluster", 3},
                                                    {".maxclusterrank", 1},
                                                    {".explicitcluster", 0},
                                                    {".noreturn", 0}}};

class ModuleParser {
 public:
  ModuleParser(std::string_view text, std::string_view file) : in_{text, file} {}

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
    while (in_.accept(",")) in_.name("an option such as debug");
    if (!in_.accept(".address_size") || !in_.accept("64")) {
      in_.unsupported(in_.peek().position, "modules without .address_size 64");
    }
  }

  ir::Linkage parse_linkage() {
    if (in_.accept(".visible")) return ir::Linkage::visible;
    if (in_.accept(".extern")) return ir::Linkage::external;
    if (in_.accept(".weak")) return ir::Linkage::weak;
    return ir::Linkage::internal;
  }

  void parse_item() {
    if (in_.accept(".file")) return parse_file();
    if (in_.accept(".section")) return skip_section();
    const Token first = in_.peek();
    if (first.text == ".alias" || first.text == ".common" || first.text == ".pragma") {
      in_.unsupported(first.position, formatted("{} outside a function", first.text));
    }
    const ir::Linkage linkage = parse_linkage();
    if (in_.peek().text == ".entry" || in_.peek().text == ".func") return parse_function(linkage);
    if (!peek_space(in_)) in_.unexpected("a function or a variable");
    for (ir::Variable& variable : parse_variables(in_, linkage))
      module_.variables.push_back(std::move(variable));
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

  std::vector<ir::Variable> parse_parameter_list() {
    std::vector<ir::Variable> list;
    if (!in_.accept("(") || in_.accept(")")) return list;
    do {
      list.push_back(parse_parameter(in_));
    } while (in_.accept(","));
    in_.expect(")");
    return list;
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
    if (!function.is_kernel) function.results = parse_parameter_list();
    const Token name = in_.name("a function's name");
    if (module_.functions.size() == kMostFunctions) {
      in_.fail(name.position, formatted("the module has more than {} functions", kMostFunctions));
    }
    function.name = name.text;
    function.position = name.position;
    function.parameters = parse_parameter_list();
    while (in_.peek().kind == TokenKind::directive)
      function.directives.push_back(parse_directive());
    function.has_body = !in_.accept(";");
    if (function.has_body) parse_body(in_, function, registers_left_);
    module_.functions.push_back(std::move(function));
  }

  Lexer in_;
  ir::Module module_;
  std::size_t registers_left_ = kMostRegisters;
};

}  // namespace
}  // namespace parser

ir::Module parse(std::string_view text, std::string_view file) {
  return parser::ModuleParser{text, file}.parse();
}

}  // namespace ptxgen::ptx
