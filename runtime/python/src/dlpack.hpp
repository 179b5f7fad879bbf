#pragma once

#include <cstdint>

#include <nanobind/ndarray.h>

/// The part of DLPack's binary interface, version 1, that nanobind does not declare.
namespace ptxgen::python::dlpack {

using Description = nanobind::dlpack::dltensor;
using Type = nanobind::dlpack::dtype;
using Place = nanobind::dlpack::device;

inline constexpr std::int32_t kCpu = 1;
inline constexpr std::int32_t kCuda = 2;
inline constexpr std::int32_t kPinnedCpu = 3;
inline constexpr std::int32_t kManagedCuda = 13;

inline constexpr std::uint32_t kMajorVersion = 1;
inline constexpr std::uint64_t kReadOnly = 1;

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};

/// In a capsule named `dltensor_versioned`. One named `dltensor` starts with its Description.
struct Managed {
  Version version;
  void* owner;
  void (*release)(Managed*);
  std::uint64_t flags;
  Description description;
};

/// A library's own functions, in the `__dlpack_c_exchange_api__` of its tensors' type. They cost a
/// small part of what `__dlpack__` does. Each returns 0 if it succeeds.
struct Exchange {
  Version version;
  const Exchange* older;
  void (*unused[3])();
  int (*describe)(void* object, Description* description);  ///< It may be missing.
  int (*current_stream)(std::int32_t kind, std::int32_t ordinal, void** stream);
};

}  // namespace ptxgen::python::dlpack
