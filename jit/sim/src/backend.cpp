// The simulator behind the device interface.

#include <cstring>
#include <mutex>

#include <ptxgen/detail/backend.hpp>
#include <ptxgen/sim.hpp>
#include <ptxgen/support/fail.hpp>

#include "gpu.hpp"
#include "tensor_map.hpp"

namespace ptxgen::sim {
namespace {

constexpr int kLargestCluster = 8;

void check_clusters(const ptx::ir::Function& kernel) {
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
  explicit Simulator(const Options& options) : gpu_{options} {}

  ~Simulator() override {
    is_ending_ = true;
    drop_states();
  }

  [[nodiscard]] const DeviceInfo& info() const override { return gpu_.options.device; }

  std::size_t free_bytes() override {
    const std::lock_guard lock{mutex_};
    return gpu_.memory.free_bytes();
  }

  void* allocate(std::size_t bytes) override {
    const std::lock_guard lock{mutex_};
    return std::bit_cast<void*>(gpu_.allocate(bytes));
  }

  /// Like the driver's, it waits for the whole device. The next wait throws what that has found.
  void free(void* pointer) noexcept override {
    if (is_ending_) return;
    const std::lock_guard lock{mutex_};
    try {
      gpu_.streams.synchronize_all();
    } catch (...) {
      unreported_ = std::current_exception();
    }
    gpu_.memory.free(std::bit_cast<std::uint64_t>(pointer));
  }

  void free_on(Stream stream, void* pointer) noexcept override {
    const std::lock_guard lock{mutex_};
    try {
      gpu_.free_on(stream, std::bit_cast<std::uint64_t>(pointer));
    } catch (...) {
      unreported_ = std::current_exception();
    }
  }

  void upload(std::uint64_t to, const void* from, std::size_t bytes, Stream stream) override {
    const std::lock_guard lock{mutex_};
    throw_unreported();
    gpu_.upload(to, from, bytes, stream);
    gpu_.streams.synchronize(stream);
  }

  void download(void* to, std::uint64_t from, std::size_t bytes, Stream stream) override {
    const std::lock_guard lock{mutex_};
    throw_unreported();
    gpu_.download(to, from, bytes, stream);
    gpu_.streams.synchronize(stream);
  }

  void copy(std::uint64_t to, std::uint64_t from, std::size_t bytes, Stream stream) override {
    const std::lock_guard lock{mutex_};
    gpu_.copy(to, from, bytes, stream);
  }

  void fill(std::uint64_t to, std::uint8_t value, std::size_t bytes, Stream stream) override {
    const std::lock_guard lock{mutex_};
    gpu_.fill(to, value, bytes, stream);
  }

  Stream create_stream() override {
    const std::lock_guard lock{mutex_};
    return gpu_.streams.create();
  }

  void destroy_stream(Stream stream) noexcept override {
    const std::lock_guard lock{mutex_};
    gpu_.streams.destroy(stream);
  }

  void synchronize(Stream stream) override {
    const std::lock_guard lock{mutex_};
    throw_unreported();
    gpu_.streams.synchronize(stream);
  }

  std::uint64_t stream_id(Stream stream) override {
    const std::lock_guard lock{mutex_};
    return gpu_.streams.id_of(stream);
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
    content.element =
        spec.rounds_to_tf32
            ? ptx::Type::f32
            : ptx::isa::find_type("u" + std::to_string(8 * spec.element_bytes)).value();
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
    check_clusters(*shape.program->kernel);
    const std::lock_guard lock{mutex_};
    gpu_.launch(shape, arguments, options.stream, options.pdl, Placement::any);
  }

  [[nodiscard]] Gpu& gpu() { return gpu_; }

 private:
  static LaunchShape shape_of(const detail::LoadedKernel& kernel, const LaunchOptions& options) {
    return {static_cast<const Program*>(kernel.handle), 0, options.grid, options.block,
            kernel.source.cluster_size};
  }

  void* compile(const KernelSource& source) override {
    const std::lock_guard lock{mutex_};
    return &modules_.emplace_back(load_module(source, gpu_.memory));
  }

  void* find_kernel(void* module, const KernelSource& source) override {
    auto program = std::make_unique<Program>();
    decode(*program, *static_cast<const LoadedModule*>(module), source, gpu_.options);
    require(std::ranges::equal(program->parameters.extents(), source.parameters, {}, &Extent::bytes,
                               &KernelParameter::bytes),
            "the parameters listed for {} are not those in its PTX", source.name);
    const std::lock_guard lock{mutex_};
    return programs_.emplace_back(std::move(program)).get();
  }

  void throw_unreported() {
    if (unreported_) std::rethrow_exception(std::exchange(unreported_, nullptr));
  }

  std::mutex mutex_;
  std::deque<LoadedModule> modules_;
  std::vector<std::unique_ptr<Program>> programs_;
  Gpu gpu_;
  std::exception_ptr unreported_;
  bool is_ending_ = false;
};

}  // namespace

Device make_device(const Options& options) { return Device{std::make_shared<Simulator>(options)}; }

Gpu& gpu_of(const Device& device) { return dynamic_cast<Simulator&>(device.backend()).gpu(); }

}  // namespace ptxgen::sim
