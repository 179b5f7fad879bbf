#include <ptxgen/ptx/printer.hpp>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <utility>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/support/format.hpp>
#include <ptxgen/support/overloaded.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::ptx {
namespace {

constexpr std::size_t kItemsPerLine = 8;

/// `acc17` as `acc` and 17. A number that `acc<n>` would not spell that way is none.
std::pair<std::string_view, std::optional<std::int64_t>> split_number(std::string_view name) {
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  const std::string_view number = name.substr(digits);
  if (digits == 0 || (number.size() > 1 && number.front() == '0')) return {name, std::nullopt};
  return {name.substr(0, digits), parse_integer(number)};
}

/// The names to declare for each type, with `x0`, `x1`, … gathered into `x<n>`.
std::map<Type, std::vector<std::string>> group_registers(const std::vector<ir::Register>& all) {
  struct Family {
    std::vector<std::int64_t> numbers;
    std::int64_t size = 0;
    bool declared = false;
  };
  std::map<std::pair<Type, std::string_view>, Family> families;
  for (const ir::Register& reg : all) {
    const auto [stem, number] = split_number(reg.name);
    if (number) families[{reg.type, stem}].numbers.push_back(*number);
  }
  for (auto& [key, family] : families) {
    std::sort(family.numbers.begin(), family.numbers.end());
    while (family.size < std::ssize(family.numbers) && family.numbers[family.size] == family.size)
      ++family.size;
  }

  std::map<Type, std::vector<std::string>> groups;
  for (const ir::Register& reg : all) {
    const auto [stem, number] = split_number(reg.name);
    Family* family = number ? &families.at({reg.type, stem}) : nullptr;
    if (family == nullptr || family->size == 1 || *number >= family->size) {
      groups[reg.type].push_back(reg.name);
    } else if (!std::exchange(family->declared, true)) {
      groups[reg.type].push_back(formatted("{}<{}>", stem, family->size));
    }
  }
  return groups;
}

std::string_view prefix_of(ir::Linkage linkage) {
  constexpr std::array<std::string_view, 5> kPrefixes{"", ".visible ", ".extern ", ".weak ",
                                                      ".common "};
  return kPrefixes.at(static_cast<std::size_t>(linkage));
}

class Printer {
 public:
  explicit Printer(std::vector<Origin>* origins) : origins_{origins} {}

  std::string print(const ir::Module& module) && {
    for (const std::string& line : module.header) comment(line);
    if (!module.header.empty()) out_ += '\n';
    write(".version {}\n.target {}\n.address_size 64\n", isa::version_text(module.version),
          to_string(module.target));
    // A variable may point to a function and a function may use a variable, so the bodies come
    // last.
    for (const ir::Function& function : module.functions) {
      if (!function.has_body) print(function);
    }
    if (!module.variables.empty()) out_ += '\n';
    for (const ir::Variable& variable : module.variables) define(variable);
    for (const ir::Function& function : module.functions) {
      if (function.has_body) print(function);
    }
    for (const ir::Function& function : module.functions) {
      if (!function.alias_of.empty()) write(".alias {}, {};\n", function.name, function.alias_of);
    }
    if (!module.files.empty()) out_ += '\n';
    for (const ir::SourceFile& file : module.files)
      write(".file {} \"{}\"\n", file.number, file.name);
    return std::move(out_);
  }

 private:
  template <class... Args>
  void write(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(out_), format, std::forward<Args>(args)...);
  }

  int current_line() {
    const std::string_view added =
        std::string_view{out_}.substr(std::exchange(counted_, out_.size()));
    return line_ += static_cast<int>(std::ranges::count(added, '\n'));
  }

  void indent(int levels) { out_.append(std::size_t{2} * levels, ' '); }

  void comment(std::string_view text) {
    write("//{}{}\n", text.empty() ? "" : " ", printable(text));
  }

