// Checks the statements of a module's functions.

#include <ptxgen/ptx/validator.hpp>

#include <algorithm>
#include <set>

#include <ptxgen/detail/ptx/checker.hpp>
#include <ptxgen/support/format.hpp>

#include "ptx/declaration_checks.hpp"
#include "ptx/operands.hpp"

namespace ptxgen::ptx {
namespace {

using isa::OperandKind;

template <class T>
const T* find(const std::map<std::string_view, const T*>& all, std::string_view name) {
  const auto found = all.find(name);
  return found == all.end() ? nullptr : found->second;
}

bool is_among(const ir::Variable& variable, const std::vector<ir::Variable>& list) {
  return !list.empty() && std::less_equal{}(list.data(), &variable) &&
         std::less_equal{}(&variable, &list.back());
}

/// Checks one function's instructions, then what only the whole of it can show.
class FunctionValidator {
 public:
  FunctionValidator(const ir::Module& module, const Globals& globals, const ir::Function& function,
                    InstructionChecker& checker, std::vector<Diagnostic>& faults)
      : module_{module},
        globals_{globals},
        function_{function},
        faults_{faults},
        checker_{checker},
        written_(function.registers.size()),
        first_read_(function.registers.size()) {}

  void run(Strangers strangers) {
    knows_all_ = strangers == Strangers::judged && isa::is_complete_for(module_.version);
    collect_names();
    for (const ir::Statement& statement : function_.body) {
      at_ = &statement;
      if (const auto* instruction = std::get_if<ir::Instruction>(&statement.content))
        check(*instruction);
    }
    for (const ir::Targets& targets : function_.targets) check(targets);
    for (std::size_t id = 0; id < written_.size(); ++id) {
      at_ = first_read_[id];
      if (written_[id] || at_ == nullptr) continue;
      report("%{} is read but never written", function_.registers[id].name);
      faults_.back().assembles = true;
    }
  }

 private:
  [[nodiscard]] std::string_view name_of(ir::Symbol symbol) const {
    return function_.symbols.at(symbol.id);
  }

  template <class... Args>
  void report(fmt::format_string<Args...> text, Args&&... args) {
    faults_.push_back({ErrorCode::invalid_kernel, formatted(text, std::forward<Args>(args)...),
                       at_->where, at_->position});
  }

  void collect_names() {
    for (const auto* list : {&function_.results, &function_.parameters, &function_.variables}) {
      for (const ir::Variable& variable : *list) locals_[variable.name] = &variable;
    }
    for (const ir::Targets& targets : function_.targets) targets_[targets.name] = &targets;
    for (const ir::Statement& statement : function_.body) {
      at_ = &statement;
      const auto* label = std::get_if<ir::Label>(&statement.content);
      if (label != nullptr && !labels_.insert(name_of(label->symbol)).second)
        report("label {} is defined twice", name_of(label->symbol));
    }
  }

  void check(const ir::Targets& targets) {
    const ir::Statement place{.content = {}, .position = targets.position};
    at_ = &place;
    const bool are_labels = targets.kind == ir::Targets::Kind::labels;
    for (const ir::Symbol symbol : targets.list)
      check_symbol(name_of(symbol), {are_labels ? OperandKind::label : OperandKind::function}, {});
    at_ = nullptr;
  }

  void check_opcode(const ir::Instruction& instruction, const InstructionChecker::Result& result) {
    const std::string& opcode = instruction.opcode;
    if (result.fault && result.fault->code == ErrorCode::unsupported && !result.signature) {
      if (knows_all_) return report("there is no instruction {}", opcode);
      faults_.push_back({ErrorCode::unsupported, result.fault->message, at_->where, at_->position});
    } else if (result.fault) {
      report("{}", result.fault->message);
      // A later version may give a target more of the instructions.
      if (!isa::is_complete_for(module_.version) && result.fault->code == ErrorCode::unsupported)
        faults_.back().code = ErrorCode::unsupported;
    } else if (result.needs.version > module_.version) {
      report("{}", version_too_low(opcode, result.needs.version, module_));
    } else if ((opcode.starts_with("shfl") || opcode.starts_with("vote")) &&
               opcode.find(".sync") == std::string::npos && sm_number(module_.target) >= 70 &&
               module_.version >= 64) {
      report("{} needs .sync on sm_70 and later", opcode);
    }
  }

