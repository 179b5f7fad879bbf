// Turns a kernel, and the functions that it calls, into a Program.

#include <algorithm>
#include <set>

#include <ptxgen/detail/ptx/checker.hpp>
#include <ptxgen/detail/ptx/scalars.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/overloaded.hpp>

#include "memory.hpp"
#include "program/constants.hpp"
#include "program/program.hpp"
#include "program/slots.hpp"
#include "special_registers.hpp"

namespace ptxgen::sim {
namespace {

namespace ir = ptx::ir;
namespace isa = ptx::isa;

constexpr std::uint64_t kMostLocalBytes = 512 << 10;
constexpr std::uint64_t kStackBytes = 4 << 10;

/// What the functions of one program have in common while they are decoded.
class Linker {
 public:
  Linker(Program& target, const Options& options)
      : program{target}, checker{target.module->ir.target}, options_{options} {}

  /// Decodes the function if that is still to do.
  const Callee& callee(const ir::Function& function, int line);
  /// Decodes all that an indirect call with so many results and arguments could reach.
  void add_callees(std::size_t results, std::size_t arguments, int line);
  void lay_out_shared_memory();

  Operand constant(Bits value) {
    const auto [entry, is_new] = constants_.try_emplace(value, program.constants.size());
    if (is_new) program.constants.emplace_back().fill(value);
    return {.slot = entry->second, .is_constant = true};
  }

  Operand special(std::string_view name) {
    auto found = std::ranges::find(program.specials, name, &SpecialSlot::name);
    if (found == program.specials.end())
      found = program.specials.insert(found, {program.slots++, name});
    return {.slot = found->slot};
  }

  /// A register of the simulator's own, which starts as 0.
  std::uint32_t hidden_slot() {
    return program.specials.emplace_back(SpecialSlot{program.slots++, ""}).slot;
  }

  void need_stack() {
    if (program.stack.bytes == 0) program.stack = program.local.add("the stack", kStackBytes, 1024);
  }

  /// The address of a variable that is not a function's own, or of a shared one that is.
  Operand address_of(const ir::Variable& variable);

  /// On a GPU, a shared variable's address has its block's rank in it. Code for pairs of blocks
  /// relies on that, and clears a bit to reach the first of the two.
  Operand with_rank(const Operand& address) {
    if (!has_pairs_) return address;
    const auto [entry, is_new] = program.ranked_addresses.try_emplace(address.slot);
    if (is_new) entry->second = hidden_slot();
    return {.slot = entry->second};
  }

  const Semantics& semantics(const ir::Instruction& instruction, const isa::Signature* signature,
                             int line);

  [[noreturn]] void refuse(int line, std::string_view what) const {
    fail(ErrorCode::unsupported, "{}:{}: the simulator cannot run {}", program.kernel->name, line,
         what);
  }

  Program& program;
  ptx::InstructionChecker checker;

 private:
  const Options& options_;
  bool has_pairs_ = program.module->text.find("cta_group::2") != std::string::npos;
  std::map<Bits, std::uint32_t> constants_;
  std::map<const ir::Variable*, Operand> shared_;
  std::map<const ir::Function*, const Callee*> callees_;
  std::optional<std::vector<const ir::Function*>> pointed_to_;
  /// Dynamic shared memory comes last, so its address is filled in at the end.
  std::optional<Operand> dynamic_shared_;
  std::uint64_t dynamic_alignment_ = 1;
};

class FunctionDecoder {
 public:
  FunctionDecoder(Linker& linker, const ir::Function& function, Callee* self)
      : linker_{linker}, program_{linker.program}, function_{function}, self_{self} {}

  /// Returns where the function starts.
  std::uint32_t run() {
    if (function_.is_unread)
      linker_.refuse(function_.position.line,
                     formatted("{}, whose PTX ptxgen cannot read", function_.name));
    declare_variables();
    for (const ir::Statement& statement : function_.body) {
      line_ = statement.position.line;
      column_ = statement.position.column;
      std::visit(
          Overloaded{[&](const ir::Instruction& instruction) { add(instruction); },
                     [&](const ir::Label& label) { labels_[name_of(label.symbol)] = code_.size(); },
                     [&](const ir::SourceLine& source) { source_ = source; }, [](const auto&) {}},
          statement.content);
    }
    line_ = 0;
    static const ir::Instruction last{"ret", {}};
    add(last);

    const auto start = static_cast<std::uint32_t>(program_.code.size());
    for (const auto& [at, label] : branches_) {
      code_[at].targets.push_back(start + static_cast<std::uint32_t>(labels_.at(label)));
      code_[labels_.at(label)].has_label = true;
    }
    if (self_ != nullptr) self_->first_slot = program_.slots;
    program_.slots = assign_slots(code_, program_.slots);
    if (self_ != nullptr) self_->end_slot = program_.slots;
    std::ranges::move(code_, std::back_inserter(program_.code));
    return start;
  }

