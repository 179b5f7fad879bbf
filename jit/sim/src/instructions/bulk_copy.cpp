// The tensor memory accelerator. A copy moves its data when it is issued, but owns both ends until
// it has been waited for, so nobody can see the difference without a finding.

#include <algorithm>
#include <cmath>
#include <cstring>

#include <ptxgen/dtype.hpp>

#include "instructions/combination.hpp"
#include "instructions/mbarrier.hpp"
#include "instructions/tensor_maps.hpp"

namespace ptxgen::sim {
namespace {

constexpr int kPiece = 16;
constexpr int kBoxAlignment = 128;

/// A box of a tensor, as one lane's operands name it.
class Box {
 public:
  /// A row of the box, of which the bytes from `begin` to `end` lie inside the tensor.
  struct Row {
    std::int64_t offset = 0;    ///< In the box.
    std::uint64_t address = 0;  ///< Of byte `begin`.
    std::int64_t begin = 0;
    std::int64_t end = 0;
  };

  Box(const Step& step, int lane, std::size_t source, int rank)
      : map{read_map(step, lane, source)} {
    if (rank != map.rank)
      step.report(FindingKind::misuse, lane, "gives {} coordinates for a tensor of {} axes", rank,
                  map.rank);
    for (int i = 0; i < rank; ++i) {
      origin_[i] = sign_extended(step.word(source + 1 + i, lane), 32);
      bytes *= map.box[i];
    }
    if (origin_[0] * map.strides[0] % kPiece != 0) {
      step.report(FindingKind::misaligned, lane,
                  "starts a box at element {} of a row, which is no multiple of {} bytes",
                  origin_[0], kPiece);
    }
  }

  [[nodiscard]] bool starts_outside() const { return std::ranges::min(origin_) < 0; }

  /// A store is clipped only to the piece of 16 bytes in which a row of the tensor ends.
  template <class Visit>
  void for_each_row(bool is_store, const Visit& visit) const {
    const std::int64_t start = origin_[0] * map.strides[0];
    const std::int64_t length =
        (map.sizes[0] * map.strides[0] + (is_store ? kPiece - 1 : 0)) & (is_store ? -kPiece : -1);
    for (std::int64_t offset = 0; offset < bytes; offset += row_bytes) {
      const std::int64_t begin = std::clamp<std::int64_t>(-start, 0, row_bytes);
      Row row{offset, map.address + start + begin, begin,
              std::clamp(length - start, begin, row_bytes)};
      std::int64_t number = offset / row_bytes;
      for (int i = 1; i < map.rank; number /= map.box[i++]) {
        const std::int64_t coordinate = origin_[i] + number % map.box[i];
        if (coordinate < 0 || coordinate >= map.sizes[i]) row.end = row.begin;
        row.address += static_cast<std::uint64_t>(coordinate) * map.strides[i];
      }
      visit(row);
    }
  }

  const EncodedMap map;
  const std::int64_t row_bytes = map.box[0] * map.strides[0];
  std::int64_t bytes = map.strides[0];

 private:
  std::array<std::int64_t, 5> origin_{};
};

/// Where the piece at `offset` of a box lies, given where the box does.
Target piece_of(Target box, std::int64_t offset, int swizzle_bytes) {
  const std::uint64_t shift = swizzled(box.offset + offset, swizzle_bytes) - box.offset;
  box.address += shift;
  box.offset += shift;
  box.data = box.segment->data() + box.offset;
  box.bytes = kPiece;
  return box;
}

Target locate_box(const Step& step, int lane, Space space, std::uint64_t address, const Box& box) {
  return locate(step, lane, space, address, box.bytes, kBoxAlignment);
}

/// The two ends of a copy. One that reduces reads its destination too, and atomically.
struct Ends {
  Accessor reader;
  Accessor writer;

  Ends(const Accessor& reading, const Accessor& writing, bool reduces)
      : reader{reading}, writer{writing} {
    reader.needs_value = writer.access.writes = true;
    writer.needs_value = writer.access.is_strong = reduces;
  }
};

/// Takes the destination of a load, and returns the access with which it reads.
Accessor start_load(const Step& step, int lane, const Target& to, std::uint64_t barrier,
                    const Clock& known, bool reduces, bool is_for_pair = false) {
  const Ticket ticket = promise_bytes(step, lane, Space::shared_cluster, barrier, to, is_for_pair);
  const Accessor access = async_access(step, lane, ticket.agent, ticket.time, known);
  const Ends ends{access, access, reduces};
  record(step, lane, to, ends.writer);
  return ends.reader;
}

Ends start_store(const Step& step, int lane, const Clock& known, bool reduces) {
  const Time group = step.warp.bulk_groups[lane].committed + 1;
  ++step.machine.changes;
  return {async_access(step, lane, step.warp.agent(lane, agents::kBulkReads), group, known),
          async_access(step, lane, step.warp.agent(lane, agents::kBulkWrites), group, known),
          reduces};
}

/// What a copy does with the bytes that it brings.
class Delivery {
 public:
  Delivery(std::string_view operation, ptx::Type element)
      : reduces{!operation.empty()},
        size_{static_cast<std::size_t>(bit_width(element) / 8)},
        combine_{combination(operation, element, true)} {}

