// Textures and surfaces.

#include "ptx/table/table.hpp"

namespace ptxgen::ptx::isa {
namespace {

// clang-format off
constexpr Form kForms[] = {
  // A fetch may be followed by an offset, and by a depth to compare with.
  {"tex.base? .1d .v2|v4 .TEXEL .s32", "={v*T}/={v*T}|pred, [1*U]/[4*U], {1*s32}?"},
  {"tex.base? .1d .v2|v4 .TEXEL .f32", "={v*T}/={v*T}|pred, [1*U]/[4*U], {1*s32}?, U?"},
  {"tex.base? .2d .v2|v4 .TEXEL .s32", "={v*T}/={v*T}|pred, [2*U]/[4*U], {2*s32}?"},
  {"tex.base? .2d .v2|v4 .TEXEL .f32", "={v*T}/={v*T}|pred, [2*U]/[4*U], {2*s32}?, U?"},
  {"tex.base? .3d .v2|v4 .TEXEL .s32|f32", "={v*T}/={v*T}|pred, [4*U], {4*s32}?"},
  {"tex.base? .a1d .v2|v4 .TEXEL .s32", "={v*T}/={v*T}|pred, [2*b32], {1*s32}?"},
  {"tex.base? .a1d .v2|v4 .TEXEL .f32", "={v*T}/={v*T}|pred, [2*b32], {1*s32}?, U?"},
  {"tex.base? .a2d .v2|v4 .TEXEL .s32", "={v*T}/={v*T}|pred, [4*b32], {2*s32}?"},
  {"tex.base? .a2d .v2|v4 .TEXEL .f32", "={v*T}/={v*T}|pred, [4*b32], {2*s32}?, U?"},
  {"tex.base? .cube|acube .v2|v4 .TEXEL .f32", "={v*T}/={v*T}|pred, [4*b32], U?"},
  {"tex.base? .2dms|a2dms .v2|v4 .TEXEL .s32", "={v*T}/={v*T}|pred, [4*b32], {2*s32}?"},
  {"tex.level .1d .v2|v4 .TEXEL .s32", "={v*T}/={v*T}|pred, [1*U]/[4*U], U, {1*s32}?"},
  {"tex.level .1d .v2|v4 .TEXEL .f32", "={v*T}/={v*T}|pred, [1*U]/[4*U], U, {1*s32}?, U?"},
  {"tex.level .2d .v2|v4 .TEXEL .s32", "={v*T}/={v*T}|pred, [2*U]/[4*U], U, {2*s32}?"},
  {"tex.level .2d .v2|v4 .TEXEL .f32", "={v*T}/={v*T}|pred, [2*U]/[4*U], U, {2*s32}?, U?"},
  {"tex.level .3d .v2|v4 .TEXEL .s32|f32", "={v*T}/={v*T}|pred, [4*U], U, {4*s32}?"},
  {"tex.level .a1d .v2|v4 .TEXEL .s32", "={v*T}/={v*T}|pred, [2*b32], U, {1*s32}?"},
  {"tex.level .a1d .v2|v4 .TEXEL .f32", "={v*T}/={v*T}|pred, [2*b32], U, {1*s32}?, U?"},
  {"tex.level .a2d .v2|v4 .TEXEL .s32", "={v*T}/={v*T}|pred, [4*b32], U, {2*s32}?"},
  {"tex.level .a2d .v2|v4 .TEXEL .f32", "={v*T}/={v*T}|pred, [4*b32], U, {2*s32}?, U?"},
  {"tex.level .cube|acube .v2|v4 .TEXEL .f32", "={v*T}/={v*T}|pred, [4*b32], U, U?"},
  {"tex.grad .1d .v2|v4 .TEXEL .s32", "={v*T}/={v*T}|pred, [1*U]/[4*U], {1*f32}, {1*f32}, {1*s32}?"},
  {"tex.grad .1d .v2|v4 .TEXEL .f32", "={v*T}/={v*T}|pred, [1*U]/[4*U], {1*f32}, {1*f32}, {1*s32}?, U?"},
  {"tex.grad .2d .v2|v4 .TEXEL .s32", "={v*T}/={v*T}|pred, [2*U]/[4*U], {2*f32}, {2*f32}, {2*s32}?"},
  {"tex.grad .2d .v2|v4 .TEXEL .f32", "={v*T}/={v*T}|pred, [2*U]/[4*U], {2*f32}, {2*f32}, {2*s32}?, U?"},
  {"tex.grad .3d .v2|v4 .TEXEL .s32|f32", "={v*T}/={v*T}|pred, [4*U], {4*f32}, {4*f32}, {4*s32}?"},
  {"tex.grad .a1d .v2|v4 .TEXEL .s32", "={v*T}/={v*T}|pred, [2*b32], {1*f32}, {1*f32}, {1*s32}?"},
  {"tex.grad .a1d .v2|v4 .TEXEL .f32", "={v*T}/={v*T}|pred, [2*b32], {1*f32}, {1*f32}, {1*s32}?, U?"},
  {"tex.grad .a2d .v2|v4 .TEXEL .s32", "={v*T}/={v*T}|pred, [4*b32], {2*f32}, {2*f32}, {2*s32}?"},
  {"tex.grad .a2d .v2|v4 .TEXEL .f32", "={v*T}/={v*T}|pred, [4*b32], {2*f32}, {2*f32}, {2*s32}?, U?"},
  {"tex.grad .cube|acube .v2|v4 .TEXEL .f32", "={v*T}/={v*T}|pred, [4*b32], {4*f32}, {4*f32}, U?"},
  {"tld4 .r|g|b|a .2d .v4 .u32|s32|f32 .f32", "={4*T}/={4*T}|pred, [2*f32], {2*s32}?, f32?"},
  {"tld4 .r|g|b|a .a2d .v4 .u32|s32|f32 .f32", "={4*T}/={4*T}|pred, [4*b32], {2*s32}?, f32?", since(43)},
  {"tld4 .r|g|b|a .cube|acube .v4 .u32|s32|f32 .f32", "={4*T}/={4*T}|pred, [4*b32], f32?", since(43)},

  // Queries
  {"txq .EXTENT|normalized_coords|num_mipmap_levels|num_samples|filter_mode|addr_mode_0|addr_mode_1|addr_mode_2 .b32", "=T, []"},
  {"txq.level .width|height|depth .b32", "=T, [], s32", since(43)},
  {"suq .EXTENT|memory_layout .b32", "=T, []"},
  {"istypep .texref|samplerref|surfref", "=pred, &u64"},

  // Surfaces
  {"suld.b .1d .ca|cg|cs|cv? .v2|v4? .b8|BITS .EDGE", "=~T, [1*s32]"},
  {"suld.b .2d|a1d .ca|cg|cs|cv? .v2|v4? .b8|BITS .EDGE", "=~T, [2*s32]"},
  {"suld.b .3d|a2d .ca|cg|cs|cv? .v2|v4? .b8|BITS .EDGE", "=~T, [4*s32]"},
  {"sust.b .1d .STORING? .v2|v4? .b8|BITS .EDGE", "[1*s32], ~T"},
  {"sust.b .2d|a1d .STORING? .v2|v4? .b8|BITS .EDGE", "[2*s32], ~T"},
  {"sust.b .3d|a2d .STORING? .v2|v4? .b8|BITS .EDGE", "[4*s32], ~T"},
  {"sust.p .1d .v2|v4? .b32 .EDGE", "[1*s32], ~T"},
  {"sust.p .2d .v2|v4? .b32 .EDGE", "[2*s32], ~T"},
  {"sust.p .3d .v2|v4? .b32 .EDGE", "[4*s32], ~T"},
  {"sured.b .add .1d|2d|3d .u32|s32|u64 .EDGE", "[d*s32], T"},
  {"sured.b .min|max .1d|2d|3d .LONG .EDGE", "[d*s32], T"},
  {"sured.b .and|or .1d|2d|3d .b32 .EDGE", "[d*s32], T"},
  {"sured.p .add|min|max|and|or .1d|2d|3d .b32 .EDGE", "[d*s32], T"},
  {"sured.p .min|max .1d|2d|3d .b64 .EDGE", "[d*s32], T", since(81)},
};
// clang-format on

}  // namespace

std::span<const Form> texture_forms() { return kForms; }

}  // namespace ptxgen::ptx::isa
