#include <ptxgen/ptx/kernel.hpp>

#include <bit>

#include "ptx/emitter.hpp"

namespace ptxgen::ptx {
namespace {

using detail::Emitter;
using detail::Handle;

constexpr int kMaxBlockSize = 1024;
constexpr int kLargestAlignment = 1024;
constexpr std::size_t kLargestStruct = 4096;

Val<u32> read_axis(Emitter& out, std::string_view name, Axis axis, Where where) {
  constexpr std::string_view kAxes = "xyz";
  return Val<u32>{
      out.read_special(formatted("{}.{}", name, kAxes.at(static_cast<int>(axis))), where)};
}

void limit_threads(Emitter& out, int threads, Where where) {
  if (threads < 1 || threads > kMaxBlockSize) {
    detail::refuse(where, "the block size is {}, but must be 1 to {}", threads, kMaxBlockSize);
  }
  out.function().set_directive("maxntid", threads);
}

void check_alignment(std::int64_t alignment, Where where) {
  if (alignment < 1 || alignment > kLargestAlignment ||
      !std::has_single_bit(static_cast<std::uint64_t>(alignment))) {
    detail::refuse(where, "alignment is {}, but must be a power of two up to {}", alignment,
                   kLargestAlignment);
  }
}

}  // namespace

Kernel::Kernel(std::string_view name, Arch arch, Where where)
    : Kernel{std::make_unique<Emitter>(std::make_shared<detail::ModuleState>(arch), name,
                                       Emitter::Role::lone_kernel, std::nullopt, where)} {}
Kernel::Kernel(std::unique_ptr<Emitter> emitter) : emitter_{std::move(emitter)} {}
Kernel::Kernel(Kernel&&) noexcept = default;
Kernel& Kernel::operator=(Kernel&&) noexcept = default;
Kernel::~Kernel() = default;

Arch Kernel::arch() const { return emitter_->module().module.target; }

KernelSource Kernel::finish(Where where) {
  if (emitter_->role() != Emitter::Role::lone_kernel)
    detail::refuse(where, "its Module finishes this kernel");
  emitter_->close(where);
  return std::move(emitter_->module().finish(where).front());
}

Value Kernel::param(std::string_view name, Type type, Where where) {
  const ir::Symbol symbol = emitter_->add_parameter(
      {std::string{name}, Space::param, detail::storage_type(type)}, {type}, where);
  return Value{emitter_->load_parameter(type, {symbol}, where)}.named(name, where);
}

Global<Dynamic> Kernel::pointer_param(std::string_view name, Type element, Where where) {
  const ir::Symbol symbol = emitter_->add_parameter({std::string{name}, Space::param, Type::u64},
                                                    {Type::u64, true}, where);
  const detail::Place place =
      detail::to_global(emitter_->load_parameter(Type::u64, {symbol}, where), element, where);
  emitter_->rename(place.base, name, where);
  return Global<Dynamic>{place};
}

StructParam Kernel::struct_param(std::string_view name, std::size_t bytes, std::size_t alignment,
                                 Where where) {
  static_cast<void>(emitter_->launch_needs(where));
  check_alignment(static_cast<std::int64_t>(alignment), where);
  if (bytes < 1 || bytes > kLargestStruct)
    detail::refuse(where, "the struct has {} bytes, but must have 1 to {}", bytes, kLargestStruct);
  const ir::Variable parameter{std::string{name}, Space::param, Type::b8,
                               static_cast<int>(alignment), static_cast<std::int64_t>(bytes)};
  return {emitter_.get(), emitter_->add_parameter(parameter, {}, where).id, bytes};
}

Value StructParam::field(Type type, std::size_t offset, Where where) const {
  const std::size_t size = std::max(bit_width(type) / 8, 1);
  if (offset % size != 0 || offset >= bytes_ || size > bytes_ - offset) {
    detail::refuse(where,
                   "the offset is {}, but a {} must be aligned and within the struct's {} bytes",
                   offset, to_string(type), bytes_);
  }
  return Value{emitter_->load_parameter(
      type, {ir::Symbol{symbol_}, static_cast<std::int64_t>(offset)}, where)};
}

Val<u64> StructParam::address(Where where) const {
  return Val<u64>{emitter_->compute(Type::u64, "cvta.param.u64", {ir::Symbol{symbol_}}, where)};
}

Shared<u8> Kernel::dynamic_shared(int bytes, int alignment, Where where) {
  KernelSource& needs = emitter_->launch_needs(where);
  if (needs.shared_bytes != 0)
    detail::refuse(where, "the kernel already has its dynamic shared memory");
  check_alignment(alignment, where);
  if (bytes < 1 || bytes > max_shared_bytes(arch())) {
    detail::refuse(where, "shared memory is {} bytes, but {} allows 1 to {}", bytes,
                   to_string(arch()), max_shared_bytes(arch()));
  }
  needs.shared_bytes = bytes;
  const std::string name = emitter_->module().claim_internal("dynamic_shared");
  emitter_->module().module.variables.push_back(
      {name, Space::shared, Type::b8, alignment, 0, ir::Linkage::external});
  const detail::Place place =
      emitter_->place_of(emitter_->add_symbol(name), Space::shared, Type::u8, where);
  emitter_->rename(place.base, "shared", where);
  return Shared<u8>{place};
}

void Kernel::set_block_size(int threads, Where where) {
  limit_threads(*emitter_, threads, where);
  emitter_->launch_needs(where).block_size = threads;
}

void Kernel::set_launch_bounds(int max_threads, int min_blocks_per_sm, Where where) {
  constexpr int kMostBlocks = 32;
  if (min_blocks_per_sm < 1 || min_blocks_per_sm > kMostBlocks) {
    detail::refuse(where, "min_blocks_per_sm is {}, but must be 1 to {}", min_blocks_per_sm,
                   kMostBlocks);
  }
  limit_threads(*emitter_, max_threads, where);
  emitter_->launch_needs(where).block_size = 0;
  emitter_->function().set_directive("minnctapersm", min_blocks_per_sm);
}

detail::Place Kernel::make_array(std::string_view name, Space space, Type type, std::int64_t length,
                                 Where where) {
  const ir::Symbol symbol =
      emitter_->add_local(detail::make_array(name, space, type, length, where), where);
  const detail::Place place = emitter_->place_of(symbol, space, type, where);
  emitter_->rename(place.base, name, where);
  return place;
}

detail::Place Kernel::find_array(const detail::ModuleSymbol& symbol, Type type, Where where) {
  detail::ModuleState& module = emitter_->module();
  const ir::Variable& array = module.module.variables[module.index_of(symbol, where)];
  return emitter_->place_of(emitter_->add_symbol(array.name), array.space, type, where);
}

Val<u32> Kernel::thread_index(Axis axis, Where where) {
  return read_axis(*emitter_, "tid", axis, where);
}
Val<u32> Kernel::block_index(Axis axis, Where where) {
  return read_axis(*emitter_, "ctaid", axis, where);
}
Val<u32> Kernel::block_size(Axis axis, Where where) {
  return read_axis(*emitter_, "ntid", axis, where);
}
Val<u32> Kernel::grid_size(Axis axis, Where where) {
  return read_axis(*emitter_, "nctaid", axis, where);
}

Val<u32> Kernel::global_thread_index(Axis axis, Where where) {
  const Val<u32> block = block_index(axis, where);
  const Val<u32> size = block_size(axis, where);
  return mad(block, size, {thread_index(axis, where), where});
}

Value Kernel::constant(Type type, In<Dynamic> number) { return Value{make_constant(type, number)}; }

Handle Kernel::make_constant(Type type, const detail::Input& number) {
  const Handle constant = emitter_->temporary(type);
  emitter_->move(constant, number);
  return constant;
}

Handle Kernel::make_variable(std::string_view name, Type type, const detail::Input& initial) {
  const Handle variable = emitter_->variable(name, type, initial.where);
  emitter_->move(variable, initial);
  return variable;
}

void Kernel::comment(std::string_view text) { emitter_->comment(text); }
void Kernel::add_header_line(std::string_view text) {
  emitter_->module().module.header.emplace_back(text);
}

}  // namespace ptxgen::ptx
