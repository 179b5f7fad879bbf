// The simulator behind the device interface.

#include <cstdio>
#include <cstring>
#include <mutex>

#include <ptxgen/detail/backend.hpp>
#include <ptxgen/sim.hpp>
#include <ptxgen/support/fail.hpp>

#include "findings.hpp"
#include "streams.hpp"
#include "tensor_map.hpp"

namespace ptxgen::sim {
namespace {

constexpr int kMostSms = 1024;
constexpr int kLargestCluster = 8;
constexpr std::int64_t kMostBlocks = 1 << 24;
constexpr std::int64_t kMostInstructions = 4'000'000'000;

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
  options.device.name = formatted("simulated {}", to_string(device.arch));
  return options;
}

void check_directives(const ptx::ir::Function& kernel, const LaunchShape& shape) {
  const std::int64_t most = kernel.directive("maxntid").value_or(shape.threads());
  require(shape.threads() <= most, "block has {} threads, but {} allows {}", shape.threads(),
          kernel.name, most);
  for (const auto& [name, values] : kernel.directives) {
    if (name == "reqnctapercluster" &&
        (kernel.directive(name) != values.front() || values.front() > kLargestCluster)) {
      fail(ErrorCode::unsupported, "{} has clusters of {}, but the simulator's are 1 to {} along x",
           kernel.name, fmt::join(values, "x"), kLargestCluster);
    }
  }
}

class Simulator final : public detail::Backend {
 public:
  explicit Simulator(const Options& options) : machine_{checked(options)}, streams_{machine_} {}

  ~Simulator() override {
    is_ending_ = true;
    drop_states();
  }

  [[nodiscard]] const DeviceInfo& info() const override { return machine_.options.device; }

  std::size_t free_bytes() override {
    const std::lock_guard lock{mutex_};
    return machine_.memory.free_bytes();
  }

  void* allocate(std::size_t bytes) override {
    const std::lock_guard lock{mutex_};
    const std::string name = formatted("allocation {}", ++allocations_);
    return std::bit_cast<void*>(machine_.memory.allocate(Space::global, bytes, name));
  }

  /// Like the driver's, it waits for the whole device. The next wait throws what that has found.
  void free(void* pointer) noexcept override {
    if (is_ending_) return;
    const std::lock_guard lock{mutex_};
    try {
      streams_.synchronize_all();
    } catch (...) {
      unreported_ = std::current_exception();
    }
    machine_.memory.free(std::bit_cast<std::uint64_t>(pointer));
  }

  void free_on(Stream stream, void* pointer) noexcept override {
    const std::lock_guard lock{mutex_};
    try {
      streams_.enqueue(stream, [=, this](const Accessor& /*accessor*/) {
        machine_.memory.free(std::bit_cast<std::uint64_t>(pointer));
      });
    } catch (...) {
      unreported_ = std::current_exception();
    }
  }

  void upload(std::uint64_t to, const void* from, std::size_t bytes, Stream stream) override {
    transfer({to}, bytes, stream, true, [=, this](const Accessor& accessor) {
      std::memcpy(touch(to, bytes, accessor, true), from, bytes);
    });
  }

  void download(void* to, std::uint64_t from, std::size_t bytes, Stream stream) override {
    transfer({from}, bytes, stream, true, [=, this](const Accessor& accessor) {
      std::memcpy(to, touch(from, bytes, accessor, false), bytes);
    });
  }

  void copy(std::uint64_t to, std::uint64_t from, std::size_t bytes, Stream stream) override {
    transfer({to, from}, bytes, stream, false, [=, this](const Accessor& accessor) {
      const std::byte* source = touch(from, bytes, accessor, false);
      std::memmove(touch(to, bytes, accessor, true), source, bytes);
    });
  }

  void fill(std::uint64_t to, std::uint8_t value, std::size_t bytes, Stream stream) override {
    transfer({to}, bytes, stream, false, [=, this](const Accessor& accessor) {
      std::memset(touch(to, bytes, accessor, true), value, bytes);
    });
  }

  Stream create_stream() override {
    const std::lock_guard lock{mutex_};
    return streams_.create();
  }

  void destroy_stream(Stream stream) noexcept override {
    const std::lock_guard lock{mutex_};
    streams_.destroy(stream);
  }

  void synchronize(Stream stream) override {
    const std::lock_guard lock{mutex_};
    throw_unreported();
    streams_.synchronize(stream);
  }

  std::uint64_t stream_id(Stream stream) override {
    const std::lock_guard lock{mutex_};
    return streams_.id_of(stream);
  }

