// ldmatrix, stmatrix and movmatrix. Lane r names row r % 8 of matrix r / 8, and counts as the one
// to use it.

#include <cstring>

#include "access.hpp"

namespace ptxgen::sim {
namespace {

constexpr int kSide = 8;
constexpr int kElementBytes = 2;

class Matrices {
 public:
  Matrices(const Step& step, Space space, std::size_t count, bool stores, bool transposed)
      : transposed_{transposed} {
    const auto naming = static_cast<Mask>(low_bits(kAllLanes, static_cast<int>(count) * kSide));
    step.require_whole_warp();
    step.require_defined(step.instruction.sources[0], naming);
    for (const int lane : Each{naming}) {
      constexpr int kRowBytes = kSide * kElementBytes;
      const Target row = locate(step, lane, space, step.address(0, lane), kRowBytes, kRowBytes);
      Accessor accessor = thread_access(step, lane);
      accessor.access.writes = stores;
      accessor.needs_value = !stores;
      record(step, lane, row, accessor);
      rows_[lane] = row.data;
    }
  }

  /// The element that goes with one half of a lane's register.
  [[nodiscard]] std::byte* element(std::size_t matrix, int lane, int half) const {
    int row = lane / 4;
    int column = lane % 4 * 2 + half;
    if (transposed_) std::swap(row, column);
    return rows_[matrix * kSide + row] + column * kElementBytes;
  }

 private:
  bool transposed_;
  std::array<std::byte*, kWarpSize> rows_{};
};

void load_matrices(Step& step, Space space, bool transposed) {
  const std::vector<Operand>& results = step.instruction.results;
  const Matrices matrices{step, space, results.size(), false, transposed};
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (const int lane : Each{kAllLanes}) {
      std::array<std::uint16_t, 2> halves{};
      for (const int half : {0, 1})
        std::memcpy(&halves[half], matrices.element(i, lane, half), kElementBytes);
      step.result(i)[lane] = std::bit_cast<std::uint32_t>(halves);
    }
    step.define(results[i], kAllLanes);
  }
}

void store_matrices(Step& step, Space space, bool transposed) {
  const std::span<const Operand> words = std::span{step.instruction.sources}.subspan(1);
  const Matrices matrices{step, space, words.size(), true, transposed};
  for (std::size_t i = 0; i < words.size(); ++i) {
    step.require_defined(words[i], kAllLanes);
    for (const int lane : Each{kAllLanes}) {
      const auto halves = std::bit_cast<std::array<std::uint16_t, 2>>(step.word(1 + i, lane));
      for (const int half : {0, 1})
        std::memcpy(matrices.element(i, lane, half), &halves[half], kElementBytes);
    }
  }
  ++step.machine.changes;
}

void transpose(Step& step) {
  step.require_whole_warp();
  const Lanes words = step.source(0);
  for (const int lane : Each{kAllLanes}) {
    const auto half = [&](int i) {
      return low_bits(words[(lane % 4 * 2 + i) * 4 + lane / 8] >> lane / 4 % 2 * 16, 16);
    };
    step.result(0)[lane] = half(0) | half(1) << 16;
  }
}

}  // namespace

Bound bind_matrix_move(const Opcode& opcode) {
  if (opcode.is({"movmatrix"})) return Semantics{.run = transpose, .gathering = Gathering::warp};
  if (!opcode.is({"ldmatrix", "stmatrix"})) return std::nullopt;
  const auto move = opcode.is({"ldmatrix"}) ? load_matrices : store_matrices;
  return Semantics{[move, space = opcode.space(), transposed = opcode.has("trans")](Step& step) {
                     move(step, space, transposed);
                   },
                   Undefined::own_rule, Gathering::warp};
}

}  // namespace ptxgen::sim
