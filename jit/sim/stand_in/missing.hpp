#pragma once

/// Ends the process at a call that the simulator lacks. The runtime's stand-in uses it too.
extern "C" [[noreturn]] void ptxgen_refuse_call(const char* name);
