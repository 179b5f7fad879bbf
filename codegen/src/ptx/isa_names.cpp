// The names that PTX has, whether or not the table knows them. They tell what ptxgen does not
// support from what is simply wrong.

#include <algorithm>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::ptx::isa {
namespace {

constexpr std::string_view kMnemonics =
    "abs activemask add addc alloca and applypriority atom bar barrier bfe bfi bfind bmsk bra brev "
    "brkpt brx call clusterlaunchcontrol clz cnot copysign cos cp createpolicy cvt cvta discard "
    "div "
    "dp2a dp4a elect ex2 exit fence fma fns getctarank griddepcontrol isspacep istypep ld ldmatrix "
    "ldu lg2 lop3 mad mad24 madc mapa match max mbarrier membar min mma mov movmatrix mul mul24 "
    "multimem nanosleep neg not or pmevent popc prefetch prefetchu prmt rcp red redux rem ret "
    "rsqrt "
    "sad selp set setmaxnreg setp shf shfl shl shr sin slct sqrt st stackrestore stacksave "
    "stmatrix "
    "sub subc suld suq sured sust szext tanh tcgen05 tensormap testp tex tld4 trap txq vabsdiff "
    "vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4 "
    "vote "
    "vset vset2 vset4 vshl vshr vsub vsub2 vsub4 wgmma wmma xor";

constexpr std::string_view kOtherTypes = "b1 b128 s2 s4 u2 u4 b1024";

/// Less any number or `.x` at the end.
constexpr std::string_view kSpecialRegisters =
    "aggr_smem_size clock_hi cluster_ctaid cluster_nctaid clusterid ctaid current_graph_exec "
    "envreg "
    "globaltimer_hi globaltimer_lo gridid is_explicit_cluster nclusterid nctaid ntid pm "
    "reserved_smem_offset_ reserved_smem_offset_begin reserved_smem_offset_cap "
    "reserved_smem_offset_end tid total_smem_size";

bool is_among(std::string_view word, std::string_view list) {
  const std::vector<std::string_view> words = split(list, " ");
  return std::find(words.begin(), words.end(), word) != words.end();
}

/// Such as `u33`: it has the look of a type, and is none.
bool is_false_type(std::string_view word) {
  return word.find_first_of("busf") == 0 && parse_integer(word.substr(1)) && !find_type(word) &&
         !is_among(word, kOtherTypes);
}

}  // namespace

bool is_plausible_opcode(std::string_view opcode) {
  const std::vector<std::string_view> words = split(opcode, ".");
  return !words.empty() && is_among(words.front(), kMnemonics) &&
         std::none_of(words.begin(), words.end(), is_false_type);
}

bool is_plausible_special_register(std::string_view name) {
  name = name.substr(0, name.find('.'));
  return is_among(name.substr(0, name.find_last_not_of("0123456789") + 1), kSpecialRegisters);
}

}  // namespace ptxgen::ptx::isa
