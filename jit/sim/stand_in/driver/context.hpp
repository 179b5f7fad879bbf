#pragma once

#include <cuda.h>

#include <functional>
#include <source_location>

#include "driver/allocations.hpp"
#include "driver/module.hpp"
#include "driver/stream_table.hpp"

namespace ptxgen::stand_in {

inline constexpr int kDriverVersion = 13000;

struct Event {
  unsigned flags = 0;
  std::shared_ptr<const sim::Event> recorded{};
};

/// The process's one simulated GPU, and all that the program has made on it.
struct Context {
  explicit Context(const sim::Options& options) : device{sim::make_device(options)} {
    gpu.may_stage_undefined = true;
  }

  Device device;
  sim::Gpu& gpu = sim::gpu_of(device);
  Allocations allocations{gpu};
  StreamTable streams{gpu.streams};
  Handles<Event> events{"event"};
  Handles<Module> modules{"module"};
  Handles<Kernel> kernels{"kernel"};
  std::map<CUlimit, std::size_t> limits;
};

/// Runs one call of the driver's API, with no other running, and turns what it throws into its
/// result or into the end of the process.
CUresult serve(const std::function<void(Context&)>& call,
               std::source_location where = std::source_location::current());

/// The same for a call that names a device.
CUresult serve(CUdevice device, const std::function<void(Context&)>& call,
               std::source_location where = std::source_location::current());

/// For a call that changes nothing on the simulator.
inline void ignore(Context& /*context*/) {}

/// One of our objects as the opaque pointer that the API has for it.
template <class Handle>
void hand_out(Handle* handle, void* object) {
  at(handle) = static_cast<Handle>(object);
}

}  // namespace ptxgen::stand_in
