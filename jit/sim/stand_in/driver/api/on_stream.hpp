#pragma once

#include "driver/context.hpp"

/// For calls that take a stream. Their files are compiled twice, and with
/// CUDA_API_PER_THREAD_DEFAULT_STREAM, NVIDIA's header gives each function its second name.
namespace ptxgen::stand_in {

[[nodiscard]] static inline CUstream or_default(CUstream stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  return stream == nullptr ? CU_STREAM_PER_THREAD : stream;
#else
  return stream == nullptr ? CU_STREAM_LEGACY : stream;
#endif
}

/// Serves a call that adds work to a stream, or waits for it.
template <class Call>
static CUresult serve_on(CUstream stream, const Call& call,
                         std::source_location where = std::source_location::current()) {
  return serve(
      [&](Context& context) { call(context, context.streams.for_work(or_default(stream))); },
      where);
}

}  // namespace ptxgen::stand_in