  void check_group(std::string_view opcode) {
    constexpr std::string_view kGroup = "cta_group::1";
    const std::size_t at = opcode.find(kGroup.substr(0, kGroup.size() - 1));
    if (!opcode.starts_with("tcgen05") || at == std::string_view::npos) return;
    const std::string_view group = opcode.substr(at, kGroup.size());
    if (group_.empty()) group_ = group;
    if (group != group_) report("{} has both .{} and .{}", function_.name, group_, group);
  }

  void check(const ir::Instruction& instruction) {
    const InstructionChecker::Result result =
        checker_.check(instruction, function_, at_->where, module_.version);
    check_opcode(instruction, result);
    check_group(instruction.opcode);
    if (instruction.guard) note(*instruction.guard, {}, instruction);
    for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
      for_each_scalar(instruction.operands[i], [&](const ir::Scalar& scalar) {
        if (result.signature != nullptr) {
          note(scalar, result.signature->operands[i], instruction);
        } else if (const auto* reg = std::get_if<ir::Reg>(&scalar);
                   reg && reg->id < written_.size()) {
          // For all we know it is written here, and one fault should not breed others.
          written_[reg->id] = true;
        }
      });
    }
    if (result.signature != nullptr && instruction.opcode.starts_with("call"))
      check_call(instruction, *result.signature);
  }

  void note(const ir::Scalar& scalar, const isa::OperandRule& rule,
            const ir::Instruction& instruction) {
    if (const auto* reg = std::get_if<ir::Reg>(&scalar); reg && reg->id < written_.size()) {
      if (rule.written) written_[reg->id] = true;
      if (rule.read && first_read_[reg->id] == nullptr) first_read_[reg->id] = at_;
    } else if (const auto* symbol = std::get_if<ir::Symbol>(&scalar)) {
      check_symbol(name_of(*symbol), rule, instruction);
    }
  }

  [[nodiscard]] const ir::Variable* find_variable(std::string_view name) const {
    const ir::Variable* local = find(locals_, name);
    return local != nullptr ? local : find(globals_.variables, name);
  }

  void check_declared(const auto& thing) {
    if (comes_after(thing.position, at_->position))
      report("{} is used before it is declared", thing.name);
  }

  void check_symbol(std::string_view name, const isa::OperandRule& rule,
                    const ir::Instruction& instruction) {
    const ir::Function* function = find(globals_.functions, name);
    const ir::Variable* variable = find_variable(name);
    const bool is_move = instruction.opcode.starts_with("mov");
    if (rule.kind == OperandKind::label) {
      if (!labels_.contains(name)) report("there is no label {}", name);
    } else if (rule.kind == OperandKind::targets) {
      const ir::Targets* targets = find(targets_, name);
      const bool is_branch = instruction.opcode.starts_with("brx");
      if (targets == nullptr ? is_branch || variable == nullptr
                             : is_branch != (targets->kind == ir::Targets::Kind::labels))
        report("there is no {} {}", is_branch ? "list of labels" : "prototype", name);
    } else if (rule.kind == OperandKind::function || (variable == nullptr && function && is_move)) {
      if (function == nullptr) return report("there is no function {}", name);
      check_declared(*function);
    } else if (variable == nullptr) {
      report("there is no variable {}", name);
    } else {
      check_declared(*variable);
      check_use(*variable, rule, instruction);
    }
  }

  void check_use(const ir::Variable& variable, const isa::OperandRule& rule,
                 const ir::Instruction& instruction) {
    const std::string& opcode = instruction.opcode;
    Space space = rule.kind == OperandKind::list ? Space::param : rule.space;
    if (space == Space::shared_cluster || opcode.starts_with("mbarrier")) space = Space::shared;
    const bool is_image = opcode.starts_with("txq") || opcode.starts_with("su") ||
                          opcode.starts_with("tld4") || opcode.starts_with("tex.");
    if (is_image && variable.opaque_type.empty())
      return report("{} is neither a texture nor a surface", variable.name);
    const bool is_hidden = variable.space == Space::param && rule.kind == OperandKind::address;
    if (space != variable.space && (space != Space::generic || is_hidden)) {
      return report("{} is in .{}, but the instruction addresses .{}", variable.name,
                    to_string(variable.space), to_string(space));
    }
    if (variable.space == Space::global && rule.kind == OperandKind::source &&
        bit_width(rule.type) < 64 && sm_number(module_.target) >= 90)
      report("the address of {} needs 64 bits", variable.name);
    if (variable.space != Space::param) return;

    const bool is_input = is_among(variable, function_.parameters);
    if (is_input && (opcode.starts_with("st") || rule.kind == OperandKind::list)) {
      report("{} is a parameter of {}, and can only be loaded", variable.name, function_.name);
    } else if (is_among(variable, function_.results)) {
      if (opcode.starts_with("ld")) report("{} is a result, and cannot be loaded", variable.name);
    } else if (!is_input && rule.kind != OperandKind::list &&
               (instruction.guard || rule.kind == OperandKind::source)) {
      report("{} is for a call, so it has no address and its uses no guard", variable.name);
    }
  }