  void declare(const ir::Variable& variable) {
    write("{}.{} ", prefix_of(variable.linkage), to_string(variable.space));
    if (variable.is_managed) out_ += ".attribute(.managed) ";
    if (variable.alignment != 0) write(".align {} ", variable.alignment);
    write(".{} {}", variable.opaque_type.empty() ? to_string(variable.type) : variable.opaque_type,
          variable.name);
    if (variable.length)
      write("[{}]", *variable.length == 0 ? "" : std::to_string(*variable.length));
  }

  void define(const ir::Variable& variable) {
    declare(variable);
    for (const auto& value : variable.initial) {
      out_ += &value != variable.initial.data() ? ", " : variable.length ? " = {" : " = ";
      std::visit([&](const auto& each) { print_operand(each); }, value);
    }
    out_ += variable.length && !variable.initial.empty() ? "};\n" : ";\n";
  }

  void declare_list(const std::vector<ir::Variable>& list, std::string_view before_each) {
    out_ += '(';
    for (const ir::Variable& variable : list) {
      out_.append(&variable == list.data() ? "" : ",").append(before_each);
      declare(variable);
    }
    out_ += ')';
  }

  void print(const ir::Function& function) {
    constexpr std::size_t kLongLine = 80;
    out_.reserve(out_.size() + kLongLine * function.body.size());
    function_ = &function;
    write("\n{}.{} ", prefix_of(function.linkage), function.is_kernel ? "entry" : "func");
    if (!function.results.empty()) {
      declare_list(function.results, "");
      out_ += ' ';
    }
    out_ += function.name;
    declare_list(function.parameters, "\n  ");
    for (const auto& [name, values] : function.directives) {
      write("\n.{}{}{}", name, values.empty() ? "" : " ", fmt::join(values, ", "));
    }
    if (!function.has_body) {
      out_ += ";\n";
      return;
    }
    out_ += "\n{\n";
    for (const ir::Variable& variable : function.variables) {
      indent(1);
      define(variable);
    }
    declare_registers();
    for (const ir::Targets& targets : function.targets) print(targets);
    for (const ir::Statement& statement : function.body) print(statement);
    out_ += "}\n";
  }

  void print(const ir::Targets& targets) {
    using Kind = ir::Targets::Kind;
    write("  {}: ", targets.name);
    if (targets.kind == Kind::prototype) {
      out_ += ".callprototype ";
      if (!targets.results.empty()) declare_list(targets.results, "");
      out_ += " _ ";
      declare_list(targets.parameters, "");
    } else {
      out_ += targets.kind == Kind::labels ? ".branchtargets" : ".calltargets";
      for (const ir::Symbol& symbol : targets.list) {
        out_ += &symbol == targets.list.data() ? " " : ", ";
        print_operand(symbol);
      }
    }
    out_ += ";\n";
  }

  void declare_registers() {
    for (const auto& [type, names] : group_registers(function_->registers)) {
      for (std::size_t first = 0; first < names.size(); first += kItemsPerLine) {
        const auto line =
            std::span{names}.subspan(first, std::min(kItemsPerLine, names.size() - first));
        write("  .reg .{} %{};\n", to_string(type), fmt::join(line, ", %"));
      }
    }
    out_ += '\n';
  }

  void print(const ir::Statement& statement) {
    depth_ = statement.depth + 1;
    if (origins_ != nullptr && statement.where.line != 0)
      origins_->push_back({current_line(), statement.where});
    std::visit(Overloaded{
                   [&](const ir::Instruction& instruction) { print(instruction); },
                   [&](const ir::Label& label) {
                     indent(depth_);
                     print_operand(label.symbol);
                     out_ += ":\n";
                   },
                   [&](const ir::Pragma& pragma) {
                     indent(depth_);
                     write(".pragma \"{}\";\n", pragma.text);
                   },
                   [&](const ir::SourceLine& source) {
                     indent(depth_);
                     write(".loc {} {} {}\n", source.file, source.line, source.column);
                   },
                   [&](const ir::Comment& note) {
                     if (!out_.ends_with("\n\n")) out_ += '\n';
                     indent(depth_);
                     comment(note.text);
                   },
               },
               statement.content);
  }

