// Which flags each command takes.

#include <utility>

#include <CLI/CLI.hpp>

#include <ptxgen/support/text.hpp>

#include "command/commands.hpp"
#include "command/help.hpp"

namespace ptxgen::tools {
namespace {

class CommandLine {
 public:
  using Handler = ExitStatus (*)(const Options&);

  CommandLine() {
    app_.set_version_flag("--version", "ptxgen " PTXGEN_VERSION);
    app_.require_subcommand(1);
    add_emit(group("emit", "Print a kernel's PTX"));
    add_plan(group("plan", "Show how a problem would run"));
    add_run(command(app_, "run", "Run a problem and check its result, or run a PTX file",
                    run_ptx_command));
    add_bench(group("bench", "Time ptxgen beside cuBLASLt, or beside the speed of memory"));
    add_tune(group("tune", "Time candidate configs, and write the best to a file"));
    add_pack(command(app_, "pack", "Pack a checkpoint's 4-bit layers for decode", pack_command));
    add_burn(command(app_, "burn", "Load GPUs fully, and check every result", burn_command));
    add_compile(
        command(app_, "compile", "Compile PTX, CUDA C++ or LLVM IR to cubins", compile_command));
    add_cache(group("cache", "List, fill or clear the folder of compiled kernels"));
    command(app_, "check", "Check a PTX file and list its kernels", check_command)
        .add_option("file", options_.input, "The PTX file")
        ->required();
    command(app_, "info", "Show the driver, the libraries and the GPUs", info_command);
    add_footers(app_, "ptxgen");
  }

  ExitStatus run(int argc, char** argv) {
    std::vector<const char*> words{argv, argv + argc};
    if (argc != 0 && std::filesystem::path{argv[0]}.filename() == "ptxgen-burn")
      words.insert(words.begin() + 1, "burn");
    try {
      app_.parse(static_cast<int>(words.size()), words.data());
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? ExitStatus::done : ExitStatus::bad_input;
    }
    options_.check_output_paths();
    return handler_(options_);
  }

 private:
  static void add_footers(CLI::App& app, const std::string& path) {
    app.footer(help_footer(path));
    for (CLI::App* each : app.get_subcommands({}))
      add_footers(*each, path + ' ' + each->get_name());
  }

  CLI::App& group(const std::string& name, const std::string& help) {
    return *app_.add_subcommand(name, help)->require_subcommand(1);
  }

  CLI::App& command(CLI::App& parent, const std::string& name, const std::string& help,
                    Handler handler) {
    CLI::App& app = *parent.add_subcommand(name, help);
    // A subcommand's callback comes before its parent's.
    app.callback([this, handler] {
      if (handler_ == nullptr) handler_ = handler;
    });
    app.add_flag("--json", options_.json, "Report as JSON");
    return app;
  }

  /// Whole numbers are decimal, whatever zeros they start with.
  template <class Integer>
  static CLI::Option* add_integer(CLI::App& app, const std::string& flag,
                                  std::optional<Integer>& value, const std::string& help) {
    const auto read = [flag, &value](const std::string& text) {
      const auto number = parse_integer(text);
      if (!number || !std::in_range<Integer>(*number)) {
        throw CLI::ValidationError{flag,
                                   "'" + printable(text) + "' is not a whole number in range"};
      }
      value = static_cast<Integer>(*number);
    };
    return app.add_option_function<std::string>(flag, read, help)->type_name("INT");
  }

  std::vector<CLI::Option*> add_problem(CLI::App& app) {
    const auto choice = [&](const std::string& flag, std::string& value, const std::string& help) {
      return app.add_option(flag, value, help)->capture_default_str();
    };
    return {
        add_integer(app, "-m", options_.m, "Rows of D"),
        add_integer(app, "-n", options_.n, "Columns of D"),
        add_integer(app, "-k", options_.k, "Length of each sum"),
        choice("--dtype", options_.dtype, "bf16, f16, e4m3, e5m2, tf32, f32 or f64"),
        choice("--dtype-b", options_.dtype_b, "B's type, if it is the other FP8 type"),
        choice("--out-dtype", options_.output_dtype, "The type of C and D"),
        choice("--scales", options_.scales, "For FP8: tensor or row"),
        app.add_flag("--fast-accum", options_.fast_accumulation, "For FP8: sums of about 14 bits"),
        add_integer(app, "--batch", options_.batch, "Products in one launch"),
        choice("--transa", options_.transa, "n, t or c"),
        choice("--transb", options_.transb, "n, t or c"),
        choice("--layout", options_.layout, "row or col")};
  }

