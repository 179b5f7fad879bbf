#pragma once

#include <string_view>

#include <ptxgen/sim.hpp>

/// What the stand-in tells the user and `ptxgen sim`, and how it ends the process.
namespace ptxgen::stand_in {

/// As the command's flags say.
[[nodiscard]] sim::Options chosen_options();

void warn(std::string_view text);
void note_launch();

[[noreturn]] void end_at(sim::Finding finding);

/// For what the simulator cannot do. An error code would not do, since many programs ignore those.
[[noreturn]] void refuse(std::string_view reason);

}  // namespace ptxgen::stand_in
