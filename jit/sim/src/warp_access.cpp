#include "warp_access.hpp"

#include <algorithm>
#include <cstring>

#include "access.hpp"

namespace ptxgen::sim {
namespace {

/// Where the lanes' accesses lie.
class Spread {
 public:
  Spread(const Step& step, const Elements& elements)
      : step_{step}, bytes_{elements.count * elements.bytes} {
    const Operand& operand = step.instruction.sources[0];
    const Lanes& bases = step.read(operand);
    const Bits mask = low_bits(~Bits{0}, operand.bits);
    Bits lowest = mask;
    Bits highest = 0;
    Bits any = 0;
    for (const int lane : Each{step.lanes}) {
      const Bits address = addresses_[lane] = (bases[lane] + operand.offset) & mask;
      lowest = std::min(lowest, address);
      highest = std::max(highest, address);
      any |= address;
    }
    lowest_ = lowest;
    if (std::has_single_bit(bytes_) && (any & (bytes_ - 1)) == 0 &&
        highest - lowest < kWidestSpread && elements.bytes <= static_cast<int>(sizeof(Bits)))
      whole_ = find_plain(step, elements.space, lowest, highest - lowest + bytes_);
  }

  [[nodiscard]] bool is_found() const { return whole_.data != nullptr; }
  [[nodiscard]] bool is_in(Space space) const { return whole_.space == space; }
  [[nodiscard]] std::byte* data(int lane) const {
    return whole_.data + (addresses_[lane] - lowest_);
  }

  /// The lanes in `unchanged` store what is there already.
  void record(Accessor& accessor, Mask unchanged) const {
    Segment* segment = whole_.segment;
    if (segment == nullptr || !step_.machine.options.tracks_races) return;
    const Mask lanes = accessor.access.writes ? step_.lanes : telling_readers();
    if (is_in(Space::global)) {
      for (const int lane : Each{lanes}) {
        segment->shadow.prefetch(whole_.offset + (addresses_[lane] - lowest_));
        __builtin_prefetch(data(lane));
      }
    }
    const Agent first_thread = step_.warp.agent(0);
    for (const int lane : Each{lanes}) {
      const Bits further = addresses_[lane] - lowest_;
      accessor.access.agent = first_thread + lane;
      accessor.come_after(step_.warp.order.known(lane));
      accessor.changes_nothing = has_lane(unchanged, lane);
      segment->shadow.record(whole_.offset + further, bytes_, accessor, [&](const Conflict& found) {
        object(step_, lane, whole_, accessor.access, found);
      });
    }
  }

  void empty_mailboxes() const {
    if (whole_.segment->mailboxes.empty()) return;
    for (const int lane : Each{step_.lanes})
      whole_.segment->empty_mailboxes(whole_.offset + (addresses_[lane] - lowest_), bytes_);
  }

 private:
  /// Of neighbouring lanes that read one address and know the same, two stand for all: whoever else
  /// uses the address is at most one of them.
  [[nodiscard]] Mask telling_readers() const {
    const WarpOrder& order = step_.warp.order;
    const Mask repeating = lanes_where(step_.lanes & step_.lanes << 1, [&](int lane) {
      return addresses_[lane] == addresses_[lane - 1] &&
             order.known(lane).identity() == order.known(lane - 1).identity();
    });
    return step_.lanes & ~(repeating & repeating >> 1);
  }

  /// It keeps the sum above from wrapping round.
  static constexpr Bits kWidestSpread = Bits{1} << 48;

  const Step& step_;
  std::uint64_t bytes_;
  Lanes addresses_;
  Bits lowest_;
  Target whole_;
};

/// Calls `use` with a zero of the unsigned type that has so many bytes.
template <class Use>
void with_type(int bytes, const Use& use) {
  switch (bytes) {
    case 1: return use(std::uint8_t{});
    case 2: return use(std::uint16_t{});
    case 4: return use(std::uint32_t{});
    default: return use(std::uint64_t{});
  }
}

}  // namespace

void require_defined_values(const Step& step) {
  for (const Operand& value : std::span{step.instruction.sources}.subspan(1))
    step.require_defined(value, step.lanes);
}

bool load_together(const Step& step, const Elements& elements, Accessor accessor) {
  const Spread spread{step, elements};
  if (!spread.is_found()) return false;
  spread.record(accessor, 0);
  with_type(elements.bytes, [&](auto value) {
    const Bits sign = elements.is_signed ? Bits{1} << (8 * sizeof value - 1) : 0;
    for (std::size_t i = 0; i < elements.count; ++i) {
      Lanes& result = step.result(i);
      for (const int lane : Each{step.lanes}) {
        std::memcpy(&value, spread.data(lane) + i * sizeof value, sizeof value);
        result[lane] = (value ^ sign) - sign;
      }
    }
  });
  return true;
}

bool store_together(const Step& step, const Elements& elements, Accessor accessor) {
  const Spread spread{step, elements};
  if (!spread.is_found() || !(spread.is_in(Space::global) || spread.is_in(Space::shared)))
    return false;
  if (!spread.is_in(Space::shared) || !step.launch.may_stage_undefined)
    require_defined_values(step);
  Mask changed = 0;
  with_type(elements.bytes, [&](auto old) {
    for (std::size_t i = 0; i < elements.count; ++i) {
      const Lanes& source = step.source(1 + i);
      for (const int lane : Each{step.lanes}) {
        std::byte* place = spread.data(lane) + i * sizeof old;
        const auto value = static_cast<decltype(old)>(source[lane]);
        std::memcpy(&old, place, sizeof old);
        std::memcpy(place, &value, sizeof value);
        changed |= old != value ? only(lane) : 0;
      }
    }
  });
  spread.record(accessor, ~changed);
  spread.empty_mailboxes();
  if (changed != 0) ++step.machine.changes;
  return true;
}

}  // namespace ptxgen::sim
