// Every function that NVIDIA's header declares, so that any program loads. They are weak, so those
// that the stand-in serves take their place.

#include "missing.hpp"

#define FUNCTION(name) \
  extern "C" [[gnu::weak]] void name() { ptxgen_refuse_call(#name); }

#include "functions.inc"