  /// Launch arguments are part of a problem's description, but change neither plan nor kernel.
  void add_launch_arguments(CLI::App& app) {
    app.add_option("--alpha", options_.alpha, "Scales the product")->capture_default_str();
    app.add_option("--beta", options_.beta, "Scales C")->capture_default_str();
    add_integer(app, "--lda", options_.lda, "Leading dimension of A");
    add_integer(app, "--ldb", options_.ldb, "Leading dimension of B");
    add_integer(app, "--ldc", options_.ldc, "Leading dimension of C and D");
  }

  void add_epilogue(CLI::App& app) {
    app.add_option("--epilogue", options_.epilogue,
                   "Any of bias, residual, relu, gelu and silu, as in bias,gelu");
  }

  void add_tuning(CLI::App& app) {
    app.add_option("--tuning", options_.tuning, "A file that `tune` wrote");
  }

  CLI::Option* add_problem_or_suite(CLI::App& app) {
    const std::vector<CLI::Option*> problem = add_problem(app);
    CLI::Option* suite = app.add_option("--suite", options_.suite, "A CSV file of problems");
    for (CLI::Option* flag : problem) suite->excludes(flag);
    app.add_option("--class", options_.classes, "Only these classes of the suite")
        ->delimiter(',')
        ->needs(suite);
    return suite;
  }

  void add_activations(CLI::App& app) {
    app.add_option("--act", options_.activations, "The activations: e4m3, bf16 or f16")
        ->capture_default_str();
  }

  CLI::App& decode_command(CLI::App& parent, Handler handler, bool takes_suite) {
    CLI::App& app = command(parent, "decode", "The product with 4-bit weights", handler);
    add_integer(app, "-m", options_.m, "Tokens");
    CLI::Option* checkpoint = app.add_option("--checkpoint", options_.checkpoint,
                                             "A model's folder or file, or packed weights");
    app.add_option("--layer", options_.layers, "One of its layers; several are fused")
        ->needs(checkpoint);
    CLI::Option* n = add_integer(app, "-n", options_.n, "Outputs");
    CLI::Option* k = add_integer(app, "-k", options_.k, "Inputs");
    for (CLI::Option* flag :
         {n, k,
          app.add_option("--weights", options_.weights, "int4 or mxfp4")->capture_default_str(),
          add_integer(app, "--group", options_.group, "32, 64, 128, or -1 for a whole row"),
          app.add_flag("--zero-points", options_.zero_points, "int4 with zero points"),
          app.add_flag("--act-order", options_.act_order, "int4 with scattered groups"),
          app.add_flag("--bias", options_.bias, "With a bias")}) {
      checkpoint->excludes(flag);
    }
    if (takes_suite)
      app.add_option("--suite", options_.suite, "A CSV file of layers")->excludes(n, k, checkpoint);
    add_activations(app);
    app.add_option("--out-dtype", options_.output_dtype, "bf16 or f16");
    app.add_flag("--batch-invariant", options_.batch_invariant,
                 "Give a token the same bits whatever M is");
    add_planning(app,
                 "tile=RxTxK,consumers=C,stages=S,x_stages=S,blocks_per_sm=B,cluster=C,schedule="
                 "NAME,splits=S");
    return app;
  }

  void add_pack(CLI::App& pack) {
    pack.add_option("checkpoint", options_.checkpoint, "A model's folder or file")->required();
    pack.add_option("-o,--output", options_.output, "The file to write")->required();
    pack.add_option("--layer", options_.layers, "Only this layer")->allow_extra_args(false);
    add_activations(pack);
  }

