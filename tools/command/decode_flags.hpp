#pragma once

#include <ptxgen/checkpoint.hpp>
#include <ptxgen/detail/decode_data.hpp>

#include "command/flags.hpp"

/// What the flags say about a decode problem.
namespace ptxgen::tools {

/// Its warnings go to standard error.
[[nodiscard]] Checkpoint open_checkpoint(const std::string& path);

/// The layers of `--checkpoint` and `--layer`, fused, or else a random one.
[[nodiscard]] QuantizedLayer layer_of(const LayerFlags& flags, std::uint64_t seed = kUsualSeed);

/// The problem without its weights' values, which a checkpoint has to be read for.
[[nodiscard]] DecodeProblem decode_problem_of(const DecodeFlags& flags,
                                              std::uint64_t seed = kUsualSeed);
[[nodiscard]] DecodeProblem decode_problem_of(const DecodeFlags& flags,
                                              const PackedWeights& packed);

[[nodiscard]] DecodeOptions decode_options_of(const DecodeFlags& flags, const TargetFlags& target);
[[nodiscard]] DecodeOptions decode_options_of(const DecodeFlags& flags, const GpuFlags& gpu);
[[nodiscard]] DType output_type_of(const DecodeFlags& flags);

/// The rows of `suite` or, if that is empty, the one problem. A row has an m of 0 if it gives none.
[[nodiscard]] Suite decode_suite_of(const DecodeFlags& flags, const std::string& suite);

/// The flags with the row's N and K.
[[nodiscard]] DecodeFlags for_row(DecodeFlags flags, const SuiteRow& row);

/// The M of `-m`, that of the row, or those that a decode step usually has.
[[nodiscard]] std::vector<std::int64_t> token_counts(const SuiteRow& row, const DecodeFlags& flags);

}  // namespace ptxgen::tools
