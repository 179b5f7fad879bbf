// tcgen05.ld and st, and the waits and fences that order all work on tensor memory.

#include "instructions/mbarrier.hpp"
#include "tensor_memory.hpp"

namespace ptxgen::sim {
namespace {

/// Which cell goes with which register.
class Shape {
 public:
  explicit Shape(const Opcode& opcode)
      : is_rows_{opcode.has("32x32b")},
        is_halves_{opcode.has("16x32bx2")},
        width_{opcode.has("16x256b")   ? 8
               : opcode.has("16x128b") ? 4
               : opcode.has("16x64b")  ? 2
                                       : 1},
        spread_{opcode.has_any({"pack::16b", "unpack::16b"}) ? 2 : 1} {}

  [[nodiscard]] int lanes() const { return is_rows_ ? kWarpSize : kStripLanes; }
  [[nodiscard]] bool is_halves() const { return is_halves_; }
  /// Whether a register is the low halves of two cells.
  [[nodiscard]] bool is_packed() const { return spread_ == 2; }
  [[nodiscard]] int columns(int registers) const {
    return (width_ == 1 ? 1 : 2) * registers * spread_;
  }

  [[nodiscard]] TensorPlace place(int thread, int reg, int second_half) const {
    switch (width_) {
      case 8:
        return {thread / 4 + reg / 2 % 2 * 8, (reg / 4 * 8 + thread % 4 * 2 + reg % 2) * spread_};
      case 4: return {thread / 4 + reg % 2 * 8, (reg / 2 * 4 + thread % 4) * spread_};
      case 2: return {thread / 4 + thread % 2 * 8, (reg * 2 + thread / 2 % 2) * spread_};
      default: return {thread % lanes(), thread / lanes() * second_half + reg * spread_};
    }
  }

 private:
  bool is_rows_;
  bool is_halves_;
  int width_;  ///< The columns of one repetition.
  int spread_;
};

TensorPlace start_of(const Step& step, const Shape& shape) {
  step.require_whole_warp();
  const std::uint64_t address = step.address(0, 0);
  const Mask others = lanes_where(kAllLanes, [&](int i) { return step.address(0, i) != address; });
  if (others != 0)
    step.report(FindingKind::misuse, first_lane(others), "has another address than its warp");
  const TensorPlace start = TensorPlace::at(address);
  const int own = step.warp.index % kWarpsPerWarpgroup * kWarpSize;
  if (start.lane < own || start.lane + shape.lanes() > own + kWarpSize) {
    step.report(FindingKind::misuse, 0,
                "uses lanes {} to {} of tensor memory, but warp {} can reach only {} to {}",
                start.lane, start.lane + shape.lanes() - 1, step.warp.index, own,
                own + kWarpSize - 1);
  }
  return start;
}

/// The hardware holds back an instruction that needs a load's registers, so those are not owned.
void move_cells(const Step& step, const Shape& shape, TensorWork::Move move) {
  const TensorPlace start = start_of(step, shape);
  const bool loads = move == TensorWork::kLoad;
  const int first_source = shape.is_halves() ? 2 : 1;
  const auto registers = static_cast<int>(loads ? step.instruction.results.size()
                                                : step.instruction.sources.size() - first_source);
  const int second_half = shape.is_halves() ? static_cast<int>(low_bits(step.word(1, 0), 16)) : 0;
  const TensorAccess access{step, move};
  for (int lane = 0; lane < shape.lanes(); lane += kStripLanes)
    access.use(step.block, start.plus(lane, 0), shape.columns(registers), loads, !loads);
  if (second_half != 0)
    access.use(step.block, start.plus(0, second_half), shape.columns(registers), loads, !loads);

  TensorMemory& memory = TensorMemory::of(step.block);
  for (int reg = 0; reg < registers; ++reg) {
    for (const int thread : Each{kAllLanes}) {
      const auto [lane, column] = shape.place(thread, reg, second_half);
      std::uint32_t* cell = memory.cells_from(start.plus(lane, column));
      if (loads) {
        step.result(reg)[thread] = shape.is_packed() ? (cell[0] & 0xffff) | cell[1] << 16 : *cell;
        continue;
      }
      const std::uint32_t word = step.word(first_source + reg, thread);
      cell[0] = shape.is_packed() ? word & 0xffff : word;
      if (shape.is_packed()) cell[1] = word >> 16;
    }
  }
}

void wait_for(const Step& step, TensorWork::Move move) {
  TensorWork& work = TensorMemory::work_of(step.warp);
  work.ended[move] = work.moves[move];
  step.warp.order.acquire(step.lanes, {mover(step.warp, move, false), work.ended[move]});
}

void fence_before(Step& step) {
  const TensorWork& work = TensorMemory::work_of(step.warp);
  for (const auto move : {TensorWork::kLoad, TensorWork::kStore})
    step.warp.order.acquire(step.lanes, {mover(step.warp, move, true), work.ended[move]});
}

void fence_after(Step& step) {
  TensorMemory::work_of(step.warp).fenced.join(
      step.warp.order.release(step.lanes, step.launch.now));
}

void commit(const Step& step, int lane, bool multicasts) {
  TensorWork& work = TensorMemory::work_of(step.warp);
  Clock past = step.warp.order.release(only(lane), step.launch.now);
  past.join({step.warp.agent(lane, agents::kTensorProducts), work.products[lane]});
  // Triton passes a shared address as a generic one, so only the low word can count.
  const std::uint64_t barrier = low_bits(step.address(0, lane), 32);
  const auto arrive_at = [&](std::uint64_t address) {
    work.arrivals->push_back(
        TensorMemory::of(step.block).is_strict
            ? prepare_commit(step, lane, address, past)
            : prepare_arrival(step, lane, Space::shared_cluster, address, past));
    step.machine.complete_later([arrivals = work.arrivals] {
      arrivals->front()();
      arrivals->pop_front();
    });
  };
  if (!multicasts) return arrive_at(barrier);
  for (const int rank : Each{static_cast<Mask>(low_bits(step.word(1, lane), 16))})
    arrive_at(in_block(barrier, rank));
}

}  // namespace

Bound bind_tensor_move(const Opcode& opcode) {
  if (!opcode.is({"tcgen05"})) return std::nullopt;
  if (opcode.has("fence::before_thread_sync")) return Semantics{fence_before};
  if (opcode.has("fence::after_thread_sync")) return Semantics{fence_after};
  if (opcode.has("commit")) {
    return for_each_lane([multicasts = opcode.has("multicast::cluster")](
                             const Step& step, int lane) { commit(step, lane, multicasts); });
  }
  const auto move = opcode.has_any({"ld", "wait::ld"}) ? TensorWork::kLoad : TensorWork::kStore;
  if (opcode.has_any({"wait::ld", "wait::st"}))
    return Semantics{.run = [=](Step& step) { wait_for(step, move); },
                     .gathering = Gathering::warp};
  if (!opcode.has_any({"ld", "st"})) return std::nullopt;
  return Semantics{.run = [=, shape = Shape{opcode}](Step& step) { move_cells(step, shape, move); },
                   .gathering = Gathering::warp};
}

}  // namespace ptxgen::sim