  void operator()(std::byte* to, const std::byte* from, std::size_t bytes, Space space) const {
    if (!reduces) return static_cast<void>(std::memmove(to, from, bytes));
    for (std::size_t i = 0; i < bytes; i += size_) {
      Bits value = 0;
      std::memcpy(&value, from + i, size_);
      combine_at(to + i, size_, combine_, value, space);
    }
  }

  bool reduces;

 private:
  std::size_t size_;
  Combination combine_;
};

/// Calls `load` with the destination and the mbarrier in each block that gets a copy, and with
/// whether that one answers for the reads. A multicast's blocks are the source after the mbarrier.
template <class Load>
void for_each_receiver(const Step& step, int lane, std::size_t barrier_source, bool multicasts,
                       const Load& load) {
  const std::uint64_t to = step.address(0, lane);
  const std::uint64_t barrier = step.address(barrier_source, lane);
  if (!multicasts) return load(to, barrier, true);
  const auto ranks = static_cast<Mask>(low_bits(step.word(barrier_source + 1, lane), 16));
  const int reader = has_lane(ranks, step.block.rank) ? step.block.rank : first_lane(ranks);
  for (const int block : Each{ranks})
    load(in_block(to, block), in_block(barrier, block), block == reader);
}

void round_to_tf32(std::span<std::byte> line) {
  for (std::size_t i = 0; i < line.size(); i += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, &line[i], sizeof value);
    const std::uint64_t bits = encode(DType::tf32, std::isnan(value) ? std::abs(value) : value);
    std::memcpy(&line[i], &bits, sizeof value);
  }
}

/// Copies a box into one block's shared memory.
void load_box(const Step& step, int lane, const Box& box, std::uint64_t to, std::uint64_t barrier,
              bool reads, bool is_for_pair) {
  const Target target = locate_box(step, lane, Space::shared_cluster, to, box);
  const Clock known = step.warp.order.release(only(lane), step.launch.now);
  const Accessor reader = start_load(step, lane, target, barrier, known, false, is_for_pair);

  std::vector<std::byte> line(box.row_bytes);
  box.for_each_row(false, [&](const Box::Row& row) {
    std::ranges::fill(line, std::byte{0});
    if (row.begin != row.end) {
      const Target from = locate(step, lane, Space::global, row.address, row.end - row.begin, 1);
      if (reads) record(step, lane, from, reader);
      std::memcpy(&line[row.begin], from.data, from.bytes);
    }
    if (box.map.rounds_to_tf32) round_to_tf32(line);
    for (std::int64_t i = 0; i < box.row_bytes; i += kPiece)
      std::memcpy(piece_of(target, row.offset + i, box.map.swizzle_bytes).data, &line[i], kPiece);
  });
}

void load_tensor(const Step& step, int lane, int rank, bool multicasts, bool is_for_pair) {
  const Box box{step, lane, 1, rank};
  // Of each pair that gets a multicast, the block that hears of it is odd if the one named is.
  constexpr std::uint64_t kOdd = 1 << kRankShift;
  const std::uint64_t named = step.address(2 + rank, lane) & kOdd;
  for_each_receiver(step, lane, 2 + rank, multicasts,
                    [&](std::uint64_t to, std::uint64_t barrier, bool reads) {
                      if (is_for_pair) barrier = (barrier & ~kOdd) | named;
                      load_box(step, lane, box, to, barrier, reads, is_for_pair);
                    });
}

Semantics copy_bytes(const Opcode& opcode) {
  return for_each_lane([from_space = opcode.space(1), stores = opcode.has("bulk_group"),
                        multicasts = opcode.has("multicast::cluster"),
                        deliver = Delivery{operation_of(opcode), opcode.type()}](const Step& step,
                                                                                 int lane) {
    const std::uint32_t bytes = step.word(2, lane);
    if (bytes % kPiece != 0)
      step.report(FindingKind::misaligned, lane, "copies {} bytes, but needs a multiple of {}",
                  bytes, kPiece);
    if (bytes == 0) return;
    const Target from = locate(step, lane, from_space, step.address(1, lane), bytes, kPiece);
    const Clock known = step.warp.order.release(only(lane), step.launch.now);
    if (stores) {
      const Target to = locate(step, lane, Space::global, step.address(0, lane), bytes, kPiece);
      const Ends ends = start_store(step, lane, known, deliver.reduces);
      record(step, lane, from, ends.reader);
      record(step, lane, to, ends.writer);
      return deliver(to.data, from.data, bytes, Space::global);
    }
    for_each_receiver(
        step, lane, 3, multicasts, [&](std::uint64_t address, std::uint64_t barrier, bool reads) {
          const Target to = locate(step, lane, Space::shared_cluster, address, bytes, kPiece);
          const Accessor reader = start_load(step, lane, to, barrier, known, deliver.reduces);
          if (reads) record(step, lane, from, reader);
          deliver(to.data, from.data, bytes, Space::shared);
        });
  });
}

void store_tensor(const Step& step, int lane, int rank, std::string_view operation) {
  const Box box{step, lane, 0, rank};
  if (box.starts_outside())
    step.report(FindingKind::misuse, lane, "stores a box at a negative coordinate");
  const Delivery deliver{operation, box.map.element};
  if (deliver.reduces && box.map.element == ptx::Type::b8)
    step.report(FindingKind::misuse, lane, "reduces with a tensor map that has no type of element");
  const Target source = locate_box(step, lane, Space::shared, step.address(1 + rank, lane), box);
  const Clock known = step.warp.order.release(only(lane), step.launch.now);
  const Ends ends = start_store(step, lane, known, deliver.reduces);

  box.for_each_row(true, [&](const Box::Row& row) {
    if (row.begin == row.end) return;
    const Target to = locate(step, lane, Space::global, row.address, row.end, 1);
    // CUTLASS has every lane of a warp store the same box.
    Accessor writer = ends.writer;
    writer.changes_nothing = !deliver.reduces;
    for (std::int64_t i = 0; i < row.end && writer.changes_nothing; i += kPiece) {
      const Target piece = piece_of(source, row.offset + i, box.map.swizzle_bytes);
      writer.changes_nothing = std::memcmp(to.data + i, piece.data, kPiece) == 0;
    }
    record(step, lane, to, writer);
    for (std::int64_t i = 0; i < row.end; i += kPiece) {
      const Target piece = piece_of(source, row.offset + i, box.map.swizzle_bytes);
      record(step, lane, piece, ends.reader);
      deliver(to.data + i, piece.data, kPiece, Space::global);
    }
  });
}

void wait_for_groups(const Step& step, int lane, bool only_for_reads) {
  Warp& warp = step.warp;
  Groups groups = warp.bulk_groups[lane];
  groups.wait(step.source(0)[lane]);
  warp.order.acquire(only(lane), {warp.agent(lane, agents::kBulkReads), groups.finished});
  if (!only_for_reads)
    warp.order.acquire(only(lane), {warp.agent(lane, agents::kBulkWrites), groups.finished});
}

}  // namespace