  void declare_variables() {
    for (const ir::Variable& parameter : function_.parameters) {
      if (self_ != nullptr) {
        self_->parameters.push_back(declare_local(parameter));
      } else {
        const std::uint64_t offset = program_.parameters.add(parameter).offset;
        variables_[parameter.name] = {linker_.constant(window_of(Space::param) + offset),
                                      Space::param};
      }
    }
    for (const ir::Variable& result : function_.results) {
      if (self_ != nullptr) self_->results.push_back(declare_local(result));
    }
    for (const ir::Variable& variable : function_.variables) {
      if (variable.space == Space::shared) {
        variables_[variable.name] = {linker_.address_of(variable), Space::shared};
      } else if (variable.space == Space::local || variable.space == Space::param) {
        declare_local(variable);
      } else {
        linker_.refuse(variable.position.line, "a global or constant variable inside a function");
      }
    }
  }

 private:
  struct Placed {
    Operand address;
    Space space = Space::generic;
  };

  [[nodiscard]] std::string_view name_of(ir::Symbol symbol) const {
    return function_.symbols[symbol.id];
  }

  Extent declare_local(const ir::Variable& variable) {
    Extent extent = program_.local.add(variable);
    if (program_.local.end() > kMostLocalBytes)
      linker_.refuse(variable.position.line, "a thread with more than 512 KiB of local memory");
    variables_[variable.name] = {linker_.constant(extent.offset), Space::local};
    if (self_ != nullptr && variable.space == Space::param) self_->passed.push_back(extent);
    if (self_ != nullptr && variable.space == Space::local) {
      self_->locals.push_back({extent, alignment_of(variable), linker_.hidden_slot()});
      variables_[variable.name].address = {.slot = self_->locals.back().slot};
    }
    return extent;
  }

  Placed find_variable(std::string_view name) {
    if (const auto found = variables_.find(name); found != variables_.end()) return found->second;
    const std::vector<ir::Variable>& all = program_.module->ir.variables;
    const auto found = std::ranges::find(all, name, &ir::Variable::name);
    const LoadedModule& module = *program_.module;
    if (found == all.end()) {
      const ir::Function* function = module.find_function(name);
      if (function == nullptr) linker_.refuse(line_, formatted("{}, which is not declared", name));
      return {linker_.constant(module.address_of(*function))};
    }
    return variables_[name] = {linker_.address_of(*found), found->space};
  }

  Operand operand(const ir::Scalar& scalar, const isa::OperandRule& rule) {
    return std::visit(
        Overloaded{[&](const ir::Reg& reg) {
                     const ir::Register& declared = function_.registers[reg.id];
                     return Operand{.negated = reg.negated,
                                    .bits = static_cast<std::uint8_t>(bit_width(declared.type)),
                                    .declared = &declared};
                   },
                   [&](const ir::Integer& integer) {
                     return linker_.constant(rule.type == ptx::Type::pred ? integer.value != 0
                                                                          : integer.value);
                   },
                   [&](const ir::Float& number) {
                     return linker_.constant(constant_bits(number, rule.type));
                   },
                   [&](const ir::Special& special) {
                     if (is_clock(special.name()) && rule.kind != isa::OperandKind::source)
                       linker_.refuse(line_, "an instruction but a plain mov that reads a clock");
                     return linker_.special(special.name());
                   },
                   [&](const ir::Sink&) { return linker_.special("_"); },
                   [&](const ir::Symbol& symbol) {
                     auto [address, space] = find_variable(name_of(symbol));
                     if (space == Space::shared) address = linker_.with_rank(address);
                     address.is_variable = true;
                     address.offset = symbol.offset;
                     const bool is_generic =
                         rule.kind == isa::OperandKind::address && rule.space == Space::generic;
                     if (is_generic && (space == Space::shared || space == Space::local))
                       address.offset += static_cast<std::int64_t>(window_of(space));
                     return address;
                   }},
        scalar);
  }

