#include "compile/older_compilers.hpp"

#include <algorithm>

namespace ptxgen::detail {

std::string ptx_for_compiler(std::string ptx, int cuda_version) {
  constexpr std::string_view kVersion = ".version 8.6\n.target sm_90";
  constexpr std::string_view kScope = ".relaxed.cluster";
  constexpr int kFirstWithScope = 12070;
  if (cuda_version < 12000 || cuda_version >= kFirstWithScope) return ptx;
  const std::size_t version = ptx.find(kVersion);
  if (version == std::string::npos) return ptx;
  for (const std::string opcode : {"mbarrier.arrive", "mbarrier.arrive.expect_tx"}) {
    for (std::size_t at = 0; (at = ptx.find(opcode + kScope.data(), at)) != std::string::npos;) {
      ptx.erase(at + opcode.size(), kScope.size());
      // CUDA 12.x has PTX 8.x, but for 12.6, which has 8.5.
      ptx[version + kVersion.find('6')] =
          static_cast<char>('0' + std::min(cuda_version % 1000 / 10, 5));
    }
  }
  return ptx;
}

}  // namespace ptxgen::detail
