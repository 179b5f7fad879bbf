#include "stream_workspace.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include <ptxgen/support/math.hpp>

namespace ptxgen::detail {
namespace {

/// Nothing tells us when a stream is destroyed, so a program that makes ever new ones would fill
/// the GPU. Streams beyond this many get memory for one call at a time.
constexpr std::size_t kMostStreams = 128;

/// A workspace shrinks when none of so many calls has needed half of it.
constexpr int kCallsToShrink = 256;

/// Up to an eighth more, so that sizes which creep upwards do not replace it on every call.
std::size_t with_slack(std::size_t bytes) {
  return round_up(bytes, std::max<std::size_t>(std::bit_floor(bytes) / 8, 1));
}

}  // namespace

class StreamWorkspace::Kept {
 public:
  explicit Kept(Backend& backend) : backend_{backend} {}
  Kept(const Kept&) = delete;
  Kept& operator=(const Kept&) = delete;
  /// The stream may be gone by now.
  ~Kept() {
    if (memory_ != nullptr) backend_.free(memory_);
  }

  [[nodiscard]] DeviceSpan fit(std::size_t bytes, Stream stream) {
    if (2 * bytes > bytes_) {
      small_calls_ = 0;
      largest_small_need_ = 0;
      if (bytes > bytes_) replace(bytes, stream);
    } else {
      largest_small_need_ = std::max(largest_small_need_, bytes);
      if (++small_calls_ == kCallsToShrink) {
        small_calls_ = 0;
        replace(std::exchange(largest_small_need_, 0), stream);
      }
    }
    return {memory_, bytes_};
  }

  std::mutex mutex;

 private:
  /// The old memory goes first, so that the new can take its place.
  void replace(std::size_t needed, Stream stream) {
    bytes_ = 0;
    if (memory_ != nullptr) backend_.free_on(stream, std::exchange(memory_, nullptr));
    const std::size_t bytes = with_slack(needed);
    memory_ = backend_.allocate_on(stream, bytes);
    backend_.fill(DeviceSpan{memory_}.address(), 0, WorkspaceLayout::kCounterRoom, stream);
    bytes_ = bytes;
  }

  Backend& backend_;
  void* memory_ = nullptr;
  std::size_t bytes_ = 0;
  int small_calls_ = 0;
  std::size_t largest_small_need_ = 0;
};

class StreamWorkspace::Table {
 public:
  /// Null if there are too many streams.
  [[nodiscard]] std::shared_ptr<Kept> find(Backend& backend, Stream stream) {
    const std::uint64_t id = backend.stream_id(stream);
    const std::lock_guard lock{mutex_};
    if (const auto found = by_stream_.find(id); found != by_stream_.end()) return found->second;
    if (by_stream_.size() == kMostStreams) return nullptr;
    return by_stream_[id] = std::make_shared<Kept>(backend);
  }

  void clear() {
    // Freeing waits for the device, so it happens after the lock has gone.
    std::map<std::uint64_t, std::shared_ptr<Kept>> released;
    const std::lock_guard lock{mutex_};
    released.swap(by_stream_);
  }

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Kept>> by_stream_;
};

Scratch StreamWorkspace::take(std::size_t bytes) {
  if (bytes == 0) return {};
  Backend& backend = device_.backend();
  if (!kept_ && !backend.is_capturing(stream_)) {
    kept_ = backend.state<Table>().find(backend, stream_);
    if (kept_) lock_ = std::unique_lock{kept_->mutex};
  }
  if (kept_) return {WorkspaceRef::Kind::workspace, kept_->fit(bytes, stream_)};
  return {WorkspaceRef::Kind::bare, for_this_call_.emplace(device_, stream_, bytes).span()};
}

void StreamWorkspace::release_all(const Device& device) { device.backend().state<Table>().clear(); }

}  // namespace ptxgen::detail
