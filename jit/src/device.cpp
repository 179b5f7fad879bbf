#include <ptxgen/device.hpp>

#include <utility>

#include <ptxgen/detail/backend.hpp>
#include <ptxgen/support/fail.hpp>

namespace ptxgen {
namespace {

std::uint64_t checked_address(std::string_view name, DeviceSpan span, std::size_t bytes) {
  require(span.data() != nullptr, "{} is null", name);
  require(span.size().value_or(bytes) >= bytes, "bytes is {}, but {} has {}", bytes, name,
          span.size().value_or(0));
  return span.address();
}

}  // namespace

DeviceSpan DeviceSpan::subspan(std::size_t offset, std::optional<std::size_t> bytes) const {
  const void* start = static_cast<const std::byte*>(pointer_) + offset;
  if (!bytes_) return bytes ? DeviceSpan{start, *bytes} : DeviceSpan{start};
  require(offset <= *bytes_ && bytes.value_or(0) <= *bytes_ - offset,
          "offset is {} and bytes is {}, but the span has {}", offset, bytes.value_or(0), *bytes_);
  return {start, bytes.value_or(*bytes_ - offset)};
}

Buffer::Buffer(Buffer&& other) noexcept { *this = std::move(other); }

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(backend_, other.backend_);
  std::swap(pointer_, other.pointer_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

Buffer::~Buffer() {
  if (pointer_ != nullptr) backend_->free(pointer_);
}

Device::Device(std::shared_ptr<detail::Backend> backend) : backend_{std::move(backend)} {
  require(backend_ != nullptr, "backend is null");
}

const DeviceInfo& Device::info() const { return backend_->info(); }

Buffer Device::allocate(std::size_t bytes) const {
  Buffer buffer;
  if (bytes == 0) return buffer;
  buffer.backend_ = backend_;
  buffer.pointer_ = backend_->allocate(bytes);
  buffer.bytes_ = bytes;
  return buffer;
}

void Device::upload(DeviceSpan to, const void* from, std::size_t bytes, Stream stream) const {
  if (bytes == 0) return;
  require(from != nullptr, "the source is null");
  backend_->upload(checked_address("the destination", to, bytes), from, bytes, stream);
}

void Device::download(void* to, DeviceSpan from, std::size_t bytes, Stream stream) const {
  if (bytes == 0) return;
  require(to != nullptr, "the destination is null");
  backend_->download(to, checked_address("the source", from, bytes), bytes, stream);
}

void Device::copy(DeviceSpan to, DeviceSpan from, std::size_t bytes, Stream stream) const {
  if (bytes == 0) return;
  backend_->copy(checked_address("the destination", to, bytes),
                 checked_address("the source", from, bytes), bytes, stream);
}

void Device::fill(DeviceSpan to, std::uint8_t value, std::size_t bytes, Stream stream) const {
  if (bytes == 0) return;
  backend_->fill(checked_address("the destination", to, bytes), value, bytes, stream);
}

OwnedStream Device::create_stream() const {
  OwnedStream owned;
  owned.stream_ = {backend_->create_stream(),
                   [backend = backend_](Stream stream) { backend->destroy_stream(stream); }};
  return owned;
}

void Device::synchronize(Stream stream) const { backend_->synchronize(stream); }

Function Device::load(const KernelSource& source) const {
  return load(formatted("{}\n{}\n{}", source.name, source.shared_bytes, source.ptx),
              [&] { return source; });
}

Function Device::load(const std::string& key, const std::function<KernelSource()>& generate) const {
  return {backend_, backend_->load(key, generate)};
}

int Device::compile_count() const { return backend_->compile_count(); }

}  // namespace ptxgen
