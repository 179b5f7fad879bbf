#include <ptxgen/sim.hpp>

#include "boundary.hpp"
#include "problems.hpp"

using namespace ptxgen;
using namespace ptxgen::c;

struct ptxgen_buffer {
  Buffer buffer;
};

ptxgen_status ptxgen_device_count(int32_t* count) {
  return guarded([&] { *not_null("count", count) = Device::count(); });
}

ptxgen_status ptxgen_device_cuda(int32_t ordinal, ptxgen_device** device) {
  return create(device, [&] { return Device::cuda(ordinal); });
}

ptxgen_status ptxgen_device_current(ptxgen_device** device) {
  return create(device, Device::current);
}

ptxgen_status ptxgen_device_simulator(const char* arch, int32_t sm_count, ptxgen_device** device) {
  return create(device, [&] { return sim::make_device({described_device(arch, sm_count)}); });
}

void ptxgen_device_destroy(ptxgen_device* device) { delete device; }

ptxgen_status ptxgen_buffer_create(const ptxgen_device* device, size_t bytes,
                                   ptxgen_buffer** buffer) {
  return create(buffer, [&] { return device_of(device).allocate(bytes); });
}

void* ptxgen_buffer_data(const ptxgen_buffer* buffer) {
  return buffer == nullptr ? nullptr : buffer->buffer.data();
}

void ptxgen_buffer_destroy(ptxgen_buffer* buffer) { delete buffer; }

ptxgen_status ptxgen_upload(const ptxgen_device* device, void* to, const void* from, size_t bytes,
                            ptxgen_stream stream) {
  return guarded([&] { device_of(device).upload(to, from, bytes, stream); });
}

ptxgen_status ptxgen_download(const ptxgen_device* device, void* to, const void* from, size_t bytes,
                              ptxgen_stream stream) {
  return guarded([&] { device_of(device).download(to, from, bytes, stream); });
}

ptxgen_status ptxgen_synchronize(const ptxgen_device* device, ptxgen_stream stream) {
  return guarded([&] { device_of(device).synchronize(stream); });
}

ptxgen_status ptxgen_workspace_create(const ptxgen_device* device, void* memory, size_t bytes,
                                      ptxgen_workspace** workspace) {
  return create(workspace, [&] {
    return memory == nullptr ? Workspace{device_of(device), bytes}
                             : Workspace{device_of(device), DeviceSpan{memory, bytes}};
  });
}

void ptxgen_workspace_destroy(ptxgen_workspace* workspace) { delete workspace; }

ptxgen_status ptxgen_release_workspaces(const ptxgen_device* device) {
  return guarded([&] { release_workspaces(device_of(device)); });
}
