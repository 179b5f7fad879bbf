// The subcommands, and how each one's flags are spelled.

#include <functional>
#include <memory>

#include "command/commands.hpp"
#include "command/flag_syntax.hpp"
#include "command/help.hpp"

namespace ptxgen::tools {
namespace {

constexpr const char* kGemm = "The matrix product";
constexpr const char* kGrouped = "The product of a mixture's experts, in one launch";
constexpr const char* kDecode = "The product with 4-bit weights";

template <class Flags>
struct Subcommand {
  CLI::App& app;
  Flags& flags;
};

/// Keeps every subcommand's flags, and runs the one that is named.
class CommandLine {
 public:
  CommandLine() {
    root.set_version_flag("--version", "ptxgen " PTXGEN_VERSION);
    root.require_subcommand(1);
  }

  CLI::App& add_family(const std::string& name, const std::string& help) {
    return *root.add_subcommand(name, help)->require_subcommand(1);
  }

  template <class Flags>
  Subcommand<Flags> add(CLI::App& parent, const std::string& name, const std::string& help,
                        ExitStatus (*handler)(const Flags&)) {
    const auto flags = std::make_shared<Flags>();
    return {add_action(parent, name, help, flags->json, [=] { return handler(*flags); }), *flags};
  }

  /// For `run` and its subcommands, which all fill `run_flags`.
  template <class Flags>
  Subcommand<Flags> add(CLI::App& parent, const std::string& name, const std::string& help,
                        ExitStatus (*handler)(const RunFlags&, const Flags&)) {
    const auto flags = std::make_shared<Flags>();
    return {add_action(parent, name, help, run_flags.json,
                       [=, this] { return handler(run_flags, *flags); }),
            *flags};
  }

  /// A file whose folder is checked before any work is done.
  CLI::Option* add_output(CLI::App& app, const std::string& flag, std::string& path,
                          const std::string& help) {
    outputs_.push_back(&path);
    return app.add_option(flag, path, help);
  }

  ExitStatus run(int argc, char** argv) {
    add_footers(root, "ptxgen");
    std::vector<const char*> words{argv, argv + argc};
    if (argc != 0 && std::filesystem::path{argv[0]}.filename() == "ptxgen-burn")
      words.insert(words.begin() + 1, "burn");
    try {
      root.parse(static_cast<int>(words.size()), words.data());
    } catch (const CLI::ParseError& error) {
      return root.exit(error) == 0 ? ExitStatus::done : ExitStatus::bad_input;
    }
    for (const std::string* path : outputs_) check_output_path(*path);
    return chosen_();
  }

  CLI::App root{"GPU kernels written as PTX at run time", "ptxgen"};
  RunFlags run_flags;

 private:
  static void add_footers(CLI::App& app, const std::string& path) {
    app.footer(help_footer(path));
    for (CLI::App* each : app.get_subcommands({}))
      add_footers(*each, path + ' ' + each->get_name());
  }

  CLI::App& add_action(CLI::App& parent, const std::string& name, const std::string& help,
                       bool& json, const std::function<ExitStatus()>& action) {
    CLI::App& app = *parent.add_subcommand(name, help);
    // A subcommand's callback comes before its parent's.
    app.callback([this, action] {
      if (!chosen_) chosen_ = action;
    });
    app.add_flag("--json", json, "Report as JSON");
    return app;
  }

