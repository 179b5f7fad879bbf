#include <ptxgen/tile/finish.hpp>

#include <ptxgen/ptx/warp.hpp>
#include <ptxgen/support/fail.hpp>

#include "tile/conversion.hpp"
#include "tile/made_once.hpp"
#include "tile/warp_finish.hpp"

namespace ptxgen::tile {
namespace {

using namespace ptx;
using Shape = GlobalTensor::Shape;

constexpr int kRunColumns = 2 * kCoreRows;

/// The elements of one tensor that go with a thread's sums. What they share is worked out once, so
/// it must be used within one branch.
class Elements {
 public:
  Elements(const Sums& sums, const GlobalTensor& tensor)
      : sums_{sums}, tensor_{tensor}, start_{named(own_start(), "own_element")} {}

  [[nodiscard]] Global<Dynamic> address(const Offset& at) {
    if (!is_matrix()) return start_[tensor_.shape == Shape::per_row ? at.row : at.column];
    const int line = tensor_.shape == Shape::row_major ? at.row : at.column;
    return made_once(lines_, line, [&] {
      if (lines_.empty()) return start_;
      // Going on from the line before takes a few multiples of the pitch, and not one for each.
      const auto& [before, address] = *std::prev(lines_.lower_bound(line));
      return named(address.plus_bytes(*tensor_.pitch * (line - before)), "own_line");
    })[tensor_.shape == Shape::row_major ? at.column : at.row];
  }

  /// It takes one comparison, with the columns that are left in the row: none if that is outside.
  [[nodiscard]] Val<pred> is_inside(const Offset& at) {
    return made_once(columns_left_, at.row, [&] {
             const Val<u32> left = tensor_.columns - min(sums_.first.column, tensor_.columns);
             if (tensor_.shape == Shape::per_column) return left.named("columns_left");
             const Val<u32> row = sums_.first.row + at.row;
             const Val<pred> is_below = row < tensor_.rows;
             return select(tensor_.first_row ? (row >= *tensor_.first_row) & is_below : is_below,
                           left, 0)
                 .named("columns_left");
           }) > at.column;
  }

  [[nodiscard]] Value read(Offset at) {
    const Shape shape = tensor_.shape;
    if (shape == Shape::scalar || shape == Shape::per_column) at.row = 0;
    if (shape == Shape::scalar || shape == Shape::per_row) at.column = 0;
    return made_once(numbers_, at, [&] {
      const Val<pred> is_wanted = shape == Shape::scalar ? tensor_.rows != 0 : is_inside(at);
      return widened(tensor_.dtype, load_if(is_wanted, address(at)), sums_.values.front().type());
    });
  }

 private:
  [[nodiscard]] bool is_matrix() const { return tensor_.shape <= Shape::column_major; }

  [[nodiscard]] Global<Dynamic> own_start() const {
    require(!is_matrix() || tensor_.pitch, "the tensor is a matrix, but has no pitch");
    const Global<Dynamic> start = tensor_.start.as(memory_type(tensor_.dtype));
    auto [line, index] = sums_.first;
    if (tensor_.shape == Shape::scalar) return start;
    if (tensor_.shape == Shape::column_major || tensor_.shape == Shape::per_row)
      std::swap(line, index);
    return (is_matrix() ? start.plus_bytes(convert<u64>(line) * *tensor_.pitch) : start)[index];
  }

