#pragma once

#include <ptxgen/ptx/ir.hpp>

namespace ptxgen::ptx {

/// Calls `visit` with each scalar inside an ir::Operand, which may be const.
template <class Operand, class Visit>
void for_each_scalar(Operand& operand, const Visit& visit) {
  if (auto* scalar = std::get_if<ir::Scalar>(&operand)) {
    visit(*scalar);
  } else if (auto* vector = std::get_if<ir::Vector>(&operand)) {
    for (auto& item : vector->items) visit(item);
  } else if (auto* list = std::get_if<ir::List>(&operand)) {
    for (auto& item : list->items) visit(item);
  } else if (auto* pair = std::get_if<ir::Pair>(&operand)) {
    visit(pair->first);
    visit(pair->second);
  } else if (auto* address = std::get_if<ir::Address>(&operand)) {
    visit(address->base);
    for (auto& item : address->coordinates) visit(item);
  }
}

}  // namespace ptxgen::ptx
