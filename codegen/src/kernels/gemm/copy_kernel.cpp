// Copies operands that TMA and cp.async cannot take to lines that start at multiples of 16 bytes,
// transposing them if asked. One launch serves two.

#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/ptx/instructions.hpp>
#include <ptxgen/support/format.hpp>

#include "kernels/gemm/arguments.hpp"
#include "tile/conversion.hpp"

namespace ptxgen {
namespace {

using namespace gemm_detail;
using namespace ptx;
using tile::kWarpSize;

constexpr int kWarps = CopyJob::kThreads / kWarpSize;

/// One block's share of a job. Threads read single elements, and write them packed into words.
class Share {
 public:
  Share(Kernel& k, const StructParam& job, const Val<u32>& block, int element_bytes)
      : k_{k},
        job_{job},
        bytes_{element_bytes},
        word_bytes_{std::max(element_bytes, 4)},
        from_{job, offsetof(CopyJob, from)},
        to_{job, offsetof(CopyJob, to)},
        member_{divisor_at(job, offsetof(CopyJob, matrix_blocks)).divide(block)},
        place_{block, block} {
    const auto across = divisor_at(job, offsetof(CopyJob, line_blocks));
    const Val<u32> rest = block - member_ * divisor_at(job, offsetof(CopyJob, matrix_blocks)).value;
    place_.row = across.divide(rest);
    place_.column = rest - place_.row * across.value;
  }

  /// A warp's lanes read neighbours in a line.
  void copy_straight() const {
    const auto [lines, bytes] = CopyJob::kStraightShare;
    const Val<u32> first_line = mad(place_.row, lines, k_.thread_index() / kWarpSize);
    const Val<u32> index =
        mad(place_.column, bytes / bytes_, lane_index(k_) * (word_bytes_ / bytes_));
    std::vector<Word> words;
    for (int i = 0; i < lines; i += kWarps) {
      const Val<u32> line = first_line + i;
      const Val<u32> left = elements_left(line, index);
      const Global<Dynamic> source = at(from_, line, index);
      const Global<Dynamic> target = at(to_, line, index);
      for (int j = 0; j < bytes / bytes_; j += kWarpSize * word_bytes_ / bytes_)
        words.push_back(
            {read_word(left, j, [&](int each) { return source[each]; }), target[j], left > j});
    }
    for (const Word& word : words) {
      k_.if_(word.is_inside, [&] { store(word.to.as(word.bits.type()), word.bits); });
    }
  }

  /// So they do here, which gives each lane a line of the copy. It writes 32 bytes of that.
  void copy_transposed() const {
    const auto [lines, bytes] = CopyJob::kTransposedShare;
    const int own = bytes / kWarps / bytes_;
    const Val<u32> line = mad(place_.row, lines, lane_index(k_));
    const Val<u32> index = mad(place_.column, bytes / bytes_, k_.thread_index() / kWarpSize * own);
    const Val<u32> left = elements_left(line, index);
    const Global<Dynamic> source = at(from_, index, line);
    std::vector<Argument> words;
    for (int j = 0; j < own; j += word_bytes_ / bytes_)
      words.emplace_back(
          read_word(left, j, [&](int each) { return source.plus_bytes(from_.pitch() * each); }));
    k_.if_(left != 0, [&] {
      const std::size_t in_vector = words.size() / 2;
      for (const std::size_t half : {0, 1}) {
        std::vector<Argument> operands{at(to_, line, index)[half * own / 2]};
        std::copy_n(words.begin() + static_cast<int>(half * in_vector), in_vector,
                    std::back_inserter(operands));
        k_.instruction(formatted("st.global.v{}.u{}", in_vector, 8 * word_bytes_), operands);
      }
    });
  }

 private:
  struct Word {
    Value bits;
    Global<Dynamic> to;
    Val<pred> is_inside;
  };

  [[nodiscard]] Global<Dynamic> at(const TensorArgument& tensor, const Val<u32>& line,
                                   const Val<u32>& index) const {
    return tensor.start(member_)[convert<u64>(line) * tensor.pitch()].as(
        tile::unsigned_type(bytes_))[index];
  }

  [[nodiscard]] Val<u32> elements_left(const Val<u32>& line, const Val<u32>& index) const {
    const auto length = job_.field<u32>(offsetof(CopyJob, length));
    return select(line < job_.field<u32>(offsetof(CopyJob, lines)), length - min(index, length), 0);
  }

  template <class Address>
  [[nodiscard]] Value read_word(const Val<u32>& left, int first, const Address& address_of) const {
    const auto element = [&](int i) {
      const Val<pred> is_inside = left > first + i;
      const Value bits = load_if(is_inside, address_of(first + i));
      return bytes_ == 2 ? Value{convert<u32>(bits)} : bits;
    };
    Value word = element(0);
    for (int i = 1; i < word_bytes_ / bytes_; ++i)
      word = mad(element(i), 1 << 8 * bytes_ * i, word);
    return word;
  }

  Kernel& k_;
  const StructParam& job_;
  int bytes_;
  int word_bytes_;
  TensorArgument from_;
  TensorArgument to_;
  Val<u32> member_;
  Coordinates place_;  ///< Among the shares of one matrix.
};

}  // namespace

KernelSource generate_gemm_copy(DType dtype, Arch arch) {
  check_problem({.dtype = dtype}, arch);
  Kernel k{formatted("gemm_copy_{}_bits", 8 * size_of(dtype)), arch};
  k.add_header_line("Aligns or transposes the operands of a product");
  k.set_block_size(CopyJob::kThreads);
  const StructParam first = k.struct_param<CopyJob>("first");
  const StructParam second = k.struct_param<CopyJob>("second");
  if (has_wgmma(arch)) {
    griddepcontrol_launch_dependents(k);
    griddepcontrol_wait(k);
  }
  const auto copy = [&](const StructParam& job, const Val<u32>& block) {
    const Share share{k, job, block, size_of(dtype)};
    k.if_else(
        job.field<u32>(offsetof(CopyJob, transposes)) != 0, [&] { share.copy_transposed(); },
        [&] { share.copy_straight(); });
  };
  const auto first_blocks = first.field<u32>(offsetof(CopyJob, blocks));
  k.if_else(
      k.block_index() < first_blocks, [&] { copy(first, k.block_index()); },
      [&] { copy(second, k.block_index() - first_blocks); });
  return k.finish();
}

}  // namespace ptxgen