  /// A label, a function, or a list of either.
  void add_destination(std::string_view name, isa::OperandKind kind, Instruction& to) {
    if (kind == isa::OperandKind::label) {
      branches_.emplace_back(code_.size(), name);
    } else if (kind == isa::OperandKind::function) {
      to.callee = &linker_.callee(*program_.module->find_function(name), line_);
    } else if (to.as_written->opcode.starts_with("call")) {
      to.callee = nullptr;
      linker_.add_callees(to.results.size(), to.sources.size() - 1, line_);
    } else {
      for (const ir::Symbol label :
           std::ranges::find(function_.targets, name, &ir::Targets::name)->list)
        branches_.emplace_back(code_.size(), name_of(label));
    }
  }

  /// A value of 128 bits is held as two of 64.
  void add_scalar(const ir::Scalar& scalar, const isa::OperandRule& rule,
                  std::vector<Operand>& to) {
    Operand added = operand(scalar, rule);
    const bool is_long = added.declared != nullptr && added.declared->type == ptx::Type::b128;
    if (is_long != (rule.type == ptx::Type::b128))
      linker_.refuse(line_, "an instruction that mixes 128 bits with another width");
    if (is_long) {
      added.bits = 64;
      to.push_back(added);
      added.declared =
          &program_.high_halves.try_emplace(added.declared, *added.declared).first->second;
    }
    to.push_back(added);
  }

  void add_operand(const ir::Operand& given, const isa::OperandRule& rule, Instruction& to) {
    using isa::OperandKind;
    if (rule.kind == OperandKind::label || rule.kind == OperandKind::function ||
        rule.kind == OperandKind::targets)
      return add_destination(name_of(std::get<ir::Symbol>(std::get<ir::Scalar>(given))), rule.kind,
                             to);
    if (rule.kind == OperandKind::sink) return;
    const std::size_t first = to.sources.size();
    ptx::for_each_scalar(given, [&](const ir::Scalar& scalar) {
      if (rule.written) add_scalar(scalar, rule, to.results);
      if (rule.read) add_scalar(scalar, rule, to.sources);
    });
    const auto* address = std::get_if<ir::Address>(&given);
    if (address != nullptr && rule.read) to.sources[first].offset += address->offset;
  }

  void add(const ir::Instruction& given) {
    const isa::Signature* signature = linker_.checker.check(given, function_, {}).signature;
    Instruction instruction{.semantics = &linker_.semantics(given, signature, line_),
                            .callee = self_,
                            .as_written = &given,
                            .line = line_,
                            .column = column_,
                            .source = source_};
    if (given.opcode.starts_with("alloca")) linker_.need_stack();
    if (given.guard) instruction.guard = operand(*given.guard, {});
    for (std::size_t i = 0; i < given.operands.size(); ++i) {
      const isa::OperandRule own{.read = i != 0, .written = i == 0};
      add_operand(given.operands[i], signature != nullptr ? signature->operands[i] : own,
                  instruction);
    }
    code_.push_back(std::move(instruction));
  }