  void add_burn(CLI::App& app) {
    BurnFlags& burn = options_.burn;
    app.set_version_flag("--version", "ptxgen " PTXGEN_VERSION);
    app.add_option("-t,--seconds", burn.time, "How long, as in 90, 10m or 1h")
        ->capture_default_str();
    app.add_option("-m,--size-mb", burn.size, "Memory in MB, or a share of what is free, as in 90%")
        ->capture_default_str();
    app.add_option("--profile", burn.profiles, "Which profiles share the time; by default all")
        ->delimiter(',');
    app.add_option("--device", options_.device, "cuda:N, all or sim; cuda:0 by default");
    app.add_option("--backend", burn.backend, "For the products: driver-ptx or cublaslt")
        ->capture_default_str();
    app.add_flag("--strict", burn.is_strict, "Exit with 4 if a GPU is DEGRADED");
    app.add_option("--prometheus", burn.prometheus, "Keep metrics in this file");
    app.add_option("--svg", options_.svg, "Draw a timeline");
    CLI::Option* injection = app.add_flag("--inject-fault{bit}", burn.injection,
                                          "Flip a bit in each profile, or with =nan make a NaN");
    add_integer(app, "--inject-sm", burn.injected_sm, "On this SM")->needs(injection);
    add_integer(app, "--gpus", burn.simulated_gpus, "Simulate this many GPUs");
    add_integer(app, "--sms", options_.sms, "Simulate this many SMs");
    app.add_option("--arch", options_.arch, "Simulate this target, as in sm_120a");
  }

  void add_route(CLI::App& app) {
    app.add_option("--via", options_.route,
                   "driver, nvrtc, ptxas or llvm; by default the first that works");
  }

  void add_compile(CLI::App& app) {
    CompileFlags& flags = options_.compile;
    const auto repeated = [&](const std::string& flag, std::vector<std::string>& values,
                              const std::string& help) {
      app.add_option(flag, values, help)->allow_extra_args(false);
    };
    app.add_option("file", options_.input, "A .ptx, .cu or .ll file")->required();
    app.add_option("--arch", options_.arch,
                   "The targets, as in sm_80,sm_90a; by default the GPU's");
    add_route(app);
    repeated("-D,--define", flags.defines, "NAME=A,B,C: a macro, and the values to compile with");
    repeated("-I,--include", flags.include_folders, "A folder of headers");
    repeated("--name", flags.name_expressions, "A template to instantiate, as in 'top_k<BEAM>'");
    repeated("-X,--option", flags.raw_options, "For the compiler, as in --option=--use_fast_math");
    app.add_option("-o,--output", flags.output,
                   "A folder, or for one variant a .cubin or .ptx file");
  }

  void add_cache(CLI::App& cache) {
    CLI::App& warm =
        command(cache, "warm", "Compile kernels ahead of time, with no GPU", cache_warm_command);
    warm.add_option("--suite", options_.suite, "A CSV file of problems or layers");
    warm.add_option("--checkpoint", options_.checkpoint, "Take decode's layers from this model");
    warm.add_option("--kernels", options_.kinds, "Any of gemm, decode and burn; by default all")
        ->delimiter(',');
    add_integer(warm, "-m", options_.m, "The highest M");
    add_arch(warm);
    add_integer(warm, "--sms", options_.sms, "The GPU's SMs");
    add_route(warm);
    add_epilogue(warm);
    warm.add_option("--weights", options_.weights, "Any of int4 and mxfp4")->capture_default_str();
    warm.add_option("--act", options_.activations, "Any of e4m3, bf16 and f16")
        ->capture_default_str();
    add_integer(warm, "--group", options_.group, "32, 64, 128, or -1 for a whole row");
    warm.add_flag("--zero-points", options_.zero_points, "int4 with zero points");
    warm.add_flag("--batch-invariant", options_.batch_invariant, "For that mode of decode");
    for (CLI::App* app :
         {&warm, &command(cache, "list", "Show its cubins", cache_list_command),
          &command(cache, "clear", "Remove its files, and no others", cache_clear_command)}) {
      app->add_option("-o,--dir", options_.cache_folder, "The folder, if not the standard one");
    }
  }

