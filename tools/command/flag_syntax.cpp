#include "command/flag_syntax.hpp"

#include <utility>

#include <ptxgen/support/text.hpp>

namespace ptxgen::tools {
namespace {

template <class Integer>
CLI::Option* add_decimal(CLI::App& app, const std::string& flag, std::optional<Integer>& value,
                         const std::string& help) {
  const auto read = [flag, &value](const std::string& text) {
    const auto number = parse_integer(text);
    if (!number || !std::in_range<Integer>(*number))
      throw CLI::ValidationError{flag, "'" + printable(text) + "' is not a whole number in range"};
    value = static_cast<Integer>(*number);
  };
  return app.add_option_function<std::string>(flag, read, help)->type_name("INT");
}

}  // namespace

CLI::Option* add_integer(CLI::App& app, const std::string& flag, std::optional<int>& value,
                         const std::string& help) {
  return add_decimal(app, flag, value, help);
}

CLI::Option* add_integer(CLI::App& app, const std::string& flag, std::optional<std::int64_t>& value,
                         const std::string& help) {
  return add_decimal(app, flag, value, help);
}

CLI::Option* add_choice(CLI::App& app, const std::string& flag, std::string& value,
                        const std::string& help) {
  return app.add_option(flag, value, help)->capture_default_str();
}

void add_repeated(CLI::App& app, const std::string& flag, std::vector<std::string>& values,
                  const std::string& help) {
  app.add_option(flag, values, help)->allow_extra_args(false);
}

std::vector<CLI::Option*> add_problem(CLI::App& app, ProblemFlags& flags) {
  return {
      add_integer(app, "-m", flags.m, "Rows of D"),
      add_integer(app, "-n", flags.n, "Columns of D"),
      add_integer(app, "-k", flags.k, "Length of each sum"),
      add_choice(app, "--dtype", flags.dtype, "bf16, f16, e4m3, e5m2, tf32, f32, f64 or s8"),
      add_choice(app, "--dtype-b", flags.dtype_b, "B's type, if it is the other FP8 type"),
      add_choice(app, "--out-dtype", flags.output_dtype, "The type of C and D"),
      add_choice(app, "--scales", flags.scales, "For FP8 and s8: tensor, row, or for FP8 block"),
      app.add_flag("--fast-accum", flags.fast_accumulation, "For FP8: sums of about 14 bits"),
      add_integer(app, "--batch", flags.batch, "Products in one launch"),
      add_choice(app, "--transa", flags.transa, "n, t or c"),
      add_choice(app, "--transb", flags.transb, "n, t or c"),
      add_choice(app, "--layout", flags.layout, "row or col")};
}

void add_problems(CLI::App& app, ProblemsFlags& flags) {
  const std::vector<CLI::Option*> single = add_problem(app, flags.single);
  CLI::Option* suite = app.add_option("--suite", flags.suite, "A CSV file of problems");
  for (CLI::Option* flag : single) {
    if (!flag->check_lname("dtype") && !flag->check_lname("scales")) suite->excludes(flag);
  }
  app.add_option("--class", flags.classes, "Only these classes of the suite")
      ->delimiter(',')
      ->needs(suite);
}

void add_launch(CLI::App& app, LaunchFlags& flags) {
  app.add_option("--alpha", flags.alpha, "Scales the product")->capture_default_str();
  app.add_option("--beta", flags.beta, "Scales C")->capture_default_str();
  add_integer(app, "--lda", flags.lda, "Leading dimension of A");
  add_integer(app, "--ldb", flags.ldb, "Leading dimension of B");
  add_integer(app, "--ldc", flags.ldc, "Leading dimension of C and D");
}

void add_epilogue(CLI::App& app, std::string& epilogue) {
  app.add_option("--epilogue", epilogue,
                 "Any of bias, residual, relu, gelu and silu, as in bias,gelu");
}

void add_few_kernels(CLI::App& app, bool& few_kernels) {
  app.add_flag("--few-kernels", few_kernels, "Choose among four kernels that serve every size");
}

void add_gemm_config(CLI::App& app, ConfigFlags& config) {
  app.add_option("--config", config.fields,
                 "Any of tile=MxNxK,stages=S,consumers=C,cluster=MxN,schedule=NAME,splits=S,"
                 "swapped=yes,reduction=NAME,loads=NAME,turns=yes");
  add_few_kernels(app, config.few_kernels);
}

void add_decode(CLI::App& app, DecodeFlags& flags, std::string* suite) {
  LayerFlags& layer = flags.layer;
  add_integer(app, "-m", flags.m, "Tokens");
  CLI::Option* checkpoint = app.add_option("--checkpoint", layer.checkpoint,
                                           "A model's folder or file, or packed weights");
  app.add_option("--layer", layer.names, "One of its layers; several are fused")->needs(checkpoint);
  CLI::Option* n = add_integer(app, "-n", layer.n, "Outputs");
  CLI::Option* k = add_integer(app, "-k", layer.k, "Inputs");
  for (CLI::Option* flag :
       {n, k, add_choice(app, "--weights", layer.weights, "int4, mxfp4 or nvfp4"),
        add_group(app, layer), add_zero_points(app, layer),
        app.add_flag("--act-order", layer.act_order, "int4 with scattered groups"),
        app.add_flag("--bias", layer.bias, "With a bias")}) {
    checkpoint->excludes(flag);
  }
  if (suite != nullptr)
    app.add_option("--suite", *suite, "A CSV file of layers")->excludes(n, k, checkpoint);
  add_activations(app, flags.activations);
  app.add_option("--out-dtype", flags.output_dtype, "bf16 or f16");
  app.add_flag("--batch-invariant", flags.batch_invariant,
               "Give a token the same bits whatever M is");
  app.add_flag("--round-weights", flags.round_weights,
               "Round int4 weights to the activations' type, which is faster for long prompts");
  app.add_option("--epilogue", flags.epilogue,
                 "Any of bias, residual, relu, gelu, silu and swiglu, as in swiglu,residual");
  app.add_option("--config", flags.config,
                 "Any of tile=RxTxK,consumers=C,stages=S,x_stages=S,blocks_per_sm=B,cluster=C,"
                 "schedule=NAME,splits=S");
}

void add_activations(CLI::App& app, std::string& activations) {
  add_choice(app, "--act", activations, "The activations: e4m3, bf16 or f16");
}

CLI::Option* add_group(CLI::App& app, LayerFlags& flags) {
  return add_integer(app, "--group", flags.group, "For int4: 32, 64, 128, or -1 for a whole row");
}

CLI::Option* add_zero_points(CLI::App& app, LayerFlags& flags) {
  return app.add_flag("--zero-points", flags.zero_points, "int4 with zero points");
}

void add_arch(CLI::App& app, TargetFlags& flags) {
  app.add_option("--arch", flags.arch, "The target, as in sm_90a");
}

void add_target(CLI::App& app, TargetFlags& flags) {
  add_arch(app, flags);
  add_integer(app, "--sms", flags.sms, "Use this many SMs");
}

void add_route(CLI::App& app, std::string& route) {
  app.add_option("--via", route, "driver, nvrtc, ptxas or llvm; by default the first that works");
}

void add_tuning(CLI::App& app, GpuFlags& flags) {
  app.add_option("--tuning", flags.tuning, "A file that `tune` wrote");
}

void add_pdl(CLI::App& app, GpuFlags& flags) {
  app.add_flag("--no-pdl", flags.no_pdl, "Turn programmatic dependent launch off");
}

void add_gpu(CLI::App& app, GpuFlags& flags) {
  app.add_option("--device", flags.device, "The GPU, cuda:0 by default");
  add_route(app, flags.route);
  add_pdl(app, flags);
}

void add_simulator(CLI::App& app, SimulatorFlags& simulator) {
  app.add_option("--seed", simulator.seed, "For the simulator's order and for random data")
      ->capture_default_str();
  add_integer(app, "--resident", simulator.resident,
              "The most clusters that the simulator runs at once");
  add_integer(app, "--max-instructions", simulator.max_instructions,
              "Where the simulator gives up");
}

void add_gpu_or_simulator(CLI::App& app, GpuFlags& gpu, SimulatorFlags& simulator) {
  app.add_option("--device", gpu.device, "cuda:N or sim; by default cuda:0 if there is one");
  add_route(app, gpu.route);
  add_simulator(app, simulator);
  app.add_option("--trace", simulator.trace, "Print what one simulated thread does")
      ->type_name("BLOCK:THREAD");
}

}  // namespace ptxgen::tools