  Linker& linker_;
  Program& program_;
  const ir::Function& function_;
  Callee* self_;
  std::vector<Instruction> code_;
  std::map<std::string_view, Placed> variables_;
  std::map<std::string_view, std::size_t> labels_;
  std::vector<std::pair<std::size_t, std::string_view>> branches_;
  int line_ = 0;
  int column_ = 0;
  ir::SourceLine source_{};
};

const Callee& Linker::callee(const ir::Function& function, int line) {
  if (const auto known = callees_.find(&function); known != callees_.end()) {
    const bool is_being_decoded = function.has_body && !known->second->entry;
    if (is_being_decoded) need_stack();
    return *known->second;
  }
  Callee& added =
      program.callees.emplace_back(Callee{.name = function.name,
                                          .return_slot = program.slots++,
                                          .stack_slot = hidden_slot(),
                                          .address = program.module->address_of(function)});
  callees_[&function] = &added;
  FunctionDecoder decoder{*this, function, &added};
  if (function.has_body) {
    added.entry = decoder.run();
  } else {
    decoder.declare_variables();
    if (!is_driver_function(function.name, added.parameters.size()))
      refuse(line, formatted("{}, which the module does not define", function.name));
  }
  return added;
}

/// The functions whose addresses the module takes.
std::vector<const ir::Function*> functions_pointed_to(const LoadedModule& module) {
  std::set<std::string_view> names;
  for (const ir::Variable& variable : module.ir.variables) {
    for (const auto& value : variable.initial) {
      if (const auto* pointer = std::get_if<ir::Pointer>(&value)) names.insert(pointer->name);
    }
  }
  for (const ir::Function& function : module.ir.functions) {
    for (const ir::Statement& statement : function.body) {
      const auto* move = std::get_if<ir::Instruction>(&statement.content);
      if (move == nullptr || !move->opcode.starts_with("mov.") || move->operands.empty()) continue;
      if (const auto* symbol =
              std::get_if<ir::Symbol>(std::get_if<ir::Scalar>(&move->operands.back())))
        names.insert(function.symbols[symbol->id]);
    }
  }
  std::vector<const ir::Function*> found;
  for (const ir::Function& function : module.ir.functions) {
    if (!function.is_kernel && names.erase(function.name) != 0)
      found.push_back(module.find_function(function.name));
  }
  return found;
}

void Linker::add_callees(std::size_t results, std::size_t arguments, int line) {
  if (!pointed_to_) pointed_to_ = functions_pointed_to(*program.module);
  for (const ir::Function* function : *pointed_to_) {
    if (function->has_body && function->results.size() == results &&
        function->parameters.size() == arguments)
      callee(*function, line);
  }
}

Operand Linker::address_of(const ir::Variable& variable) {
  if (variable.space == Space::global || variable.space == Space::constant)
    return constant(program.module->addresses.at(variable.name));
  if (variable.space != Space::shared)
    refuse(variable.position.line, "a local variable outside a function");
  if (variable.length != 0) {
    const auto [entry, is_new] = shared_.try_emplace(&variable);
    if (is_new) entry->second = constant(program.shared.add(variable).offset);
    return entry->second;
  }
  dynamic_alignment_ = std::max(dynamic_alignment_, alignment_of(variable));
  if (!dynamic_shared_) {
    dynamic_shared_ = {.slot = static_cast<std::uint32_t>(program.constants.size()),
                       .is_constant = true};
    program.constants.emplace_back();
  }
  return *dynamic_shared_;
}

void Linker::lay_out_shared_memory() {
  std::uint64_t fixed = 0;
  for (const Extent& extent : program.shared.extents()) fixed += extent.bytes;
  const auto room = options_.device.shared_bytes_per_block - static_cast<std::int64_t>(fixed);
  require(program.dynamic_shared_bytes <= room,
          "{} needs {} bytes of dynamic shared memory, but its static arrays leave {}",
          program.kernel->name, program.dynamic_shared_bytes, room);
  program.shared_bytes = static_cast<int>(fixed) + program.dynamic_shared_bytes;
  if (!dynamic_shared_) return;
  // Where it is alone, a GPU aligns it to 1024 bytes, and kernels have come to rely on that.
  const std::uint64_t alignment =
      std::max<std::uint64_t>(dynamic_alignment_, fixed == 0 ? 1024 : 1);
  const Extent extent =
      program.shared.add("dynamic shared memory", program.dynamic_shared_bytes, alignment);
  program.constants[dynamic_shared_->slot].fill(extent.offset);
}

const Semantics& Linker::semantics(const ir::Instruction& instruction,
                                   const isa::Signature* signature, int line) {
  const std::string& opcode = instruction.opcode;
  const auto own = options_.own_instructions.find(opcode);
  const bool has_result =
      !instruction.operands.empty() &&
      std::get_if<ir::Reg>(std::get_if<ir::Scalar>(instruction.operands.data())) != nullptr;
  const auto [entry, is_new] = program.semantics.try_emplace({opcode, signature});
  if (!is_new) return entry->second;
  Bound bound = signature != nullptr ? bind({opcode, *signature}) : std::nullopt;
  if (!bound && own != options_.own_instructions.end() && has_result) bound = bind_own(own->second);
  if (!bound) {
    refuse(line, signature != nullptr
                     ? opcode
                     : formatted("{}, which is not in ptxgen's instruction table", opcode));
  }
  entry->second = *std::move(bound);
  return entry->second;
}

}  // namespace

bool Program::has_opcode_with(std::string_view part) const {
  return std::ranges::any_of(semantics, [&](const auto& each) {
    return each.first.first.find(part) != std::string::npos;
  });
}

void decode(Program& program, const LoadedModule& module, const KernelSource& source,
            const Options& options) {
  const auto kernel = std::ranges::find_if(module.ir.functions, [&](const ir::Function& each) {
    return each.is_kernel && each.has_body && each.name == source.name;
  });
  require(kernel != module.ir.functions.end(), "the module has no kernel {}", source.name);
  program = {.module = &module,
             .kernel = &*kernel,
             .origins = source.origins,
             .dynamic_shared_bytes = source.shared_bytes};
  Linker linker{program, options};
  program.stack_slot = linker.hidden_slot();
  program.entry = FunctionDecoder{linker, *kernel, nullptr}.run();
  linker.lay_out_shared_memory();
}

}  // namespace ptxgen::sim
