// wmma.load and wmma.store. PTX leaves open which lane holds which element; here it is as in mma.

#include <cstring>

#include "access.hpp"
#include "instructions/fragments.hpp"

namespace ptxgen::sim {
namespace {

/// A matrix in memory, and its fragment.
class Tile {
 public:
  explicit Tile(const Opcode& opcode)
      : space_{opcode.space()},
        stores_{opcode.has("store")},
        is_sums_{opcode.has_any({"c", "d"})},
        bits_{ptx::isa::bits_of_type(opcode.type_names().front())},
        lines_{opcode.has("b") ? opcode.shape().n : opcode.shape().m},
        length_{is_sums_ ? opcode.shape().n : opcode.shape().k},
        has_whole_lines_{opcode.has("b") != opcode.has("row")},
        has_stride_{opcode.operands().size() == 3} {}

  void operator()(Step& step) const {
    step.require_whole_warp();
    // Elements narrower than a byte lie along their lines, and move a byte at a time.
    const int bits = std::max(bits_, 8);
    for (int line = 0; line < lines_; ++line) {
      for (int i = 0; i < length_; i += bits / bits_) {
        const Position position = is_sums_ ? sum_position(lines_, bits_, line, i)
                                           : operand_position(lines_, bits_, line, i);
        std::byte* data = access(step, position.lane, line, i, bits / 8);
        Bits element = stores_ ? step.source(1 + position.reg)[position.lane] >> position.shift : 0;
        if (stores_) {
          std::memcpy(data, &element, bits / 8);
        } else {
          std::memcpy(&element, data, bits / 8);
          set_element(step, position, bits, element);
        }
      }
    }
    if (stores_) ++step.machine.changes;
    // A fragment of f16 repeats itself to fill 8 registers.
    const auto filled =
        static_cast<std::size_t>(lines_ * length_ * bits_ / std::max(bits_, 32) / kWarpSize);
    for (std::size_t i = filled; i < step.instruction.results.size(); ++i)
      step.result(i) = step.result(i - filled);
  }

 private:
  [[nodiscard]] std::byte* access(const Step& step, int lane, int line, int i, int bytes) const {
    const std::size_t last = step.instruction.sources.size() - 1;
    const std::int64_t stride = has_stride_        ? step.word(last, lane)
                                : has_whole_lines_ ? length_
                                                   : lines_;
    if (step.address(0, lane) != step.address(0, 0))
      step.report(FindingKind::misuse, lane, "has another address than the rest of its warp");
    const std::int64_t index = has_whole_lines_ ? line * stride + i : i * stride + line;
    const Target target =
        locate(step, lane, space_, step.address(0, lane) + index * bits_ / 8, bytes, bytes);
    Accessor accessor = thread_access(step, lane);
    accessor.access.writes = stores_;
    accessor.needs_value = !stores_;
    record(step, lane, target, accessor);
    return target.data;
  }

  Space space_;
  bool stores_;
  bool is_sums_;
  int bits_;
  int lines_;  ///< Columns of B, and otherwise rows.
  int length_;
  bool has_whole_lines_;  ///< The elements of a line are neighbours in memory.
  bool has_stride_;
};

}  // namespace

Bound bind_wmma_move(const Opcode& opcode) {
  if (!opcode.is({"wmma"}) || opcode.has("mma")) return std::nullopt;
  return Semantics{.run = Tile{opcode}, .gathering = Gathering::warp};
}

}  // namespace ptxgen::sim