  const Sums& sums_;
  const GlobalTensor& tensor_;
  Global<Dynamic> start_;
  std::map<int, Global<Dynamic>> lines_;
  std::map<int, Val<u32>> columns_left_;
  std::map<Offset, Value> numbers_;
};

/// Whether each line of the matrix is whole, aligned stores of so many elements.
Val<pred> takes_stores_of(int elements, const GlobalTensor& matrix) {
  const int bytes = size_of(matrix.dtype);
  const Val<u64> line_bytes =
      convert<u64>(matrix.shape == Shape::row_major ? matrix.columns : matrix.rows) * bytes;
  return (address_of(matrix.start) | matrix.pitch.value() | line_bytes) % (elements * bytes) == 0;
}

/// Of each fragment, a thread has two columns of the rows r and r + 8. Four lanes with neighbouring
/// rows trade them in two steps, after which each has four rows of one column.
void write_in_fours(const Sums& sums, const GlobalTensor& matrix) {
  Kernel& k = sums.k;
  sync_warp(k);  // A lane may have read the elements that another will write.
  const Val<u32> row = lane_index(k) / 4;
  const Val<pred> takes_lower = (row % 2 != 0).named("takes_lower");
  const Val<pred> takes_right = ((row & 2) != 0).named("takes_right");
  // These pick the halves for one column from a lane's own pair and its neighbour's, in row order.
  const Val<u32> left = select(takes_lower, k.constant<u32>(0x1054), 0x5410);
  const Val<u32> keeps = (left + select(takes_right, k.constant<u32>(0x2222), 0)).named("keeps");
  const Val<u32> gives = (keeps ^ 0x2222).named("gives");
  Sums traded = sums;
  traded.first = {(sums.first.row - row % 4 + row % 2 * kCoreRows).named("traded_row"),
                  (sums.first.column + row / 2 % 2).named("traded_column")};
  Elements elements{traded, matrix};
  sums.for_each([&](const Sum& sum) {
    const Offset at = sum.offset;
    if (at.row % kRowsPerWarp != 0 || at.column % 2 != 0) return;
    const auto pair_in = [&](int own_row) {
      const auto value = [&](int column) { return Value{sums.find({own_row, column})->handle()}; };
      return rounded(k, matrix.dtype, value(at.column), value(at.column + 1)).as<u32>();
    };
    const Val<u32> upper = pair_in(at.row);
    const Val<u32> lower = pair_in(at.row + kCoreRows);
    const Val<u32> own = select(takes_lower, lower, upper);
    const Val<u32> other = shuffle_xor(select(takes_lower, upper, lower), 4);
    const Val<u32> kept = prmt(k, own, other, keeps);
    const Val<u32> taken = shuffle_xor(prmt(k, own, other, gives), 8);
    const Val<u64> four = pack(select(takes_right, taken, kept), select(takes_right, kept, taken));
    const Global<u64> to = elements.address(at).as<u64>();
    k.if_(elements.is_inside(at), [&] { store(to, four); });
  });
}

/// Of every 16 columns, a thread has two pairs. Neighbouring lanes trade one, after which each has
/// four columns in a row, and a store covers 64 bytes of each row and not 32.
void write_in_runs(const Sums& sums, const GlobalTensor& matrix) {
  Kernel& k = sums.k;
  sync_warp(k);  // A lane may have read the elements that another will write.
  const Val<u32> lane = lane_index(k);
  const Val<pred> takes_right = (lane % 2 != 0).named("takes_right");
  Sums traded = sums;
  traded.first.column = mad(lane % 2, kCoreRows - 2, sums.first.column).named("traded_column");
  Elements elements{traded, matrix};
  sums.for_each([&](const Sum& sum) {
    const Offset at = sum.offset;
    if (at.column % kRunColumns != 0) return;
    std::vector<Value> low;
    std::vector<Value> high;
    for (const int column : {at.column, at.column + 1}) {
      const Value left = *sums.find({at.row, column});
      const Value right = *sums.find({at.row, column + kCoreRows});
      const Value taken = shuffle_xor(select(takes_right, left, right), 1);
      low.push_back(select(takes_right, taken, left));
      high.push_back(select(takes_right, right, taken));
    }
    const Global<Dynamic> to = elements.address(at);
    k.if_(elements.is_inside(at), [&] {
      k.instruction("st.global.v4.b32", {to, low[0], low[1], high[0], high[1]});
    });
  });
}

}  // namespace

void map_with(const Sums& sums, std::span<const GlobalTensor> tensors,
              const std::function<Value(const Sum&, std::span<const Value>)>& function) {
  std::vector<Elements> all;
  for (const GlobalTensor& tensor : tensors) all.emplace_back(sums, tensor);
  sums.map([&](const Sum& sum) {
    std::vector<Value> own;
    own.reserve(all.size());
    for (Elements& elements : all) own.push_back(elements.read(sum.offset));
    return function(sum, own);
  });
}

void write_sums(const Sums& sums, const GlobalTensor& matrix) {
  require(matrix.shape <= Shape::column_major && matrix.pitch,
          "sums are written to a matrix with a pitch, and the tensor is none");
  Kernel& k = sums.k;
  const bool is_row_major = matrix.shape == Shape::row_major;
  const auto next_in_memory = [&](Offset at) {
    ++(is_row_major ? at.column : at.row);
    return sums.find(at);
  };
  const auto write_all = [&](bool in_pairs) {
    Elements elements{sums, matrix};
    sums.for_each([&](const Sum& sum) {
      if (in_pairs && (is_row_major ? sum.offset.column : sum.offset.row) % 2 != 0) return;
      const Value low{sum.value.handle()};
      const Value bits =
          in_pairs ? rounded(k, matrix.dtype, low, Value{next_in_memory(sum.offset)->handle()})
                   : rounded(k, matrix.dtype, low);
      const Global<Dynamic> to = elements.address(sum.offset).as(bits.type());
      k.if_(elements.is_inside(sum.offset), [&] { store(to, bits); });
    });
  };
  if (matrix.dtype == DType::f64 || next_in_memory({}) == nullptr) return write_all(false);
  k.if_else(
      takes_stores_of(2, matrix).named("has_pairs"), [&] { write_all(true); },
      [&] { write_all(false); });
}

void write_sums_as_warp(const Sums& sums, const GlobalTensor& matrix) {
  const bool is_row_major = matrix.shape == Shape::row_major;
  const bool can_trade =
      sums.shape &&
      (is_row_major ? matrix.dtype == DType::s32 && sums.shape->columns % kRunColumns == 0
                    : matrix.shape == Shape::column_major && is_half(matrix.dtype));
  if (!can_trade) return write_sums(sums, matrix);
  sums.k.if_else(
      takes_stores_of(4, matrix).named("has_fours"),
      [&] { (is_row_major ? write_in_runs : write_in_fours)(sums, matrix); },
      [&] { write_sums(sums, matrix); });
}

}  // namespace ptxgen::tile
