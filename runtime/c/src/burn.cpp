#include <limits>

#include <ptxgen/burn.hpp>
#include <ptxgen/support/text.hpp>

#include "boundary.hpp"

using namespace ptxgen;
using namespace ptxgen::c;

static_assert(static_cast<int>(BurnStatus::fault) == PTXGEN_BURN_FAULT);

struct ptxgen_burn_report {
  BurnReport report;
};

namespace {

BurnOptions options_of(const ptxgen_burn_options& given) {
  BurnOptions options;
  if (given.seconds != 0) options.seconds = given.seconds;
  if (given.buffer_bytes != 0) options.buffer_bytes = given.buffer_bytes;
  for (const std::string_view name : split(text_or(given.profiles, ""), ", "))
    options.profiles.push_back(parse_burn_profile(name));
  if (given.use_cublaslt != 0) options.backend = BurnBackend::cublaslt;
  if (given.inject_fault != 0) options.injection.emplace();
  if (given.should_stop != nullptr)
    options.should_stop = [given] { return given.should_stop(given.context) != 0; };
  return options;
}

const BurnGpuReport& gpu_of(const ptxgen_burn_report* report, std::size_t index) {
  const std::vector<BurnGpuReport>& gpus = not_null("report", report)->report.gpus;
  require(index < gpus.size(), "the GPU's index is {}, but the report has {}", index, gpus.size());
  return gpus[index];
}

}  // namespace

ptxgen_status ptxgen_burn(ptxgen_device* const* devices, size_t count,
                          const ptxgen_burn_options* options, ptxgen_burn_report** report) {
  return create(report, [&] {
    std::vector<Device> all;
    for (const ptxgen_device* device : std::span{not_null("devices", devices), count})
      all.push_back(device_of(device));
    return burn(all, options_of(read_options(options)));
  });
}

int32_t ptxgen_burn_report_verdict(const ptxgen_burn_report* report) {
  return static_cast<int32_t>(report == nullptr ? BurnStatus::error : report->report.status);
}

ptxgen_status ptxgen_burn_report_gpu(const ptxgen_burn_report* report, size_t index,
                                     ptxgen_burn_gpu* gpu) {
  return guarded([&] {
    const BurnGpuReport& found = gpu_of(report, index);
    const std::optional<double> watts =
        found.telemetry ? found.telemetry->median(&SensorReading::watts) : std::nullopt;
    write_struct("gpu", gpu,
                 {.size = sizeof *gpu,
                  .name = found.device.name.c_str(),
                  .verdict = static_cast<std::int64_t>(found.status),
                  .launches = found.launches(),
                  .checksum = found.checksum,
                  .buffer_bytes = found.buffer_bytes,
                  .watts = watts.value_or(std::numeric_limits<double>::quiet_NaN()),
                  .fault_count = found.faults.size(),
                  .error = found.errors.empty() ? nullptr : found.errors.front().c_str()});
  });
}

ptxgen_status ptxgen_burn_report_fault(const ptxgen_burn_report* report, size_t gpu, size_t index,
                                       ptxgen_burn_fault* fault) {
  return guarded([&] {
    const std::vector<BurnFault>& faults = gpu_of(report, gpu).faults;
    require(index < faults.size(), "the fault's index is {}, but the GPU has {}", index,
            faults.size());
    const BurnFault& found = faults[index];
    write_struct("fault", fault,
                 {.size = sizeof *fault,
                  .kind = to_string(found.kind).data(),
                  .profile = found.profile ? to_string(*found.profile).data() : nullptr,
                  .sm = found.sm.value_or(-1),
                  .address = found.address,
                  .bits = found.bits,
                  .count = found.count});
  });
}

void ptxgen_burn_report_destroy(ptxgen_burn_report* report) { delete report; }