  void add_arch(CLI::App& app) {
    app.add_option("--arch", options_.arch, "The target, as in sm_90a");
  }

  void add_planning(CLI::App& app, const std::string& fields =
                                       "tile=MxNxK,stages=S,consumers=C,cluster=MxN,schedule=NAME,"
                                       "splits=S,swapped=yes,reduction=NAME,loads=NAME") {
    app.add_option("--config", options_.config, "Any of " + fields);
    add_arch(app);
    add_integer(app, "--sms", options_.sms, "Use this many SMs");
  }

  void add_pdl(CLI::App& app) {
    app.add_flag("--no-pdl", options_.no_pdl, "Turn programmatic dependent launch off");
  }

  void add_gpu(CLI::App& app) {
    app.add_option("--device", options_.device, "The GPU, cuda:0 by default");
    add_route(app);
    add_pdl(app);
  }

  void add_device_or_simulator(CLI::App& app) {
    app.add_option("--device", options_.device, "cuda:N or sim; by default cuda:0 if there is one");
    add_route(app);
    app.add_option("--seed", options_.seed, "For the simulator's order and for random data")
        ->capture_default_str();
    add_integer(app, "--resident", options_.resident,
                "The most clusters that the simulator runs at once");
    add_integer(app, "--max-instructions", options_.max_instructions,
                "Where the simulator gives up");
    app.add_option("--trace", options_.trace, "Print what one simulated thread does")
        ->type_name("BLOCK:THREAD");
  }

  void add_emit(CLI::App& emit) {
    CLI::App& gemm =
        command(emit, "gemm", "The matrix product; sizes default to 4096", emit_gemm_command);
    CLI::App& reduction =
        command(emit, "reduction", "Adds up a split product's parts", emit_reduction_command);
    for (CLI::App* app : {&gemm, &reduction}) {
      add_problem(*app);
      add_launch_arguments(*app);
      add_epilogue(*app);
      add_planning(*app);
    }
    CLI::App& copy =
        command(emit, "copy", "Aligns or transposes a product's operands", emit_copy_command);
    copy.add_option("--dtype", options_.dtype, "Their type")->capture_default_str();
    CLI::App& lcg = command(emit, "lcg", "A linear congruential generator", emit_lcg_command);
    CLI::App& quantizer =
        command(emit, "quantizer", "From 16-bit activations to e4m3", emit_quantizer_command);
    CLI::App& gather =
        command(emit, "gather", "Sorts activations for act-order", emit_gather_command);
    CLI::App& floor =
        command(emit, "floor", "Only reads, as a yardstick for decode", emit_floor_command);
    CLI::App& burn = command(emit, "burn", "A profile of the burn test", emit_burn_command);
    burn.add_option("--profile", options_.burn.profile, "Which one")->capture_default_str();
    burn.add_flag("--check", options_.burn.wants_check, "Its second kernel, which checks memory");
    for (CLI::App* app : {&quantizer, &gather}) add_activations(*app);
    for (CLI::App* app : {&burn, &copy, &lcg, &quantizer, &gather, &floor}) add_arch(*app);
    for (CLI::App* app :
         {&gemm, &reduction, &copy, &decode_command(emit, emit_decode_command, false), &lcg,
          &quantizer, &gather, &floor, &burn}) {
      app->add_option("-o,--output", options_.output, "Write the PTX to this file");
    }
  }

  void add_plan(CLI::App& plan) {
    CLI::App& gemm = command(plan, "gemm", "The matrix product", plan_gemm_command);
    CLI::Option* suite = add_problem_or_suite(gemm);
    add_launch_arguments(gemm);
    add_epilogue(gemm);
    add_planning(gemm);
    gemm.add_option("--svg", options_.svg, "Draw which SM works on which tile")->excludes(suite);
    decode_command(plan, plan_decode_command, true);
  }

