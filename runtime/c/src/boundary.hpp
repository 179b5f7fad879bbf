#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include <ptxgen.h>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/workspace.hpp>

struct ptxgen_device {
  ptxgen::Device device;
};

struct ptxgen_workspace {
  ptxgen::Workspace workspace;
};

/// What every function of the C interface does with exceptions, pointers and structs.
namespace ptxgen::c {

/// Keeps the message of the exception that is being handled.
ptxgen_status status_of_current_exception() noexcept;

template <class Action>
ptxgen_status guarded(const Action& action) noexcept try {
  action();
  return PTXGEN_OK;
} catch (...) {
  return status_of_current_exception();
}

template <class T>
T* not_null(std::string_view name, T* pointer) {
  if (pointer == nullptr) fail(ErrorCode::invalid_argument, "{} is null", name);
  return pointer;
}

/// `*handle` becomes what `make` returns, or null after a failure.
template <class Handle, class Make>
ptxgen_status create(Handle** handle, const Make& make) noexcept {
  return guarded([&] {
    *not_null("the place for the result", handle) = nullptr;
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): guarded() handles it
    *handle = new Handle{make()};
  });
}

void check_size(std::string_view name, std::size_t size);

/// The caller's struct may be from another release: what it lacks is zero, and so must be what it
/// has beyond ours.
template <class Struct>
Struct read_struct(std::string_view name, const Struct* given) {
  check_size(name, not_null(name, given)->size);
  const std::span bytes{reinterpret_cast<const unsigned char*>(given), given->size};
  const std::size_t known = std::min(bytes.size(), sizeof(Struct));
  if (!std::ranges::all_of(bytes.subspan(known), std::logical_not{}))
    fail(ErrorCode::unsupported, "{} sets a field that ptxgen {} lacks", name, ptxgen_version());
  Struct ours{};
  std::memcpy(&ours, given, known);
  return ours;
}

template <class Struct>
Struct read_options(const Struct* given) {
  return given == nullptr ? Struct{} : read_struct("options", given);
}

template <class Struct>
void write_struct(std::string_view name, Struct* to, Struct ours) {
  ours.size = not_null(name, to)->size;
  check_size(name, ours.size);
  std::memcpy(to, &ours, std::min(ours.size, sizeof ours));
}

inline std::string_view text_or(const char* text, std::string_view otherwise) {
  return text == nullptr ? otherwise : text;
}

template <class Value>
std::optional<Value> parse_if_given(const char* text, Value (*parse)(std::string_view)) {
  return text == nullptr ? std::nullopt : std::optional{parse(text)};
}

inline std::optional<std::int64_t> unless_zero(std::int64_t value) {
  return value == 0 ? std::nullopt : std::optional{value};
}

inline std::optional<std::int64_t> element_of(const std::int64_t* values, int index = 0) {
  return values == nullptr ? std::nullopt : std::optional{values[index]};
}

inline const Device& device_of(const ptxgen_device* device) {
  return not_null("device", device)->device;
}

inline WorkspaceRef workspace_of(const ptxgen_workspace* workspace) {
  return workspace == nullptr ? WorkspaceRef{} : WorkspaceRef{workspace->workspace};
}

}  // namespace ptxgen::c