Bound bind_bulk_copy(const Opcode& opcode) {
  if (!opcode.is({"cp"})) return std::nullopt;
  // L2 is the same for all, so a prefetch into it cannot make a later read stale.
  if (opcode.has("prefetch") && !opcode.has("tensor")) return Semantics{[](Step&) {}};
  if (opcode.has("prefetch"))
    return for_each_lane([rank = opcode.operands()[0].count](const Step& step, int lane) {
      const Box checked{step, lane, 0, rank};
    });
  if (opcode.has("commit_group"))
    return for_each_lane(
        [](const Step& step, int lane) { ++step.warp.bulk_groups[lane].committed; });
  if (opcode.has("wait_group"))
    return for_each_lane([reads = opcode.has("read")](const Step& step, int lane) {
      wait_for_groups(step, lane, reads);
    });
  if (!opcode.has("tensor")) return copy_bytes(opcode);
  if (opcode.has("bulk_group"))
    return for_each_lane(
        [rank = opcode.operands()[0].count, operation = operation_of(opcode)](
            const Step& step, int lane) { store_tensor(step, lane, rank, operation); });
  return for_each_lane([rank = opcode.operands()[1].count,
                        multicasts = opcode.has("multicast::cluster"),
                        is_for_pair = opcode.has("cta_group::2")](const Step& step, int lane) {
    load_tensor(step, lane, rank, multicasts, is_for_pair);
  });
}

}  // namespace ptxgen::sim
