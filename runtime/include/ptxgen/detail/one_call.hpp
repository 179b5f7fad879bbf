#pragma once

#include <functional>

#include <ptxgen/decode.hpp>
#include <ptxgen/gemm.hpp>

/// The one-call forms for a caller with an allocator of its own. They keep no workspace.
namespace ptxgen::detail {

/// Returns memory of any content, aligned to 16 bytes, that nothing else uses until the stream has
/// passed the launch. It is called with no lock held, and never for 0 bytes.
using Allocate = std::function<DeviceSpan(std::size_t bytes)>;

void gemm_with(const Allocate& allocate, const Device& device, const GemmProblem& problem,
               const GemmArgs& args);

void decode_tokens_with(const Allocate& allocate, const Device& device,
                        const DeviceWeights& weights, const DecodeCall& call,
                        const DecodeArgs& args);

}  // namespace ptxgen::detail
