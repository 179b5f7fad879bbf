// The tensor memory accelerator. A copy moves its data when it is issued, but owns both ends until
// it has been waited for, so nobody can see the difference without a finding.

#include <algorithm>
#include <cmath>
#include <cstring>

#include <ptxgen/dtype.hpp>

#include "instructions/mbarrier.hpp"
#include "tensor_map.hpp"

namespace ptxgen::sim {
namespace {

constexpr int kPiece = 16;
constexpr int kMapAlignment = 64;
constexpr int kBoxAlignment = 128;

EncodedMap read_map(const Step& step, int lane, std::size_t source) {
  const Target target = locate(step, lane, Space::generic, step.address(source, lane),
                               sizeof(TensorMap), kMapAlignment);
  Accessor accessor = thread_access(step, lane);
  accessor.needs_value = true;
  record(step, lane, target, accessor);
  EncodedMap map;
  std::memcpy(&map, target.data, sizeof map);
  if (map.signature != EncodedMap::kSignature)
    step.report(FindingKind::misuse, lane, "uses a tensor map that this device has not encoded");
  return map;
}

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

/// Takes the destination of a load, and returns the access with which it reads.
Accessor start_load(const Step& step, int lane, const Target& to, std::uint64_t barrier,
                    const Clock& known) {
  const Ticket ticket = promise_bytes(step, lane, barrier, static_cast<std::int64_t>(to.bytes));
  if (ticket.owner != to.owner)
    step.report(FindingKind::misuse, lane,
                "signals an mbarrier in another block than it writes to");
  Accessor reader = async_access(step, lane, ticket.agent, ticket.time, known);
  Accessor writer = reader;
  reader.needs_value = writer.access.writes = true;
  record(step, lane, to, writer);
  return reader;
}

void round_to_tf32(std::span<std::byte> line) {
  for (std::size_t i = 0; i < line.size(); i += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, &line[i], sizeof value);
    const std::uint64_t bits = encode(DType::tf32, std::isnan(value) ? std::abs(value) : value);
    std::memcpy(&line[i], &bits, sizeof value);
  }
}

/// Copies a box into one block's shared memory. The first to get a multicast answers for the reads.
void load_box(const Step& step, int lane, const Box& box, std::uint64_t to, std::uint64_t barrier,
              bool reads) {
  const Target target = locate_box(step, lane, Space::shared_cluster, to, box);
  const Clock known = step.warp.order.release(only(lane), step.launch.now);
  const Accessor reader = start_load(step, lane, target, barrier, known);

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

void load_tensor(const Step& step, int lane, int rank, bool multicasts) {
  const Box box{step, lane, 1, rank};
  const std::uint64_t to = step.address(0, lane);
  const std::uint64_t barrier = step.address(2 + rank, lane);
  if (!multicasts) return load_box(step, lane, box, to, barrier, true);

  const auto ranks = static_cast<Mask>(low_bits(step.word(3 + rank, lane), 16));
  const int reader = has_lane(ranks, step.block.rank) ? step.block.rank : first_lane(ranks);
  for (const int block : Each{ranks}) {
    load_box(step, lane, box, in_block(to, block), in_block(barrier, block), block == reader);
  }
}

void load_bytes(const Step& step, int lane) {
  const std::uint32_t bytes = step.word(2, lane);
  if (bytes == 0 || bytes % kPiece != 0)
    step.report(FindingKind::misaligned, lane, "copies {} bytes, but needs a multiple of {}", bytes,
                kPiece);
  const Target to = locate(step, lane, Space::shared_cluster, step.address(0, lane), bytes, kPiece);
  const Target from = locate(step, lane, Space::global, step.address(1, lane), bytes, kPiece);
  const Clock known = step.warp.order.release(only(lane), step.launch.now);
  record(step, lane, from, start_load(step, lane, to, step.address(3, lane), known));
  std::memcpy(to.data, from.data, bytes);
}

void store_tensor(const Step& step, int lane, int rank) {
  const Box box{step, lane, 0, rank};
  if (box.starts_outside())
    step.report(FindingKind::misuse, lane, "stores a box at a negative coordinate");
  const Target source = locate_box(step, lane, Space::shared, step.address(1 + rank, lane), box);
  const Clock known = step.warp.order.release(only(lane), step.launch.now);
  const Time group = step.warp.bulk_groups[lane].committed + 1;
  Accessor reader =
      async_access(step, lane, step.warp.agent(lane, agents::kBulkReads), group, known);
  Accessor writer =
      async_access(step, lane, step.warp.agent(lane, agents::kBulkWrites), group, known);
  reader.needs_value = writer.access.writes = true;

  box.for_each_row(true, [&](const Box::Row& row) {
    if (row.begin == row.end) return;
    const Target to = locate(step, lane, Space::global, row.address, row.end, 1);
    record(step, lane, to, writer);
    for (std::int64_t i = 0; i < row.end; i += kPiece) {
      const Target piece = piece_of(source, row.offset + i, box.map.swizzle_bytes);
      record(step, lane, piece, reader);
      std::memcpy(to.data + i, piece.data, kPiece);
    }
  });
  ++step.machine.changes;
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
  if (opcode.has("tensormap"))
    return for_each_lane(
        [](const Step& step, int lane) { static_cast<void>(read_map(step, lane, 0)); });
  if (!opcode.is({"cp"})) return std::nullopt;
  // L2 is the same for all, so a prefetch into it cannot make a later read stale.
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
  if (!opcode.has("tensor")) return for_each_lane(load_bytes);
  if (opcode.has("bulk_group"))
    return for_each_lane([rank = opcode.operands()[0].count](const Step& step, int lane) {
      store_tensor(step, lane, rank);
    });
  return for_each_lane(
      [rank = opcode.operands()[1].count, multicasts = opcode.has("multicast::cluster")](
          const Step& step, int lane) { load_tensor(step, lane, rank, multicasts); });
}

}  // namespace ptxgen::sim
