#include "command/help.hpp"

#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::tools {
namespace {

constexpr std::string_view kExamples = R"(
ptxgen emit gemm --dtype f16 --config tile=128x128x32 -o gemm.ptx
ptxgen emit decode --weights mxfp4 --act e4m3
ptxgen emit burn --profile fp8_e4m3
ptxgen plan gemm -m 1152 -n 3840 -k 4096 --svg plan.svg
ptxgen plan decode -m 16 -n 4096 -k 14336
ptxgen run gemm -m 1000 -n 2000 -k 3000 --oracle cublaslt
ptxgen run decode -m 16 --checkpoint packed.safetensors --layer model.layers.0.mlp.down_proj
ptxgen run add.ptx --device sim --grid 4 --block 256 --arg in:x.npy --arg out:y.npy:f32:1000 --arg 1000
ptxgen sim --seed 7 -- ./my_tests --size 1000
ptxgen sim --arch sm_80 --suppressions known.txt --report report.json -- python test_kernels.py
ptxgen bench gemm --suite tools/suites/gemm.csv --class large,tail
ptxgen bench decode --suite tools/suites/decode.csv --weights int4 --act e4m3
ptxgen bench jit -m 1152 -n 3840 -k 4096
ptxgen tune gemm -m 200 -n 5120 -k 8704 --dtype e4m3 -o tuning.json
ptxgen tune decode -m 40 -n 4096 -k 4096 -o tuning.json
ptxgen pack my-gptq-model -o packed.safetensors
ptxgen burn -t 10m -m 90% --device all --prometheus burn.prom
ptxgen burn --profile memory -m 4096
ptxgen compile top_k.cu -D BEAM=1,2,4 -D TOPK=8,16 --arch sm_80,sm_90a -o cubins
ptxgen cache warm --suite tools/suites/decode.csv --arch sm_90a --sms 132 --dir bundle
ptxgen selftest --json
ptxgen selftest --device sim --arch sm_100a --only native
ptxgen check gemm.ptx)";

constexpr std::string_view kExitStatus =
    "Exit status: 0 done, 1 could not run, 2 bad usage or input, 3 wrong result or fault found.";

constexpr std::string_view kArgumentForms = R"(An --arg is one of:
  42, 1.5, f16:1.5            a number, of the parameter's type or of a named one
  in:X.npy[:TYPE]             an array, perhaps rounded to a type such as bf16
  out:Y.npy:TYPE:SHAPE        an array of zeros, as in out:y.npy:f32:64x128, saved afterwards
  inout:X.npy:Y.npy[:TYPE]    an array that starts as X and is saved as Y
  zeros:BYTES                 memory that is not saved
  map:BOX:SWIZZLE:ARRAY       a tensor map, as in map:64x64:128:in:a.npy:bf16
  u32:7,f32:0.5,in:x.npy      the fields of a struct)";

constexpr std::string_view kBurnNotes =
    R"(Profiles: fp32_tf32, fp16_tensor, fp8_e4m3, fp8_e5m2, fp4_e2m1, fp64, lcg and memory.

Exit status: 0 OK or DEGRADED, 1 could not run or interrupted, 2 bad usage, 3 fault, 4 DEGRADED with --strict.)";

}  // namespace

std::string help_footer(std::string_view command) {
  std::string footer;
  for (const std::string_view example : split(kExamples, "\n")) {
    if (example.starts_with(command))
      footer += formatted("{}  {}\n", footer.empty() ? "Examples:\n" : "", example);
  }
  const std::string_view notes = command == "ptxgen"        ? kExitStatus
                                 : command == "ptxgen run"  ? kArgumentForms
                                 : command == "ptxgen burn" ? kBurnNotes
                                                            : "";
  return std::string{trim(formatted("{}\n{}", footer, notes))};
}

}  // namespace ptxgen::tools
