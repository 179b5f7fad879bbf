#include "support/recording_backend.hpp"

#include <bit>
#include <chrono>
#include <new>
#include <thread>

namespace ptxgen::test {
namespace {

constexpr std::align_val_t kAlignment{256};

void* pointer(std::uint64_t address) { return std::bit_cast<void*>(address); }

}  // namespace

void RecordingBackend::note(std::string_view call) {
  const std::lock_guard lock{mutex_};
  calls.append(call).append(" ");
}

void* RecordingBackend::take(std::string_view call, std::size_t bytes) {
  note(call);
  const std::lock_guard lock{mutex_};
  return allocations_.emplace(::operator new(bytes, kAlignment), bytes).first->first;
}

void RecordingBackend::give_back(std::string_view call, void* pointer) {
  note(call);
  const std::lock_guard lock{mutex_};
  allocations_.erase(pointer);
  ::operator delete(pointer, kAlignment);
}

std::size_t RecordingBackend::allocated_bytes() {
  const std::lock_guard lock{mutex_};
  std::size_t sum = 0;
  for (const auto& [address, bytes] : allocations_) sum += bytes;
  return sum;
}

void* RecordingBackend::allocate(std::size_t bytes) { return take("allocate", bytes); }
void RecordingBackend::free(void* pointer) noexcept { give_back("free", pointer); }

void* RecordingBackend::allocate_on(Stream /*stream*/, std::size_t bytes) {
  return take("allocate_on", bytes);
}

void RecordingBackend::free_on(Stream /*stream*/, void* pointer) noexcept {
  give_back("free_on", pointer);
}

void RecordingBackend::upload(std::uint64_t to, const void* from, std::size_t bytes,
                              Stream /*stream*/) {
  note("upload");
  std::memcpy(pointer(to), from, bytes);
}

void RecordingBackend::download(void* to, std::uint64_t from, std::size_t bytes,
                                Stream /*stream*/) {
  note("download");
  std::memcpy(to, pointer(from), bytes);
}

void RecordingBackend::copy(std::uint64_t to, std::uint64_t from, std::size_t bytes,
                            Stream /*stream*/) {
  note("copy");
  std::memcpy(pointer(to), pointer(from), bytes);
}

void RecordingBackend::fill(std::uint64_t to, std::uint8_t value, std::size_t bytes,
                            Stream /*stream*/) {
  note("fill");
  const std::lock_guard lock{mutex_};
  last_fill_bytes = bytes;
  std::memset(pointer(to), value, bytes);
}

Stream RecordingBackend::create_stream() { return std::bit_cast<Stream>(++streams_); }

std::uint64_t RecordingBackend::stream_id(Stream stream) {
  return std::bit_cast<std::uint64_t>(stream);
}

TensorMap RecordingBackend::encode_tensor_map(const TensorMapSpec& spec) {
  const Map content{DeviceSpan{spec.start}.address(), spec.axes[0].size, spec.fetches_line_pairs};
  TensorMap map;
  std::memcpy(map.bytes.data(), &content, sizeof content);
  return map;
}

int RecordingBackend::resident_clusters(const detail::LoadedKernel& kernel, int /*block_size*/) {
  if (kernel.source.cluster_size > largest_cluster) return 0;
  return std::min(cluster_room, device_info.sm_count / kernel.source.cluster_size);
}

void RecordingBackend::launch(const detail::LoadedKernel& kernel, const LaunchOptions& options,
                              void** arguments) {
  note("launch");
  std::this_thread::sleep_for(launch_time);
  const std::lock_guard lock{mutex_};
  Launch& record = launches.emplace_back(Launch{kernel.source, options, {}});
  record.source.ptx = {};
  for (const KernelParameter& parameter : kernel.source.parameters) {
    const auto* bytes = static_cast<const std::byte*>(*arguments++);
    record.arguments.emplace_back(bytes, bytes + parameter.bytes);
  }
}

void* RecordingBackend::compile(const KernelSource& /*source*/) {
  note("compile");
  // Long enough for other threads to ask for the same kernel meanwhile.
  std::this_thread::sleep_for(std::chrono::milliseconds{5});
  if (fail_to_compile) throw Error{ErrorCode::compile_failed, "as the test asked"};
  return this;
}

}  // namespace ptxgen::test