  std::vector<const std::string*> outputs_;
  std::function<ExitStatus()> chosen_;
};

void add_grouped(CLI::App& app, GroupedFlags& flags, std::string* suite = nullptr) {
  add_choice(app, "--weights", flags.weights, "bf16, f16, e4m3, e5m2, s8, int4, mxfp4 or nvfp4");
  add_choice(app, "--act", flags.activations,
             "The type of X: by default that of the weights, or bf16");
  add_choice(app, "--scales", flags.scales,
             "tensor, row or block: by default block for FP8, and row for s8");
  add_integer(app, "--group", flags.group,
              "For int4: 32, 64 or 128; by default the largest that divides K");
  app.add_option("--config", flags.config,
                 "Any part of a GEMM's config, or for 4-bit weights of decode's");
  app.add_flag("--gather", flags.gathers, "X has a row for each token, and is read by index");
  const std::array sizes{
      add_integer(app, "--experts", flags.experts, "The groups"),
      add_integer(app, "--top-k", flags.top_k, "How many each token chooses; 1 by default"),
      add_integer(app, "--tokens", flags.tokens, "X has a row for each of their choices"),
      add_integer(app, "-n", flags.n, "Outputs of each expert"),
      add_integer(app, "-k", flags.k, "Inputs")};
  if (suite == nullptr) return;
  CLI::Option* file = app.add_option("--suite", *suite, "A CSV file of problems");
  for (CLI::Option* size : sizes) file->excludes(size);
}

void add_emit(CommandLine& line) {
  CLI::App& emit = line.add_family("emit", "Print a kernel's PTX");
  const auto add_output = [&](CLI::App& app, EmitFlags& flags) {
    line.add_output(app, "-o,--output", flags.output, "Write the PTX to this file");
  };
  const auto finish = [&](const auto& kernel) {
    add_arch(kernel.app, kernel.flags.target);
    add_output(kernel.app, kernel.flags);
  };

  for (const auto& [app, flags] :
       {line.add(emit, "gemm", "The matrix product; sizes default to 4096", emit_gemm_command),
        line.add(emit, "reduction", "Adds up a split product's parts", emit_reduction_command)}) {
    add_problem(app, flags.problem);
    add_launch(app, flags.launch);
    add_epilogue(app, flags.epilogue);
    add_gemm_config(app, flags.config);
    add_target(app, flags.target);
    add_output(app, flags);
  }

  const auto copy =
      line.add(emit, "copy", "Aligns or transposes a product's operands", emit_copy_command);
  add_choice(copy.app, "--dtype", copy.flags.dtype, "Their type");
  finish(copy);

  finish(line.add(emit, "lcg", "A linear congruential generator", emit_lcg_command));
  for (const auto& helper :
       {line.add(emit, "quantizer", "From 16-bit activations to e4m3", emit_quantizer_command),
        line.add(emit, "gather", "Sorts activations for act-order", emit_gather_command)}) {
    add_activations(helper.app, helper.flags.dtype);
    finish(helper);
  }
  finish(line.add(emit, "floor", "Only reads, as a yardstick for decode", emit_floor_command));

  const auto burn = line.add(emit, "burn", "A profile of the burn test", emit_burn_command);
  add_choice(burn.app, "--profile", burn.flags.profile, "Which one");
  burn.app.add_flag("--check", burn.flags.wants_check, "Its second kernel, which checks memory");
  finish(burn);

  const auto grouped = line.add(emit, "grouped", kGrouped, emit_grouped_command);
  add_grouped(grouped.app, grouped.flags.grouped);
  add_epilogue(grouped.app, grouped.flags.epilogue);
  add_target(grouped.app, grouped.flags.target);
  add_output(grouped.app, grouped.flags);

  const auto decode = line.add(emit, "decode", kDecode, emit_decode_command);
  add_decode(decode.app, decode.flags.decode);
  add_target(decode.app, decode.flags.target);
  add_output(decode.app, decode.flags);
}

void add_plan(CommandLine& line) {
  CLI::App& plan = line.add_family("plan", "Show how a problem would run");
  {
    const auto [app, flags] = line.add(plan, "gemm", kGemm, plan_gemm_command);
    add_problems(app, flags.problems);
    add_launch(app, flags.launch);
    add_epilogue(app, flags.epilogue);
    add_gemm_config(app, flags.config);
    add_target(app, flags.target);
    line.add_output(app, "--svg", flags.svg, "Draw which SM works on which tile")
        ->excludes("--suite");
  }
  {
    const auto [app, flags] = line.add(plan, "grouped", kGrouped, plan_grouped_command);
    add_grouped(app, flags.grouped);
    add_target(app, flags.target);
  }
  {
    const auto [app, flags] = line.add(plan, "decode", kDecode, plan_decode_command);
    add_decode(app, flags.decode, &flags.suite);
    add_target(app, flags.target);
  }
}

void add_run(CommandLine& line) {
  GpuFlags& gpu = line.run_flags.gpu;
  SimulatorFlags& simulator = line.run_flags.simulator;
  const auto [run, ptx] = line.add(
      line.root, "run", "Run a problem and check its result, or run a PTX file", run_ptx_command);
  run.require_subcommand(0, 1);
  run.add_option("file", ptx.file, "A PTX file");
  run.add_option("--kernel", ptx.kernel, "Which of its kernels, if it has several");
  add_choice(run, "--grid", ptx.grid, "Blocks, as X, XxY or XxYxZ");
  run.add_option("--block", ptx.block, "Threads in each, likewise");
  add_integer(run, "--shared", ptx.shared_bytes, "Bytes of dynamic shared memory");
  add_repeated(run, "--arg", ptx.arguments, "One for each parameter, in order");
  add_gpu_or_simulator(run, gpu, simulator);
  add_arch(run, gpu.target);
  add_integer(run, "--sms", gpu.target.sms, "Simulate this many SMs");
  {
    const auto [app, flags] = line.add(run, "gemm", kGemm, run_gemm_command);
    add_problem(app, flags.problem);
    add_launch(app, flags.launch);
    add_gemm_config(app, flags.config);
    add_target(app, gpu.target);
    add_epilogue(app, flags.epilogue);
    add_tuning(app, gpu);
    add_gpu_or_simulator(app, gpu, simulator);
    add_pdl(app, gpu);
    add_choice(app, "--oracle", flags.oracle, "cpu or cublaslt");
    app.add_option("--a", flags.a_file, "A as a .npy file, before any transpose");
    app.add_option("--b", flags.b_file, "B as a .npy file, before any transpose");
    app.add_option("--c", flags.c_file, "C as a .npy file");
    line.add_output(app, "--out", flags.output, "Write D to this .npy file, as float32 or float64");
  }
  {
    const auto [app, flags] = line.add(run, "grouped", kGrouped, run_grouped_command);
    add_grouped(app, flags);
    add_target(app, gpu.target);
    add_tuning(app, gpu);
    add_gpu_or_simulator(app, gpu, simulator);
    add_pdl(app, gpu);
  }
  {
    const auto [app, flags] = line.add(run, "decode", kDecode, run_decode_command);
    add_decode(app, flags.decode);
    add_target(app, gpu.target);
    add_tuning(app, gpu);
    add_gpu_or_simulator(app, gpu, simulator);
    add_pdl(app, gpu);
    add_choice(app, "--oracle", flags.oracle, "Only cpu");
    app.add_option("--a", flags.x_file, "X as a .npy file");
    line.add_output(app, "--out", flags.output, "Write Y to this .npy file, as float32");
  }
}

void add_sim(CommandLine& line) {
  const auto [app, flags] =
      line.add(line.root, "sim", "Run a CUDA program on the simulator", sim_command);
  app.add_option("program", flags.program, "The program and its arguments, after --")->required();
  app.positionals_at_end();
  app.add_option("--arch", flags.target.arch, "Simulate this target; sm_90a by default");
  add_integer(app, "--sms", flags.target.sms, "Simulate this many SMs");
  add_simulator(app, flags.simulator);
  app.add_flag("--fast", flags.is_fast, "Use all cores, and look for no races");
  add_repeated(app, "--suppressions", flags.suppressions, "A file of findings to waive");
  line.add_output(app, "--report", flags.report, "Write the report to this file, as JSON");
}

void add_bench(CommandLine& line) {
  CLI::App& bench =
      line.add_family("bench", "Time ptxgen beside cuBLASLt, or beside the speed of memory");
  const auto finish = [&](CLI::App& app, GpuFlags& gpu, std::string& csv) {
    add_tuning(app, gpu);
    line.add_output(app, "--csv", csv, "Write the results to this file");
    add_gpu(app, gpu);
  };
  {
    const auto [app, flags] = line.add(bench, "gemm", kGemm, bench_gemm_command);
    add_problems(app, flags.problems);
    add_gemm_config(app, flags.config);
    add_target(app, flags.gpu.target);
    add_epilogue(app, flags.epilogue);
    line.add_output(app, "--svg", flags.svg, "Draw the ratios");
    finish(app, flags.gpu, flags.csv);
  }
  {
    const auto [app, flags] =
        line.add(bench, "sweep", "Time many configs of each product, to fit the cost model",
                 bench_sweep_command);
    add_problems(app, flags.problems);
    add_gemm_config(app, flags.config);
    add_target(app, flags.gpu.target);
    add_integer(app, "--candidates", flags.candidates,
                "How many configs to time for each problem; 40 by default");
    app.add_flag("--decode", flags.is_decode, "The suite has 4-bit layers");
    line.add_output(app, "--csv", flags.csv, "Write the timings to this file")->required();
    add_gpu(app, flags.gpu);
  }
  {
    const auto [app, flags] = line.add(bench, "grouped", kGrouped, bench_grouped_command);
    add_grouped(app, flags.grouped, &flags.suite);
    add_repeated(app, "--also", flags.other_configs, "A further config to time");
    add_target(app, flags.gpu.target);
    finish(app, flags.gpu, flags.csv);
  }
  {
    const auto [app, flags] = line.add(bench, "decode", kDecode, bench_decode_command);
    add_decode(app, flags.decode, &flags.suite);
    add_target(app, flags.gpu.target);
    app.add_flag("--sweep", flags.sweep, "Time every config that the planner weighs");
    finish(app, flags.gpu, flags.csv);
  }
  for (const auto& [app, flags] :
       {line.add(bench, "launch", "What a prepared product's launch costs the host",
                 bench_launch_command),
        line.add(bench, "jit", "From a new problem to its first launch", bench_jit_command)}) {
    add_problem(app, flags.problem);
    add_gemm_config(app, flags.config);
    add_target(app, flags.gpu.target);
    add_gpu(app, flags.gpu);
  }
}

void add_tune(CommandLine& line) {
  CLI::App& tune = line.add_family("tune", "Time candidate configs, and write the best to a file");
  const auto finish = [&](CLI::App& app, TuneFlags& flags) {
    add_gpu(app, flags.gpu);
    add_integer(app, "--candidates", flags.candidates,
                "How many configs to time for each problem; 16 by default");
    line.add_output(app, "-o,--output", flags.output,
                    "The file to write or add to; ptxgen-tuning.json by default");
  };
  {
    const auto [app, flags] = line.add(tune, "gemm", kGemm, tune_gemm_command);
    add_problems(app, flags.problems);
    app.add_option("--config", flags.config.fields, "The fields that all candidates must have");
    finish(app, flags);
  }
  {
    const auto [app, flags] = line.add(tune, "grouped", kGrouped, tune_grouped_command);
    add_grouped(app, flags.grouped, &flags.suite);
    finish(app, flags);
  }
  {
    const auto [app, flags] = line.add(tune, "decode", kDecode, tune_decode_command);
    add_decode(app, flags.decode, &flags.suite);
    finish(app, flags);
  }
}

void add_pack(CommandLine& line) {
  const auto [app, flags] =
      line.add(line.root, "pack", "Pack a checkpoint's 4-bit layers for decode", pack_command);
  app.add_option("checkpoint", flags.checkpoint, "A model's folder or file")->required();
  line.add_output(app, "-o,--output", flags.output, "The file to write")->required();
  add_repeated(app, "--layer", flags.layers, "Only this layer");
  add_activations(app, flags.activations);
}

void add_burn(CommandLine& line) {
  const auto [app, flags] =
      line.add(line.root, "burn", "Load GPUs fully, and check every result", burn_command);
  app.set_version_flag("--version", "ptxgen " PTXGEN_VERSION);
  add_choice(app, "-t,--seconds", flags.time, "How long, as in 90, 10m or 1h");
  add_choice(app, "-m,--size-mb", flags.size,
             "Memory in MB, or a share of what is free, as in 90%");
  app.add_option("--profile", flags.profiles, "Which profiles share the time; by default all")
      ->delimiter(',');
  app.add_option("--device", flags.device, "cuda:N, all or sim; cuda:0 by default");
  add_choice(app, "--backend", flags.backend, "For the products: driver-ptx, cublaslt or native");
  app.add_flag("--strict", flags.is_strict, "Exit with 4 if a GPU is DEGRADED");
  line.add_output(app, "--prometheus", flags.prometheus, "Keep metrics in this file");
  line.add_output(app, "--svg", flags.svg, "Draw a timeline");
  CLI::Option* injection = app.add_flag("--inject-fault{bit}", flags.injection,
                                        "Flip a bit in each profile, or with =nan make a NaN");
  add_integer(app, "--inject-sm", flags.injected_sm, "On this SM")->needs(injection);
  add_integer(app, "--gpus", flags.simulated_gpus, "Simulate this many GPUs");
  add_integer(app, "--sms", flags.simulated.sms, "Simulate this many SMs");
  app.add_option("--arch", flags.simulated.arch, "Simulate this target, as in sm_120a");
}

void add_compile(CommandLine& line) {
  const auto [app, flags] =
      line.add(line.root, "compile", "Compile PTX, CUDA C++ or LLVM IR to cubins", compile_command);
  app.add_option("file", flags.file, "A .ptx, .cu or .ll file")->required();
  app.add_option("--arch", flags.archs, "The targets, as in sm_80,sm_90a; by default the GPU's");
  add_route(app, flags.route);
  add_repeated(app, "-D,--define", flags.defines,
               "NAME=A,B,C: a macro, and the values to compile with");
  add_repeated(app, "-I,--include", flags.include_folders, "A folder of headers");
  add_repeated(app, "--name", flags.name_expressions,
               "A template to instantiate, as in 'top_k<BEAM>'");
  add_repeated(app, "-X,--option", flags.raw_options,
               "For the compiler, as in --option=--use_fast_math");
  app.add_option("-o,--output", flags.output, "A folder, or for one variant a .cubin or .ptx file");
}

void add_cache(CommandLine& line) {
  CLI::App& cache = line.add_family("cache", "List, fill or clear the folder of compiled kernels");
  const auto add_folder = [](const auto& command) {
    command.app.add_option("-o,--dir", command.flags.folder, "The folder, if not the standard one");
  };
  const auto warm =
      line.add(cache, "warm", "Compile kernels ahead of time, with no GPU", cache_warm_command);
  const auto [app, flags] = warm;
  LayerFlags& layer = flags.decode.layer;
  app.add_option("--suite", flags.suite, "A CSV file of problems or layers");
  app.add_option("--checkpoint", layer.checkpoint, "Take decode's layers from this model");
  app.add_option("--kernels", flags.kinds, "Any of gemm, decode and burn; by default all")
      ->delimiter(',');
  add_integer(app, "-m", flags.highest_m, "The highest M");
  add_arch(app, flags.target);
  add_integer(app, "--sms", flags.target.sms, "The GPU's SMs");
  add_route(app, flags.route);
  add_epilogue(app, flags.epilogue);
  add_few_kernels(app, flags.few_kernels);
  add_choice(app, "--weights", layer.weights, "Any of int4, mxfp4 and nvfp4");
  add_choice(app, "--act", flags.decode.activations, "Any of e4m3, bf16 and f16");
  add_group(app, layer);
  add_zero_points(app, layer);
  app.add_flag("--batch-invariant", flags.decode.batch_invariant, "For that mode of decode");
  app.add_flag("--round-weights", flags.decode.round_weights, "For that mode of decode too");
  add_folder(warm);
  add_folder(line.add(cache, "list", "Show its cubins", cache_list_command));
  add_folder(line.add(cache, "clear", "Remove its files, and no others", cache_clear_command));
}

void add_check(CommandLine& line) {
  const auto [app, flags] =
      line.add(line.root, "check", "Check a PTX file and list its kernels", check_command);
  app.add_option("file", flags.file, "The PTX file")->required();
}

void add_selftest(CommandLine& line) {
  const auto [app, flags] = line.add(
      line.root, "selftest", "Check every kind of kernel that the GPU can run", selftest_command);
  GpuFlags& gpu = line.run_flags.gpu;
  app.add_option("--device", gpu.device, "cuda:N or sim; cuda:0 by default");
  app.add_option("--arch", gpu.target.arch, "Simulate this target, as in sm_100a");
  add_route(app, gpu.route);
  app.add_option("--only", flags.only, "Only the paths whose names have this text");
  add_integer(app, "--limit", flags.seconds, "The seconds that each path may take; 60 by default");
}

void add_info(CommandLine& line) {
  line.add(line.root, "info", "Show the driver, the libraries and the GPUs", info_command);
}

}  // namespace

ExitStatus run_command_line(int argc, char** argv) {
  CommandLine line;
  for (const auto add : {add_emit, add_plan, add_run, add_sim, add_bench, add_tune, add_pack,
                         add_burn, add_compile, add_cache, add_check, add_selftest, add_info})
    add(line);
  return line.run(argc, argv);
}

}  // namespace ptxgen::tools
