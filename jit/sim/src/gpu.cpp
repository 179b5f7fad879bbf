#include "gpu.hpp"

#include <cstdio>
#include <cstring>

#include <ptxgen/support/fail.hpp>

#include "findings.hpp"

namespace ptxgen::sim {
namespace {

constexpr int kMostSms = 1024;
constexpr std::int64_t kMostBlocks = 1 << 24;
constexpr std::int64_t kMostInstructions = 4'000'000'000;

/// Cooperative groups keep a size and a counter there.
constexpr std::size_t kGridBarrierBytes = 8;

/// Several machines may call the user's functions.
template <class Function>
Function one_at_a_time(const Function& function, const std::shared_ptr<std::mutex>& mutex) {
  return [function, mutex](const auto& argument) {
    const std::lock_guard lock{*mutex};
    return function(argument);
  };
}

Options checked(Options options) {
  const DeviceInfo& device = options.device;
  require(device.sm_count >= 1 && device.sm_count <= kMostSms,
          "sm_count is {}, but must be 1 to {}", device.sm_count, kMostSms);
  require(device.shared_bytes_per_block >= 0 &&
              device.shared_bytes_per_block <= max_shared_bytes(device.arch),
          "shared_bytes_per_block is {}, but must be 0 to {}", device.shared_bytes_per_block,
          max_shared_bytes(device.arch));
  require(options.resident.value_or(1) >= 1, "resident is {}, but must be at least 1",
          options.resident.value_or(1));
  require(options.max_instructions >= 1 && options.max_instructions <= kMostInstructions,
          "max_instructions is {}, but must be 1 to {}", options.max_instructions,
          kMostInstructions);
  const Printer to_output = [](std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), stdout);
  };
  if (!options.print) options.print = to_output;
  if (options.trace && !options.trace->print) options.trace->print = to_output;
  const auto mutex = std::make_shared<std::mutex>();
  options.print = one_at_a_time(options.print, mutex);
  if (options.waives) options.waives = one_at_a_time(options.waives, mutex);
  if (options.trace) options.trace->print = one_at_a_time(options.trace->print, mutex);
  options.device.name = formatted("simulated {}", to_string(device.arch));
  return options;
}

}  // namespace

Gpu::Gpu(const Options& chosen) : options{checked(chosen)} {}

std::uint64_t Gpu::allocate(std::size_t bytes) {
  return memory.allocate(Space::global, bytes, formatted("allocation {}", ++allocations_));
}

void Gpu::free_on(Stream stream, std::uint64_t address) {
  streams.enqueue(stream, [=, this](const Accessor& /*accessor*/) { memory.free(address); });
}

void Gpu::check_range(std::uint64_t address, std::size_t bytes) {
  if (memory.find(address, bytes).segment != nullptr) return;
  fail(ErrorCode::invalid_argument, "there are no {} bytes at {}", bytes, memory.describe(address));
}

void Gpu::upload(std::uint64_t to, const void* from, std::size_t bytes, Stream stream) {
  write(to, bytes, stream, [=](std::byte* data) { std::memcpy(data, from, bytes); });
}

void Gpu::download(void* to, std::uint64_t from, std::size_t bytes, Stream stream) {
  check_range(from, bytes);
  streams.enqueue(stream, [=, this](const Accessor& accessor) {
    std::memcpy(to, touch(from, bytes, accessor, false), bytes);
  });
}

void Gpu::copy(std::uint64_t to, std::uint64_t from, std::size_t bytes, Stream stream) {
  check_range(to, bytes);
  check_range(from, bytes);
  streams.enqueue(stream, [=, this](const Accessor& accessor) {
    const std::byte* source = touch(from, bytes, accessor, false);
    std::memmove(touch(to, bytes, accessor, true), source, bytes);
  });
}

void Gpu::fill(std::uint64_t to, std::uint8_t value, std::size_t bytes, Stream stream) {
  write(to, bytes, stream, [=](std::byte* data) { std::memset(data, value, bytes); });
}

void Gpu::write(std::uint64_t to, std::size_t bytes, Stream stream,
                std::function<void(std::byte*)> produce) {
  check_range(to, bytes);
  streams.enqueue(stream, [=, this, produce = std::move(produce)](const Accessor& accessor) {
    produce(touch(to, bytes, accessor, true));
  });
}

void Gpu::launch(const LaunchShape& shape, void** arguments, Stream stream, bool may_start_early,
                 Placement placement) {
  const Program& program = *shape.program;
  const DeviceInfo& device = options.device;
  const std::int64_t most = program.kernel->directive("maxntid").value_or(shape.threads());
  require(shape.threads() <= most, "block has {} threads, but {} allows {}", shape.threads(),
          program.kernel->name, most);
  if (shape.blocks() > kMostBlocks || Sms{device}.clusters_that_fit(shape) == 0) {
    fail(ErrorCode::unsupported,
         "grid has {} blocks in clusters of {}, but the simulator runs at most {}, on {} SMs",
         shape.blocks(), shape.cluster_size, kMostBlocks, device.sm_count);
  }
  auto launch = std::make_unique<Launch>(Launch{crew.first(), shape});
  launch->placement = placement;
  launch->may_stage_undefined = may_stage_undefined;
  launch->parameters.resize(program.parameters.end());
  for (const Extent& parameter : program.parameters.extents())
    std::memcpy(launch->parameters.data() + parameter.offset, *arguments++, parameter.bytes);
  if (placement != Placement::together)
    return streams.enqueue(stream, std::move(launch), may_start_early);

  const std::uint64_t barrier =
      memory.allocate(Space::global, kGridBarrierBytes, "the grid's barrier");
  memory.find(barrier, 0).segment->shadow.initialise();
  launch->grid_barrier = barrier;
  streams.enqueue(stream, std::move(launch), may_start_early);
  free_on(stream, barrier);
}

std::byte* Gpu::touch(std::uint64_t address, std::size_t bytes, Accessor accessor, bool writes) {
  accessor.access.writes = writes;
  const auto deed = [&](std::uint64_t at) {
    return Remark{.text = verb_of(accessor.access) + " global memory at " + memory.describe(at)};
  };
  const DeviceMemory::Range range = memory.find(address, bytes);
  // Another stream has freed it since.
  if (range.segment == nullptr) crew.first().report(FindingKind::out_of_bounds, {deed(address)});
  if (options.tracks_races) {
    range.segment->shadow.record(range.offset, bytes, accessor, [&](const Conflict& conflict) {
      crew.first().object(nullptr, conflict,
                          [&] { return deed(address - range.offset + conflict.offset); });
    });
  }
  if (writes) {
    range.segment->empty_mailboxes(range.offset, bytes);
    crew.note_change();
  }
  return range.segment->data() + range.offset;
}

}  // namespace ptxgen::sim