  [[nodiscard]] bool can_pass(const ir::Scalar& given, const ir::Variable& wanted) const {
    if (const auto* reg = std::get_if<ir::Reg>(&given)) {
      return !wanted.length && reg->id < function_.registers.size() &&
             go_together(function_.registers[reg->id].type, wanted.type);
    }
    const auto* symbol = std::get_if<ir::Symbol>(&given);
    if (symbol == nullptr) return !wanted.length;
    const ir::Variable* variable = find_variable(name_of(*symbol));
    return variable == nullptr || are_alike(*variable, wanted);
  }

  /// `callee` is a function or a prototype.
  void check_lists(const auto& callee, std::span<const ir::Scalar> results,
                   std::span<const ir::Scalar> arguments) {
    if (results.size() != callee.results.size() || arguments.size() != callee.parameters.size()) {
      return report("{} has {} results and {} parameters, but the call has {} and {}", callee.name,
                    callee.results.size(), callee.parameters.size(), results.size(),
                    arguments.size());
    }
    for (const auto& [given, wanted] :
         {std::pair{results, &callee.results}, {arguments, &callee.parameters}}) {
      for (std::size_t i = 0; i < given.size(); ++i) {
        if (!can_pass(given[i], (*wanted)[i]))
          report("the call has another type for {} than {} has", (*wanted)[i].name, callee.name);
      }
    }
  }

  void check_call(const ir::Instruction& call, const isa::Signature& signature) {
    std::span<const ir::Scalar> results;
    std::span<const ir::Scalar> arguments;
    std::string_view name;
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      if (const auto* list = std::get_if<ir::List>(&call.operands[i]))
        (signature.operands[i].written ? results : arguments) = list->items;
      if (const auto* symbol = std::get_if<ir::Symbol>(std::get_if<ir::Scalar>(&call.operands[i])))
        name = name_of(*symbol);
    }
    if (const ir::Targets* targets = find(targets_, name)) {
      if (targets->list.empty()) return check_lists(*targets, results, arguments);
      name = name_of(targets->list.front());
    }
    const ir::Function* callee = find(globals_.functions, name);
    if (callee == nullptr) return;
    if (callee->is_kernel) return report("{} is a kernel, and cannot be called", name);
    check_lists(*callee, results, arguments);
  }

  const ir::Module& module_;
  const Globals& globals_;
  const ir::Function& function_;
  std::vector<Diagnostic>& faults_;
  InstructionChecker& checker_;
  bool knows_all_ = false;
  std::string_view group_;  ///< Of its first tcgen05 instruction that has one.
  const ir::Statement* at_ = nullptr;
  std::set<std::string_view> labels_;
  std::map<std::string_view, const ir::Variable*> locals_;
  std::map<std::string_view, const ir::Targets*> targets_;
  std::vector<bool> written_;
  std::vector<const ir::Statement*> first_read_;
};

}  // namespace

std::vector<Diagnostic> validate(const ir::Module& module) {
  InstructionChecker checker{module.target};
  return validate(module, checker);
}

std::vector<Diagnostic> validate(const ir::Module& module, InstructionChecker& checker,
                                 Strangers strangers) {
  std::vector<Diagnostic> faults;
  const Globals globals = check_declarations(module, faults);
  for (const ir::Function& function : module.functions)
    FunctionValidator{module, globals, function, checker, faults}.run(strangers);
  return faults;
}

}  // namespace ptxgen::ptx
