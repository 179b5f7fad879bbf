#include "driver/context.hpp"

#include <cstdlib>
#include <mutex>

#include <ptxgen/support/text.hpp>

#include "driver/process.hpp"

namespace ptxgen::stand_in {
namespace {

/// It is never destroyed, since the program's own static objects may free memory at any time.
Context& the_context() {
  static Context* const context = [] {
    // Work that nobody waits for has its findings and its output too.
    std::atexit([] { cuCtxSynchronize(); });
    return new Context{chosen_options()};
  }();
  return *context;
}

/// `cuMemFree` from `CUresult cuMemFree_v2(CUdeviceptr)`.
std::string_view name_of_call(const std::source_location& where) {
  return split(where.function_name(), " _(").at(1);
}

}  // namespace

CUresult serve(const std::function<void(Context&)>& call, std::source_location where) {
  static std::mutex mutex;
  const std::lock_guard lock{mutex};
  const auto failed = [&](CUresult result, std::string_view reason) {
    if (!reason.empty()) warn(formatted("{} fails: {}", name_of_call(where), reason));
    return result;
  };
  try {
    call(the_context());
    return CUDA_SUCCESS;
  } catch (const Failure& failure) {
    return failed(failure.result, failure.reason);
  } catch (const sim::Fault& fault) {
    end_at(fault.finding());
  } catch (const Error& error) {
    if (error.code() == ErrorCode::invalid_argument)
      return failed(CUDA_ERROR_INVALID_VALUE, error.what());
    if (error.code() == ErrorCode::out_of_memory)
      return failed(CUDA_ERROR_OUT_OF_MEMORY, error.what());
    refuse(error.what());
  } catch (const std::bad_alloc&) {
    refuse("the host is out of memory. Use a smaller problem, or --fast");
  } catch (const std::exception& error) {
    refuse(error.what());
  }
}

CUresult serve(CUdevice device, const std::function<void(Context&)>& call,
               std::source_location where) {
  return serve(
      [&](Context& context) {
        expect(device == 0, CUDA_ERROR_INVALID_DEVICE, "the device is {}, but there is only 0",
               device);
        call(context);
      },
      where);
}

}  // namespace ptxgen::stand_in