  void print(const ir::Instruction& instruction) {
    indent(depth_);
    if (instruction.guard) {
      out_ += '@';
      print_operand(*instruction.guard);
      out_ += ' ';
    }
    out_ += instruction.opcode;
    for (const ir::Operand& operand : instruction.operands) {
      out_ += &operand == instruction.operands.data() ? " " : ", ";
      std::visit([&](const auto& shape) { print_operand(shape); }, operand);
    }
    out_ += ";\n";
  }

  void print_operand(const ir::Scalar& scalar) {
    std::visit(Overloaded{
                   [&](const ir::Reg& reg) {
                     const ir::Register& declared = function_->registers.at(reg.id);
                     if (reg.negated) out_ += declared.type == Type::pred ? '!' : '-';
                     (out_ += '%') += declared.name;
                     if (reg.selector[0] != 0) (out_ += '.') += reg.selector.data();
                   },
                   [&](const ir::Integer& integer) { out_ += std::to_string(integer.value); },
                   [&](const ir::Float& number) {
                     if (number.type == Type::f32) {
                       write("0f{:08X}", number.bits);
                     } else {
                       write("0d{:016X}", number.bits);
                     }
                   },
                   [&](const ir::Special& special) { (out_ += '%') += special.name(); },
                   [&](const ir::Symbol& symbol) {
                     out_ += function_->symbols.at(symbol.id);
                     print_offset(symbol.offset);
                   },
                   [&](const ir::Sink&) { out_ += '_'; },
               },
               scalar);
  }

  void print_offset(std::int64_t offset) {
    if (offset != 0) write("+{}", offset);
  }

  void print_operand(const ir::Pointer& pointer) {
    if (pointer.byte) write("{:#x}(", std::uint64_t{0xff} << 8 * *pointer.byte);
    out_ += pointer.generic ? formatted("generic({})", pointer.name) : pointer.name;
    print_offset(pointer.offset);
    if (pointer.byte) out_ += ')';
  }

  void print_list(std::span<const ir::Scalar> items, std::string_view brackets = "{}") {
    out_ += brackets.front();
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i != 0) out_ += ',';
      if (items.size() > kItemsPerLine && i % kItemsPerLine == 0) {
        out_ += '\n';
        indent(depth_ + 2);
      } else if (i != 0) {
        out_ += ' ';
      }
      print_operand(items[i]);
    }
    out_ += brackets.back();
  }

  void print_operand(const ir::Vector& vector) {
    if (!vector.ends_with_predicate || vector.items.empty()) return print_list(vector.items);
    print_list(std::span{vector.items}.first(vector.items.size() - 1));
    out_ += '|';
    print_operand(vector.items.back());
  }

  void print_operand(const ir::List& list) { print_list(list.items, "()"); }

  void print_operand(const ir::Pair& pair) {
    print_operand(pair.first);
    out_ += '|';
    print_operand(pair.second);
  }

  void print_operand(const ir::Address& address) {
    out_ += '[';
    print_operand(address.base);
    print_offset(address.offset);
    if (!address.coordinates.empty()) {
      out_ += ", ";
      print_list(address.coordinates);
    }
    out_ += ']';
  }

  std::vector<Origin>* origins_;
  std::string out_;
  std::size_t counted_ = 0;  ///< The part of `out_` that `line_` stands after.
  int line_ = 1;
  const ir::Function* function_ = nullptr;
  int depth_ = 0;
};

}  // namespace

std::string print(const ir::Module& module) { return Printer{nullptr}.print(module); }

std::string print(const ir::Module& module, std::vector<Origin>& origins) {
  return Printer{&origins}.print(module);
}

}  // namespace ptxgen::ptx
