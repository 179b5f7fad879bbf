#include "driver/line_table.hpp"

#include <algorithm>
#include <filesystem>

#include "lanes.hpp"

namespace ptxgen::stand_in {
namespace {

/// Past its end, all is zero.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_{bytes} {}

  [[nodiscard]] bool is_done() const { return rest_.empty(); }

  std::string_view take(std::size_t bytes) {
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <class T = std::uint8_t>
  T number() {
    T value = 0;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  /// LEB128: seven bits in each byte.
  std::int64_t varying(bool is_signed = false) {
    std::uint64_t value = 0;
    int bits = 0;
    for (unsigned byte = 0x80; byte >= 0x80 && bits < 63; bits += 7) {
      byte = number();
      value |= std::uint64_t{byte & 0x7f} << bits;
    }
    return is_signed ? sim::sign_extended(value, bits) : static_cast<std::int64_t>(value);
  }

  std::string_view text() {
    const std::string_view taken = take(rest_.find('\0'));
    take(1);
    return taken;
  }

 private:
  std::string_view rest_;
};

enum Opcode { kExtended, kCopy, kAdvanceAddress, kAdvanceLine, kSetFile, kSkip = 8, kFixedAdvance };
constexpr int kEndSequence = 1;

struct Header {
  explicit Header(Reader in) {
    address_unit = in.number();
    in.take(1);
    line_base = static_cast<int>(sim::sign_extended(in.number(), 8));
    line_range = std::max<int>(in.number(), 1);
    first_special = std::max<int>(in.number(), 1);
    operand_counts = in.take(first_special - 1);
    std::vector<std::filesystem::path> folders(1);
    for (auto folder = in.text(); !folder.empty(); folder = in.text()) folders.emplace_back(folder);
    for (auto name = in.text(); !name.empty(); name = in.text()) {
      files.push_back(folders.at(in.varying()) / name);
      in.varying();  // Its time and its size.
      in.varying();
    }
  }

  [[nodiscard]] int advance_of(int special) const {
    return (special - first_special) / line_range * address_unit;
  }

  int address_unit;
  int line_base;
  int line_range;
  int first_special;
  std::string_view operand_counts;
  std::vector<std::string> files;
};

std::vector<LineTable::Row> read_function(Reader& in, const Header& header) {
  std::vector<LineTable::Row> rows;
  LineTable::Row row;
  while (!in.is_done()) {
    const int opcode = in.number();
    if (opcode >= header.first_special) {
      row.address += header.advance_of(opcode);
      row.line += header.line_base + (opcode - header.first_special) % header.line_range;
      rows.push_back(row);
      continue;
    }
    if (opcode == kExtended) {
      if (Reader{in.take(in.varying())}.number() == kEndSequence) break;
      continue;
    }
    switch (opcode) {
      case kCopy: rows.push_back(row); break;
      case kAdvanceAddress: row.address += in.varying() * header.address_unit; break;
      case kAdvanceLine: row.line += in.varying(true); break;
      case kSetFile: row.file = in.varying(); break;
      case kSkip: row.address += header.advance_of(0xff); break;
      case kFixedAdvance: row.address += in.number<std::uint16_t>(); break;
      default:
        for (int i = 0; i < header.operand_counts.at(opcode - 1); ++i) in.varying();
    }
  }
  rows.push_back(row);
  return rows;
}

}  // namespace

LineTable read_line_table(std::string_view section) {
  Reader whole{section};
  Reader unit{whole.take(whole.number<std::uint32_t>())};
  if (unit.number<std::uint16_t>() != 2) return {};
  const Header header{Reader{unit.take(unit.number<std::uint32_t>())}};
  LineTable table{header.files, {}};
  while (!unit.is_done()) table.functions.push_back(read_function(unit, header));
  return table;
}

}  // namespace ptxgen::stand_in