  bool is_capturing(Stream /*stream*/) override { return false; }

  TensorMap encode_tensor_map(const TensorMapSpec& spec) override {
    EncodedMap content{.address = DeviceSpan{spec.start}.address(),
                       .rank = spec.rank(),
                       .swizzle_bytes = spec.swizzle_bytes,
                       .rounds_to_tf32 = spec.rounds_to_tf32};
    for (int i = 0; i < content.rank; ++i) {
      content.sizes[i] = spec.axes[i].size;
      content.strides[i] = i == 0 ? spec.element_bytes : spec.axes[i].stride_bytes;
      content.box[i] = spec.axes[i].box;
    }
    TensorMap map;
    std::memcpy(map.bytes.data(), &content, sizeof content);
    return map;
  }

  int resident_clusters(const detail::LoadedKernel& kernel, int block_size) override {
    return Sms{info()}.clusters_that_fit(shape_of(kernel, {.block = block_size}));
  }

  void launch(const detail::LoadedKernel& kernel, const LaunchOptions& options,
              void** arguments) override {
    const LaunchShape shape = shape_of(kernel, options);
    const Program& program = *shape.program;
    check_directives(*program.kernel, shape);
    if (shape.blocks() > kMostBlocks || Sms{info()}.clusters_that_fit(shape) == 0) {
      fail(ErrorCode::unsupported,
           "grid has {} blocks in clusters of {}, but the simulator runs at most {}, on {} SMs",
           shape.blocks(), shape.cluster_size, kMostBlocks, info().sm_count);
    }
    auto launch = std::make_unique<Launch>(Launch{machine_, shape});
    launch->parameters.resize(program.parameters.end());
    for (const Extent& parameter : program.parameters.extents())
      std::memcpy(launch->parameters.data() + parameter.offset, *arguments++, parameter.bytes);
    const std::lock_guard lock{mutex_};
    streams_.enqueue(options.stream, std::move(launch), options.pdl);
  }

 private:
  static LaunchShape shape_of(const detail::LoadedKernel& kernel, const LaunchOptions& options) {
    return {static_cast<const Program*>(kernel.handle), 0, options.grid, options.block,
            kernel.source.cluster_size};
  }

  void* compile(const KernelSource& source) override {
    const std::lock_guard lock{mutex_};
    return &modules_.emplace_back(load_module(source, machine_.memory));
  }

  void* find_kernel(void* module, const KernelSource& source) override {
    auto program = std::make_unique<Program>();
    decode(*program, *static_cast<const LoadedModule*>(module), source, machine_.options);
    require(std::ranges::equal(program->parameters.extents(), source.parameters, {}, &Extent::bytes,
                               &KernelParameter::bytes),
            "the parameters listed for {} are not those in its PTX", source.name);
    const std::lock_guard lock{mutex_};
    return programs_.emplace_back(std::move(program)).get();
  }

  void throw_unreported() {
    if (unreported_) std::rethrow_exception(std::exchange(unreported_, nullptr));
  }

  void transfer(std::initializer_list<std::uint64_t> addresses, std::size_t bytes, Stream stream,
                bool waits, Streams::Transfer move) {
    const std::lock_guard lock{mutex_};
    if (waits) throw_unreported();
    for (const std::uint64_t address : addresses) {
      require(machine_.memory.find(address, bytes).segment != nullptr,
              "there are no {} bytes at {}", bytes, machine_.memory.describe(address));
    }
    streams_.enqueue(stream, std::move(move));
    if (waits) streams_.synchronize(stream);
  }

  std::byte* touch(std::uint64_t address, std::size_t bytes, Accessor accessor, bool writes) {
    const auto [segment, offset] = machine_.memory.find(address, bytes);
    accessor.access.writes = writes;
    if (const auto conflict = segment->shadow.record(offset, bytes, accessor)) {
      const std::string place = machine_.memory.describe(address - offset + conflict->offset);
      machine_.report({.text = verb_of(accessor.access) + " global memory at " + place}, *conflict);
    }
    if (writes) {
      segment->empty_mailboxes(offset, bytes);
      ++machine_.changes;
    }
    return segment->data() + offset;
  }

  std::mutex mutex_;
  std::deque<LoadedModule> modules_;
  std::vector<std::unique_ptr<Program>> programs_;
  Machine machine_;
  Streams streams_;
  std::int64_t allocations_ = 0;
  std::exception_ptr unreported_;
  bool is_ending_ = false;
};

}  // namespace

Device make_device(const Options& options) { return Device{std::make_shared<Simulator>(options)}; }

}  // namespace ptxgen::sim
