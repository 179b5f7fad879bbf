"""Runs the gate and up projections of a dense MLP as one layer, with SwiGLU in its epilogue."""

import copy
import inspect
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

import ptxgen
from ptxgen.torch._decode import decode_packed
from ptxgen.torch._linear import PackedModule, QuantLinear
from ptxgen.torch._products import activation_named
from ptxgen.torch._transformers.stacks import of_all_sizes

HALVES = ("gate_proj", "up_proj")
PAIR = "gate_and_up"


class Pair(PackedModule):
    """Gates and ups in turn. It is no linear layer, so that adapters go on its halves."""

    def __init__(self, weights: ptxgen.Weights, dtype: torch.dtype) -> None:
        super().__init__(weights, "meta", dtype)
        self.batch_invariant = False
        self.round_weights = False
        # While the MLP's own code runs, each input and its product.
        self.shared: list[tuple[Tensor, Tensor]] | None = None

    def forward(self, x: Tensor, activation: str | None = None) -> Tensor:
        packed = self._buffers["packed"]
        return decode_packed(
            x, packed, self._layout, self.batch_invariant, activation, None, self.round_weights
        )

    def product(self, x: Tensor) -> Tensor:
        shared = self.shared
        for seen, both in shared or ():
            if seen is x:
                return both
        both = self(x)
        if shared is not None:
            shared.append((x, both))
        return both


def _setting_of_pair(name: str) -> Any:
    return property(
        lambda half: getattr(half._pair, name), lambda half, value: setattr(half._pair, name, value)
    )


class Half(QuantLinear):
    """What the model calls `gate_proj` or `up_proj`. Its state is the pair's."""

    _pair: Pair
    batch_invariant = _setting_of_pair("batch_invariant")
    round_weights = _setting_of_pair("round_weights")

    def __init__(self, pair: Pair, first: int) -> None:
        nn.Module.__init__(self)
        self.in_features, self.out_features = pair.in_features, pair.out_features // 2
        self._first = first
        self.__dict__["_pair"] = pair  # Else it would be a submodule, and be saved again.

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        y = self._pair.product(x)[..., self._first :: 2].contiguous()
        if self.activation is not None:
            y = activation_named(self.activation)(y)
        return y if residual is None else (y + residual).to(y.dtype)

    @property
    def weights(self) -> ptxgen.Weights:
        """A copy, which is packed on the host."""
        half = half_of(self._pair.weights, self._first)
        return half.to(partial(torch.as_tensor, device=self._pair.packed.device))

    @property
    def packed(self) -> Tensor:
        return self.weights.data

    @property
    def layout(self) -> Tensor:
        return self._pair.layout.new_tensor(self.weights.layout)

    @property
    def weight(self) -> Tensor:
        return self._own(self._pair.weight)

    @property
    def bias(self) -> Tensor:
        return self._own(self._pair.bias)

    def _own(self, both: Tensor) -> Tensor:
        shape = (self.out_features, *both.shape[1:])
        return self._pair._unpacked(shape, lambda: both[self._first :: 2].contiguous())

    def _apply(self, *arguments: Any, **options: Any) -> Any:
        return self


def _unpack(weights: ptxgen.Weights) -> ptxgen.Layer:
    return weights.to(lambda data: torch.as_tensor(data).cpu()).unpack()


def half_of(pair: ptxgen.Weights, first: int) -> ptxgen.Weights:
    return _unpack(pair).deinterleave()[first].pack()


def is_swiglu(mlp: Any) -> bool:
    """Whether it gives `down_proj(silu(gate_proj(x)) * up_proj(x))`, which is tried on numbers."""
    layers = (*HALVES, "down_proj")
    if {name.partition(".")[0] for name in mlp.state_dict()} != set(layers):
        return False
    if len(inspect.signature(mlp.forward).parameters) != 1:
        return False
    probe = copy.copy(mlp)
    gate, up, down = (partial(torch.roll, shifts=each, dims=-1) for each in (1, 2, 5))
    probe._modules = mlp._modules | dict(zip(layers, (gate, up, down), strict=True))
    x = of_all_sizes(64).unsqueeze(0)
    try:
        theirs = type(mlp).forward(probe, x)
    except Exception:
        return False  # It needs more of its layers than their results.
    ours = down(functional.silu(gate(x)) * up(x))
    is_alike = isinstance(theirs, Tensor) and theirs.shape == ours.shape
    return is_alike and torch.allclose(theirs, ours, rtol=1e-5, atol=1e-7)


def _can_skip(module: Any, kind: Any) -> bool:
    """Nothing has replaced or wrapped it, and no hook waits for it."""
    hooks = module._forward_hooks or module._forward_pre_hooks or module._backward_hooks
    return type(module) is kind and not hooks and (kind is not Half or module.activation is None)


class _FusedMlp(nn.Module):
    """Mixed into an MLP's class. With a `forward` on each MLP, dynamo would compile each anew."""

    _own_class: type
    _skipped: dict[str, type]  # The modules that the epilogue stands in for.

    def forward(self, *inputs: Tensor, **named: Tensor) -> Any:
        pair = self.gate_and_up
        if all(_can_skip(self._modules[name], kind) for name, kind in self._skipped.items()):
            (x,) = *inputs, *named.values()
            return self.down_proj(pair(x, "swiglu"))
        pair.shared = []
        try:
            return super().forward(*inputs, **named)
        finally:
            pair.shared = None

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _blank, (self._own_class,), self.__getstate__()


@cache
def _fused_class(own: type) -> type:
    return type(own.__name__, (_FusedMlp, own), {"_own_class": own})


def _blank(own: type) -> Any:
    return object.__new__(_fused_class(own))


def _join_stored_halves(mlp: nn.Module, state: dict[str, Any], prefix: str, *rest: Any) -> None:
    """For the state of a model in which they are two layers."""
    keys = [(f"{prefix}{name}.layout", f"{prefix}{name}.packed") for name in HALVES]
    if all(key in state for pair in keys for key in pair):
        halves = (ptxgen.Weights(tuple(state.pop(a).tolist()), state.pop(b)) for a, b in keys)
        both = ptxgen.Layer.interleave(*map(_unpack, halves)).pack()
        state[f"{prefix}{PAIR}.layout"] = torch.tensor(both.layout)
        state[f"{prefix}{PAIR}.packed"] = torch.as_tensor(both.data)


def put_pair(mlp: Any, pair: Pair) -> None:
    modules = {PAIR: pair} | {name: Half(pair, first) for first, name in enumerate(HALVES)}
    for name, module in modules.items():
        module._is_hf_initialized = True
        setattr(mlp, name, module)
    kinds = {name: type(each) for name, each in mlp.named_children()}
    del kinds[PAIR], kinds["down_proj"]
    mlp.__class__, mlp._skipped = _fused_class(mlp.__class__), kinds
    mlp.register_load_state_dict_pre_hook(_join_stored_halves)
