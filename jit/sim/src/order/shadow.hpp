#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "order/clock.hpp"

namespace ptxgen::sim {

/// What is remembered of an access to memory.
struct Access {
  static constexpr std::uint32_t kByTheHost = (1U << 26) - 1;

  Agent agent = 0;
  Time time = 0;  ///< 0 where there is no access.
  std::uint32_t instruction : 26 = kByTheHost;
  bool writes : 1 = false;
  bool is_strong : 1 = false;      ///< Atomic, volatile, relaxed, acquire or release,
  bool is_block_wide : 1 = false;  ///< but only for threads of its own block.
  bool is_async : 1 = false;
};

struct Conflict {
  enum Kind { none, never_written, unordered, unfenced, stale, no_fence_before, no_fence_after };

  Kind kind = unordered;
  std::uint64_t offset = 0;
  Access earlier{};
};

/// An access that is being made, and what it comes after.
struct Accessor {
  Access access;
  const Clock* known = nullptr;
  View view = kOrdinary;
  bool is_in_async_proxy = true;  ///< Of asynchronous accesses, only a thread's own copies are not.
  bool needs_value = false;
  bool changes_nothing = false;  ///< It stores what is there already.
  /// The range of agents whose writes a load through the read-only cache may miss.
  std::pair<Agent, Agent> unchanged_by{};
  /// Where `known` was last looked into, for a write and for a read. Neighbouring bytes tend to
  /// have been used by neighbouring agents.
  mutable std::array<Clock::Span, 2> recent{};

  /// For using it again with another thread's clock.
  void come_after(const Clock& clock) {
    if (clock.identity() != known->identity()) recent = {};
    known = &clock;
  }
};

/// The last write and the last few other accesses of every byte of some memory.
class Shadow {
 public:
  explicit Shadow(std::uint64_t bytes);

  /// Notes the access, and calls `object` with each Conflict on the way.
  template <class Object>
  void record(std::uint64_t offset, std::uint64_t bytes, const Accessor& accessor,
              const Object& object) {
    record(offset, bytes, accessor,
           Objector{&object, [](const void* context, const Conflict& conflict) {
                      (*static_cast<const Object*>(context))(conflict);
                    }});
  }

  /// Cells are seldom in the host's cache, so a warp first asks for all that it will need.
  void prefetch(std::uint64_t offset) const {
    if (const Page* page = pages_[offset >> kPageShift].get())
      __builtin_prefetch(&page->cells[offset % (1 << kPageShift) >> page->cell_shift], 1);
  }

  /// Makes all of it count as written before anything else happened. It must still be untouched.
  void initialise() { is_initialised_ = true; }

 private:
  static constexpr int kPageShift = 10;

  /// A std::function would cost every access an allocation.
  struct Objector {
    const void* context;
    void (*call)(const void*, const Conflict&);

    void operator()(const Conflict& conflict) const { call(context, conflict); }
  };

  struct alignas(64) Cell {
    Access write;
    std::array<Access, 3> others;

    [[gnu::always_inline]] inline void record(std::uint64_t offset, const Accessor& accessor,
                                              const Objector& object);
  };

  /// Its cells are as wide as the accesses so far allow.
  struct Page {
    int cell_shift = kPageShift;
    std::vector<Cell> cells{1};

    void refine(int shift);
  };

  void record(std::uint64_t offset, std::uint64_t bytes, const Accessor& accessor, Objector object);

  std::vector<std::unique_ptr<Page>> pages_;
  bool is_initialised_ = false;
};

}  // namespace ptxgen::sim
