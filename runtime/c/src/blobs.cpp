// Emit and compile.

#include <array>
#include <utility>

#include <ptxgen/detail/decode/defaults.hpp>
#include <ptxgen/detail/gemm/gating.hpp>
#include <ptxgen/jit.hpp>
#include <ptxgen/kernels/burn.hpp>
#include <ptxgen/support/text.hpp>

#include "boundary.hpp"
#include "problems.hpp"

using namespace ptxgen;
using namespace ptxgen::c;

struct ptxgen_blob {
  std::string bytes;
};

namespace {

DeviceInfo device_for(const ptxgen_options* options) {
  const ptxgen_options given = read_options(options);
  return described_device(given.arch, given.sm_count);
}

DecodeProblem problem_of(const ptxgen_decode_problem& given) {
  const WeightType type = weight_type_of(given.type);
  const std::int64_t group = group_of(type, given.group);
  require(std::in_range<int>(group), "group is {}, but must be 32, 64 or 128", group);
  WeightFormat format = decode_detail::default_format(type);
  format.group = static_cast<int>(group);
  format.has_zero_points = given.has_zero_points != 0;
  const DType activations = dtype_or_bf16(given.activations);
  return {given.m, given.n,     given.k,
          format,  activations, decode_output_of(given.output, activations)};
}

std::vector<std::string> list_of(const char* const* texts) {
  std::vector<std::string> list;
  for (; texts != nullptr && *texts != nullptr; ++texts) list.emplace_back(*texts);
  return list;
}

jit::Source source_of(const ptxgen_source& given) {
  // In the order of jit::Language.
  constexpr std::array<std::string_view, 3> kLanguages{"ptx", "cuda", "llvm"};
  jit::Source source{.language = static_cast<jit::Language>(
                         index_of_name("language", text_or(given.language, "cuda"), kLanguages)),
                     .text = not_null("source.text", given.text),
                     .options = list_of(given.options)};
  if (given.name != nullptr) source.name = given.name;
  for (const std::string& define : list_of(given.defines)) {
    const std::size_t sign = define.find('=');
    source.defines[define.substr(0, sign)] =
        sign == std::string::npos ? "1" : define.substr(sign + 1);
  }
  for (const std::string& folder : list_of(given.include_folders))
    source.include_folders.emplace_back(folder);
  const std::vector<std::string> headers = list_of(given.headers);
  require(headers.size() % 2 == 0, "source.headers ends in a name with no text");
  for (std::size_t i = 0; i < headers.size(); i += 2) source.headers[headers[i]] = headers[i + 1];
  return source;
}

}  // namespace

const char* ptxgen_blob_data(const ptxgen_blob* blob) {
  return blob == nullptr ? "" : blob->bytes.c_str();
}

size_t ptxgen_blob_size(const ptxgen_blob* blob) {
  return blob == nullptr ? 0 : blob->bytes.size();
}

void ptxgen_blob_destroy(ptxgen_blob* blob) { delete blob; }

ptxgen_status ptxgen_emit_gemm(const ptxgen_gemm_problem* problem, const ptxgen_options* options,
                               ptxgen_blob** ptx) {
  return create(ptx, [&] {
    const GemmRequest request{problem, options};
    const GemmPlan plan =
        plan_gemm(request.problem, device_for(options),
                  gemm_detail::options_for(request.epilogue, request.problem, request.options));
    return generate_gemm(plan.problem, plan.config, plan.arch, request.epilogue).ptx;
  });
}

ptxgen_status ptxgen_emit_decode(const ptxgen_decode_problem* problem,
                                 const ptxgen_options* options, ptxgen_blob** ptx) {
  return create(ptx, [&] {
    const DecodeRequest request{problem_of(read_struct("problem", problem)), options};
    const DecodePlan plan = plan_decode(request.problem, device_for(options), request.options);
    return generate_decode(plan.problem, plan.config, plan.arch, request.epilogue).ptx;
  });
}

ptxgen_status ptxgen_emit_burn(const char* profile, const ptxgen_options* options,
                               ptxgen_blob** ptx) {
  return create(ptx, [&] {
    return generate_burn(parse_burn_profile(not_null("profile", profile)), device_for(options))
        .front()
        .ptx;
  });
}

ptxgen_status ptxgen_compile(const ptxgen_source* source, const char* arch, ptxgen_blob** cubin) {
  return create(cubin, [&] {
    const ptxgen_source given = read_struct("source", source);
    return jit::compile(source_of(given), parse_arch(not_null("arch", arch)),
                        {parse_if_given(given.route, jit::parse_route)})
        .cubin.bytes();
  });
}
