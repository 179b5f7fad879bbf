#pragma once

#include "step.hpp"

namespace ptxgen::sim {

void call(Step& step);
void return_to_caller(Step& step);

}  // namespace ptxgen::sim