  void add_ptx_file(CLI::App& run) {
    run.require_subcommand(0, 1);
    run.add_option("file", options_.input, "A PTX file");
    run.add_option("--kernel", options_.kernel, "Which of its kernels, if it has several");
    run.add_option("--grid", options_.grid, "Blocks, as X, XxY or XxYxZ")->capture_default_str();
    run.add_option("--block", options_.block, "Threads in each, likewise");
    add_integer(run, "--shared", options_.shared_bytes, "Bytes of dynamic shared memory");
    run.add_option("--arg", options_.arguments, "One for each parameter, in order")
        ->allow_extra_args(false);
    add_device_or_simulator(run);
    add_arch(run);
    add_integer(run, "--sms", options_.sms, "Simulate this many SMs");
  }

  void add_run(CLI::App& run) {
    add_ptx_file(run);
    CLI::App& gemm = command(run, "gemm", "The matrix product", run_gemm_command);
    add_problem(gemm);
    add_launch_arguments(gemm);
    add_planning(gemm);
    add_epilogue(gemm);
    add_tuning(gemm);
    add_device_or_simulator(gemm);
    add_pdl(gemm);
    gemm.add_option("--oracle", options_.oracle, "cpu or cublaslt")->capture_default_str();
    gemm.add_option("--a", options_.a_file, "A as a .npy file, before any transpose");
    gemm.add_option("--b", options_.b_file, "B as a .npy file, before any transpose");
    gemm.add_option("--c", options_.c_file, "C as a .npy file");
    gemm.add_option("--out", options_.output, "Write D to this .npy file, as float32 or float64");

    CLI::App& decode = decode_command(run, run_decode_command, false);
    add_tuning(decode);
    add_device_or_simulator(decode);
    add_pdl(decode);
    decode.add_option("--oracle", options_.oracle, "Only cpu")->capture_default_str();
    decode.add_option("--a", options_.a_file, "X as a .npy file");
    decode.add_option("--out", options_.output, "Write Y to this .npy file, as float32");
  }

  void add_bench(CLI::App& bench) {
    CLI::App& gemm = command(bench, "gemm", "The matrix product", bench_gemm_command);
    add_problem_or_suite(gemm);
    add_planning(gemm);
    add_epilogue(gemm);
    gemm.add_option("--svg", options_.svg, "Draw the ratios");
    CLI::App& decode = decode_command(bench, bench_decode_command, true);
    decode.add_flag("--sweep", options_.sweep, "Time every config that the planner weighs");
    for (CLI::App* app : {&gemm, &decode}) {
      add_tuning(*app);
      app->add_option("--csv", options_.csv, "Write the results to this file");
    }
    CLI::App& launch = command(bench, "launch", "What a prepared product's launch costs the host",
                               bench_launch_command);
    CLI::App& jit =
        command(bench, "jit", "From a new problem to its first launch", bench_jit_command);
    for (CLI::App* app : {&launch, &jit}) {
      add_problem(*app);
      add_planning(*app);
    }
    for (CLI::App* app : {&gemm, &decode, &launch, &jit}) add_gpu(*app);
  }

  void add_tune(CLI::App& tune) {
    CLI::App& gemm = command(tune, "gemm", "The matrix product", tune_gemm_command);
    add_problem_or_suite(gemm);
    gemm.add_option("--config", options_.config, "The fields that all candidates must have");
    CLI::App& decode = decode_command(tune, tune_decode_command, true);
    for (const char* flag : {"--arch", "--sms"}) decode.remove_option(decode.get_option(flag));
    for (CLI::App* app : {&gemm, &decode}) {
      add_gpu(*app);
      add_integer(*app, "--candidates", options_.candidates,
                  "How many configs to time for each problem; 16 by default");
      app->add_option("-o,--output", options_.output,
                      "The file to write or add to; ptxgen-tuning.json by default");
    }
  }

  CLI::App app_{"GPU kernels written as PTX at run time", "ptxgen"};
  Options options_;
  Handler handler_ = nullptr;
};

}  // namespace

ExitStatus run_command_line(int argc, char** argv) { return CommandLine{}.run(argc, argv); }

}  // namespace ptxgen::tools
