#pragma once

#include "step.hpp"

/// Plain loads and stores of all a step's lanes at once, which is where most time goes. Both do
/// nothing and return false unless every lane's address is aligned and in one and the same
/// allocation or variable. The caller then goes lane by lane, and so finds what is wrong.
namespace ptxgen::sim {

/// The instruction's first source is the address, and its values follow or are its results.
struct Elements {
  Space space = Space::global;
  int bytes = 0;  ///< Of each.
  std::size_t count = 1;
  bool is_signed = false;
};

/// Reports a store's value that was never written.
void require_defined_values(const Step& step);

/// `accessor` is the first lane's.
[[nodiscard]] bool load_together(const Step& step, const Elements& elements, Accessor accessor);
[[nodiscard]] bool store_together(const Step& step, const Elements& elements, Accessor accessor);

}  // namespace ptxgen::sim
