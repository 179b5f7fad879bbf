#include "compile/standard_headers.hpp"

#include <cstdlib>
#include <fstream>

#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kOfLibcuxx =
    "array atomic barrier bit bitset chrono complex concepts expected functional initializer_list "
    "iterator latch limits mdspan memory numbers numeric optional ratio semaphore source_location "
    "span tuple type_traits utility variant";

/// Each is there as `<cmath>` and as `<math.h>`.
constexpr std::string_view kOfC = "assert float limits math stddef stdint stdlib string";

/// libcu++ leaves these to the host's headers.
constexpr std::string_view kFloatMacros =
    "FLT_RADIX=2 FLT_MANT_DIG=24 FLT_DIG=6 FLT_MIN=0x1p-126f FLT_MAX=0x1.fffffep127f "
    "FLT_EPSILON=0x1p-23f FLT_MIN_EXP=(-125) FLT_MAX_EXP=128 DBL_MANT_DIG=53 DBL_DIG=15 "
    "DBL_MIN=0x1p-1022 DBL_MAX=0x1.fffffffffffffp1023 DBL_EPSILON=0x1p-52 DBL_MIN_EXP=(-1021) "
    "DBL_MAX_EXP=1024";
constexpr std::string_view kMathMacros =
    "HUGE_VALF=INFINITY HUGE_VAL=((double)INFINITY) M_E=2.718281828459045 "
    "M_LOG2E=1.4426950408889634 "
    "M_LN2=0.6931471805599453 M_LN10=2.302585092994046 M_PI=3.141592653589793 "
    "M_PI_2=1.5707963267948966 M_2_SQRTPI=1.1283791670955126 M_SQRT2=1.4142135623730951 "
    "M_SQRT1_2=0.7071067811865476";

std::string forwarding_to(std::string_view name) {
  return formatted(
      "#include <cuda/std/{}>\n"
      "namespace cuda {{ namespace std {{}} }}\n"
      "namespace std {{ using namespace ::cuda::std; }}\n",
      name);
}

std::string definitions_of(std::string_view macros) {
  std::string text;
  for (const std::string_view macro : split(macros, " ")) {
    const std::vector<std::string_view> sides = split(macro, "=");
    text += formatted("#ifndef {0}\n#define {0} {1}\n#endif\n", sides[0], sides[1]);
  }
  return text;
}

}  // namespace

const std::map<std::string, std::string, std::less<>>& standard_headers() {
  static const auto headers = [] {
    std::map<std::string, std::string, std::less<>> made;
    for (const std::string_view name : split(kOfLibcuxx, " "))
      made.emplace(name, forwarding_to(name));
    for (const std::string_view name : split(kOfC, " ")) {
      const std::string cxx_name = formatted("c{}", name);
      made[cxx_name] = forwarding_to(cxx_name);
      made[formatted("{}.h", name)] = made[cxx_name];
    }
    made["float.h"] = made["cfloat"] += definitions_of(kFloatMacros);
    made["math.h"] = made["cmath"] += definitions_of(kMathMacros);
    // Up to CUDA 13.0, libcu++ has its algorithms only under a private name.
    made["algorithm"] = formatted("#if __has_include(<cuda/std/algorithm>)\n{}#else\n{}#endif\n",
                                  forwarding_to("algorithm"), forwarding_to("__algorithm_"));
    // NVRTC itself declares printf.
    made["cstdio"] = made["stdio.h"] = "namespace std { using ::printf; }\n";
    return made;
  }();
  return headers;
}

StandardHeaderFolder::StandardHeaderFolder() {
  std::error_code has_none;
  std::string name = fs::temp_directory_path(has_none) / "ptxgen-std-XXXXXX";
  if (has_none || mkdtemp(name.data()) == nullptr) return;
  path_ = name;
  for (const auto& [header, text] : standard_headers()) std::ofstream{path_ / header} << text;
}

StandardHeaderFolder::~StandardHeaderFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace ptxgen::detail
