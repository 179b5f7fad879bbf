#include <ptxgen/detail/ptx/kernel_memory.hpp>

#include <algorithm>
#include <bit>
#include <functional>
#include <unordered_map>

#include <ptxgen/support/math.hpp>

namespace ptxgen::ptx {
namespace {

using Indices = std::vector<std::size_t>;

/// For each function, those that it mentions.
std::vector<Indices> callees_in(const ir::Module& module) {
  const std::vector<ir::Function>& functions = module.functions;
  std::unordered_map<std::string_view, std::size_t> by_name;
  for (std::size_t i = 0; i < functions.size(); ++i) {
    if (functions[i].has_body && !functions[i].is_kernel) by_name[functions[i].name] = i;
  }
  std::vector<Indices> callees(functions.size());
  for (std::size_t i = 0; i < functions.size(); ++i) {
    for (const std::string& name : functions[i].symbols) {
      if (const auto found = by_name.find(name); found != by_name.end())
        callees[i].push_back(found->second);
    }
  }
  return callees;
}

/// The first half of Kosaraju's algorithm: a depth-first search against the direction of the calls,
/// whose order is then reversed. It keeps its own stack, since a chain of calls can be long.
Indices callees_first(const std::vector<Indices>& callees) {
  std::vector<Indices> callers(callees.size());
  for (std::size_t i = 0; i < callees.size(); ++i) {
    for (const std::size_t callee : callees[i]) callers[callee].push_back(i);
  }
  Indices order;
  Indices path;
  std::vector<bool> is_seen(callees.size());
  const auto enter = [&](std::size_t function) {
    if (!is_seen[function]) path.push_back(function);
    is_seen[function] = true;
  };
  for (std::size_t root = 0; root < callees.size(); ++root) {
    for (enter(root); !path.empty();) {
      if (Indices& left = callers[path.back()]; left.empty()) {
        order.push_back(path.back());
        path.pop_back();
      } else {
        enter(left.back());
        left.pop_back();
      }
    }
  }
  std::ranges::reverse(order);
  return order;
}

/// Variables laid one after another. Wherever they start, they end at `end_from(start)`.
struct Run {
  std::int64_t head = 0;  ///< The bytes before the most aligned one.
  std::int64_t alignment = 1;
  std::int64_t tail = 0;

  [[nodiscard]] std::int64_t end_from(std::int64_t start) const {
    return round_up(start + head, alignment) + tail;
  }

  void append(const Run& next) {
    if (next.alignment <= alignment) {
      tail = next.end_from(tail);
    } else {
      *this = {head + round_up(tail + next.head, alignment), next.alignment, next.tail};
    }
  }
};

/// Variables that a kernel has either all or none of.
struct Storage {
  Run shared{};
  Run local{};
  bool has_dynamic_shared = false;

  void append(const Storage& next) {
    shared.append(next.shared);
    local.append(next.local);
    has_dynamic_shared |= next.has_dynamic_shared;
  }
};

Storage storage_of(const ir::Variable& variable) {
  const Run run{0, std::max({variable.alignment, bit_width(variable.type) / 8, 1}),
                variable.bytes()};
  if (variable.space == Space::local) return {.local = run};
  return variable.length == 0 ? Storage{.has_dynamic_shared = true} : Storage{.shared = run};
}

bool takes_storage(const ir::Variable& variable) {
  return variable.space == Space::shared || variable.space == Space::local;
}

/// A variable of the module, or all those of one function.
struct Item {
  Storage storage;
  Indices users;
};

std::vector<Item> items_of(const ir::Module& module) {
  std::vector<Item> items;
  std::unordered_map<std::string_view, std::size_t> by_name;
  for (const ir::Variable& variable : module.variables) {
    if (!takes_storage(variable)) continue;
    by_name[variable.name] = items.size();
    items.push_back({storage_of(variable), {}});
  }
  for (std::size_t i = 0; i < module.functions.size(); ++i) {
    const ir::Function& function = module.functions[i];
    for (const std::string& name : function.symbols) {
      if (const auto found = by_name.find(name); found != by_name.end())
        items[found->second].users.push_back(i);
    }
    if (std::ranges::none_of(function.variables, takes_storage)) continue;
    Item& own = items.emplace_back(Item{{}, {i}});
    for (const ir::Variable& variable : function.variables) {
      if (takes_storage(variable)) own.storage.append(storage_of(variable));
    }
  }
  return items;
}

}  // namespace

// Functions that call each other in a circle all reach the same ones, so the first of each circle
// gathers for the others.
CallGraph::CallGraph(const ir::Module& module) {
  const std::vector<Indices> callees = callees_in(module);
  std::vector<bool> is_placed(callees.size());
  for (const std::size_t first : callees_first(callees)) {
    if (is_placed[first]) continue;
    is_placed[first] = true;
    Indices circle{first};
    for (std::size_t next = 0; next < circle.size(); ++next) {
      for (const std::size_t callee : callees[circle[next]]) {
        steps_.emplace_back(first, callee);
        if (!is_placed[callee]) circle.push_back(callee);
        is_placed[callee] = true;
      }
    }
    for (std::size_t i = 1; i < circle.size(); ++i) steps_.emplace_back(circle[i], first);
  }
}

// An item counts once however many ways lead to it, so sizes cannot just be added along the calls.
// Each pass finds out who reaches 64 of the items, with a bit for each.
std::vector<KernelMemory> kernel_memory(const ir::Module& module) {
  constexpr std::size_t kItemsPerPass = 64;
  const std::vector<ir::Function>& functions = module.functions;
  Indices kernels;
  for (std::size_t i = 0; i < functions.size(); ++i) {
    if (functions[i].is_kernel && functions[i].has_body) kernels.push_back(i);
  }
  const CallGraph graph{module};
  const std::vector<Item> items = items_of(module);
  std::vector<Storage> totals(kernels.size());
  for (std::size_t first = 0; first < items.size(); first += kItemsPerPass) {
    std::vector<std::uint64_t> reached(functions.size());
    for (std::size_t bit = 0; bit < std::min(kItemsPerPass, items.size() - first); ++bit) {
      for (const std::size_t user : items[first + bit].users)
        reached[user] |= std::uint64_t{1} << bit;
    }
    graph.gather(reached, std::bit_or{});
    std::unordered_map<std::uint64_t, Storage> by_set;
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      std::uint64_t set = reached[kernels[i]];
      if (set == 0) continue;
      const auto [known, is_new] = by_set.try_emplace(set);
      for (; is_new && set != 0; set &= set - 1)
        known->second.append(items[first + std::countr_zero(set)].storage);
      totals[i].append(known->second);
    }
  }

  std::vector<KernelMemory> all;
  all.reserve(kernels.size());
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    all.push_back({&functions[kernels[i]], totals[i].shared.end_from(0),
                   totals[i].has_dynamic_shared, totals[i].local.end_from(0)});
  }
  return all;
}

}  // namespace ptxgen::ptx
