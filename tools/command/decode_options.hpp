#pragma once

#include <ptxgen/checkpoint.hpp>
#include <ptxgen/detail/decode_data.hpp>

#include "command/options.hpp"
#include "command/report.hpp"

/// What the flags say about a decode problem.
namespace ptxgen::tools {

/// Its warnings go to standard error.
[[nodiscard]] Checkpoint open_checkpoint(const std::string& path);

/// The layers of `--checkpoint` and `--layer`, fused, or else a random one.
[[nodiscard]] QuantizedLayer layer_of(const Options& options);

/// The problem without its weights' values, which a checkpoint has to be read for.
[[nodiscard]] DecodeProblem decode_problem_of(const Options& options);
[[nodiscard]] DecodeProblem decode_problem_of(const Options& options, const PackedWeights& packed);

[[nodiscard]] DecodeOptions decode_options_of(const Options& options);
[[nodiscard]] DType output_type_of(const Options& options);

/// The rows of `--suite`, or else the one problem. A row has an m of 0 if it gives none.
[[nodiscard]] Suite decode_suite_of(const Options& options);

/// The row's M, that of `-m`, or those that a decode step usually has.
[[nodiscard]] std::vector<std::int64_t> token_counts(const SuiteRow& row, const Options& options);

}  // namespace ptxgen::tools
