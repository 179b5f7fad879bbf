#include "instructions/combination.hpp"

#include <cmath>

#include "instructions/semantics.hpp"

namespace ptxgen::sim {
namespace {

using ptx::Space;
using ptx::Type;

template <class Compute>
Combination anywhere(Compute compute) {
  return [compute](Bits old, Bits b, Space /*space*/) -> Bits { return compute(old, b); };
}

Combination of_floats(std::string_view operation, Type type, bool flushes) {
  double (*const compute)(double, double) = operation == "min" ? smaller
                                            : operation == "max"
                                                ? larger
                                                : [](double a, double b) { return a + b; };
  return [type, compute, flushes](Bits old, Bits b, Space space) {
    const FloatFormat format{type, flushes && space == Space::global};
    for (const Bits each : {space == Space::global ? b : old, old, b}) {
      if (type != Type::f64 || !std::isnan(format.value(each))) continue;
      return space == Space::global ? each : format.nan_like(format.value(each));
    }
    const auto part = [&](int shift) {
      return format.number(compute(format.value(old >> shift), format.value(b >> shift))) << shift;
    };
    return is_pair(type) ? part(0) | part(16) : part(0);
  };
}

}  // namespace

std::string_view operation_of(const Opcode& opcode) {
  return opcode.which({"add", "and", "or", "xor", "min", "max", "inc", "dec"});
}

Combination combination(std::string_view operation, Type type, bool is_bulk) {
  if (operation.empty()) return anywhere([](Bits /*old*/, Bits b) { return b; });
  if (operation == "and") return anywhere(std::bit_and{});
  if (operation == "or") return anywhere(std::bit_or{});
  if (operation == "xor") return anywhere(std::bit_xor{});
  if (is_float(type)) return of_floats(operation, type, type == Type::f32 && !is_bulk);
  if (operation == "add") return anywhere(std::plus{});
  const IntegerFormat read{type};
  if (operation == "min")
    return anywhere([read](Bits old, Bits b) { return read(old) < read(b) ? old : b; });
  if (operation == "max")
    return anywhere([read](Bits old, Bits b) { return read(old) > read(b) ? old : b; });
  if (operation == "inc")
    return anywhere([read](Bits old, Bits b) { return read(old) >= read(b) ? 0 : old + 1; });
  return anywhere(
      [read](Bits old, Bits b) { return read(old) == 0 || read(old) > read(b) ? b : old - 1; });
}

}  // namespace ptxgen::sim
