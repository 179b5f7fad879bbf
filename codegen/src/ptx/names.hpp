#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <ptxgen/ptx/ir.hpp>

namespace ptxgen::ptx {

/// Throws unless `name` is an identifier. `what` says whose name it is.
void check_name(std::string_view what, std::string_view name, Where where);

/// Hands out names that clash with no other, with no special register and with no temporary.
class NameTable {
 public:
  /// `wanted`, or that with a number if it is taken.
  [[nodiscard]] std::string claim(std::string_view wanted);

  /// A stem for which `stem0` to `stem<count - 1>` were all free.
  [[nodiscard]] std::string claim_family(std::string_view wanted, int count);

 private:
  [[nodiscard]] bool is_free(const std::string& name) const;

  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> copies_;
};

/// Numbers the registers that have no name, in one series for each type.
void name_temporaries(std::vector<ir::Register>& registers);

}  // namespace ptxgen::ptx
