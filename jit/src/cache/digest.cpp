#include "cache/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <ptxgen/support/format.hpp>

namespace ptxgen::detail {

std::string digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return formatted("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace ptxgen::detail
