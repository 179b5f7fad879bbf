#include <ptxgen/detail/ptx/printer.hpp>

#include <algorithm>
#include <iterator>
#include <map>

#include <fmt/format.h>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/support/overloaded.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::ptx {
namespace {

constexpr std::size_t kItemsPerLine = 8;

/// The names to declare for each type, with `x0`, `x1`, … gathered into `x<n>`.
std::map<Type, std::vector<std::string>> group_registers(const std::vector<ir::Register>& all) {
  struct Family {
    std::size_t position;
    std::int64_t size;
  };
  std::map<std::pair<Type, std::string_view>, Family> families;
  std::map<Type, std::vector<std::string>> groups;
  for (const ir::Register& reg : all) {
    const std::string_view name = reg.name;
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    const std::string_view number = name.substr(stem.size());
    const auto family = families.find({reg.type, stem});
    if (family != families.end() && number == std::to_string(family->second.size)) {
      ++family->second.size;
      continue;
    }
    std::vector<std::string>& names = groups[reg.type];
    if (number == "0") families[{reg.type, stem}] = {names.size(), 1};
    names.push_back(reg.name);
  }
  for (const auto& [key, family] : families) {
    if (family.size > 1)
      groups[key.first][family.position] = fmt::format("{}<{}>", key.second, family.size);
  }
  return groups;
}

class Printer {
 public:
  std::string print(const ir::Module& module) && {
    for (const std::string& line : module.header) comment(line);
    if (!module.header.empty()) out_ += '\n';
    write(".version {}.{}\n.target {}\n.address_size 64\n", module.version / 10,
          module.version % 10, to_string(module.target));
    for (const ir::Variable& variable : module.shared) {
      out_ += variable.length == 0 ? "\n.extern .shared " : "\n.shared ";
      declare(variable);
      out_ += ";\n";
    }
    for (const ir::Function& function : module.functions) print(function);
    return std::move(out_);
  }

 private:
  template <class... Args>
  void write(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(out_), format, std::forward<Args>(args)...);
  }

  void indent(int levels) { out_.append(std::size_t{2} * levels, ' '); }

  void comment(std::string_view text) {
    write("//{}{}\n", text.empty() ? "" : " ", printable(text));
  }

  void declare(const ir::Variable& variable) {
    if (variable.alignment != 0) write(".align {} ", variable.alignment);
    write(".{} {}", to_string(variable.type), variable.name);
    if (variable.length)
      write("[{}]", *variable.length == 0 ? "" : std::to_string(*variable.length));
  }

  void print(const ir::Function& function) {
    constexpr std::size_t kLongLine = 80;
    out_.reserve(out_.size() + kLongLine * function.body.size());
    function_ = &function;
    write("\n.visible .entry {}(", function.name);
    for (const ir::Variable& parameter : function.parameters) {
      out_ += &parameter == function.parameters.data() ? "\n  .param " : ",\n  .param ";
      declare(parameter);
    }
    out_ += ")\n";
    if (function.max_threads) write(".maxntid {}\n", *function.max_threads);
    if (function.max_registers) write(".maxnreg {}\n", *function.max_registers);
    if (function.cluster_size) write(".reqnctapercluster {}\n", *function.cluster_size);
    out_ += "{\n";
    declare_registers();
    for (const ir::Statement& statement : function.body) print(statement);
    out_ += "}\n";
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
    std::visit(Overloaded{
                   [&](const ir::Instruction& instruction) { print(instruction); },
                   [&](const ir::Label& label) {
                     indent(depth_);
                     print_operand(label.symbol);
                     out_ += ":\n";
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
      out_ += instruction.guard->negated ? "@!" : "@";
      print_operand(instruction.guard->predicate);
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
    std::visit(
        Overloaded{
            [&](const ir::Reg& reg) { (out_ += '%') += function_->registers.at(reg.id).name; },
            [&](const ir::Integer& integer) { out_ += std::to_string(integer.value); },
            [&](const ir::Float& number) {
              if (number.type == Type::f32) {
                write("0f{:08X}", number.bits);
              } else {
                write("0d{:016X}", number.bits);
              }
            },
            [&](const ir::Special& special) {
              (out_ += '%') += isa::special_registers()[special.id].name;
            },
            [&](const ir::Symbol& symbol) { out_ += function_->symbols.at(symbol.id); },
            [&](const ir::Sink&) { out_ += '_'; },
        },
        scalar);
  }

  void print_list(const std::vector<ir::Scalar>& items) {
    out_ += '{';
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
    out_ += '}';
  }

  void print_operand(const ir::Vector& vector) { print_list(vector.items); }

  void print_operand(const ir::Pair& pair) {
    print_operand(pair.first);
    out_ += '|';
    print_operand(pair.second);
  }

  void print_operand(const ir::Address& address) {
    out_ += '[';
    print_operand(address.base);
    if (address.offset != 0) write("+{}", address.offset);
    if (!address.coordinates.empty()) {
      out_ += ", ";
      print_list(address.coordinates);
    }
    out_ += ']';
  }

  std::string out_;
  const ir::Function* function_ = nullptr;
  int depth_ = 0;
};

}  // namespace

std::string print(const ir::Module& module) { return Printer{}.print(module); }

}  // namespace ptxgen::ptx
