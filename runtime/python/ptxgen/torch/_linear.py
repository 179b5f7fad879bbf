"""A module for a 4-bit layer."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

import ptxgen
from ptxgen.torch._decode import decode_packed, dequantize
from ptxgen.torch._unpacked import Unpacked


class PackedModule(nn.Module):
    """Its state is two buffers: packed weights, with their bias, and their versioned layout."""

    packed: Tensor
    layout: Tensor
    _dtype = torch.bfloat16

    def __init__(
        self, weights: ptxgen.Weights, device: torch.device | str | None, dtype: torch.dtype
    ) -> None:
        nn.Module.__init__(self)
        self.in_features = weights.k
        self.out_features = weights.n
        self._layout = weights.layout
        self.register_buffer("packed", torch.as_tensor(weights.data, device=device))
        self.register_buffer("layout", torch.tensor(weights.layout, device=self.packed.device))
        self._dtype = dtype

    @property
    def weights(self) -> ptxgen.Weights:
        return ptxgen.Weights(self._layout, self.packed)

    @property
    def weight(self) -> Tensor:
        """For code that expects an `nn.Linear`. Each use of its values dequantizes them."""
        shape = (self.out_features, self.in_features)
        return self._unpacked(shape, lambda: dequantize(self.weights, self._dtype))

    @property
    def bias(self) -> Tensor:
        """Like `weight`. A layer without a bias gives zeros."""

        def of_zeros() -> Tensor:
            dtype = torch.float16 if self._dtype == torch.float16 else torch.bfloat16
            zeros = self.packed.new_zeros(self.in_features, dtype=dtype)
            return decode_packed(zeros, self.packed, self._layout, False).to(self._dtype)

        return self._unpacked((self.out_features,), of_zeros)

    def _unpacked(self, shape: tuple[int, ...], make: Callable[[], Tensor]) -> Tensor:
        # A compiler drops the work if nothing reads the values.
        if torch.compiler.is_compiling():
            return make()
        return Unpacked(shape, self._dtype, self.packed.device, make)

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}"

    def _apply(self, function: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        self._dtype = function(self.packed.new_empty(0, dtype=self._dtype)).dtype
        return super()._apply(function, recurse)

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        """The stored layer may have other groups or types of scale, and so another size."""
        layout, packed = state.get(prefix + "layout"), state.get(prefix + "packed")
        if (layout is None) != (packed is None):
            raise ptxgen.InvalidArgument(f"{prefix}layout and {prefix}packed must come together")
        if layout is not None:
            stored = ptxgen.Weights(tuple(layout.tolist()), packed)
            check_sizes(
                prefix.rstrip(".") or "the layer", stored, (self.out_features, self.in_features)
            )
            self._layout = stored.layout
            if stored.data.shape != self.packed.shape:
                self.packed = self.packed.new_empty(stored.data.shape)
        super()._load_from_state_dict(state, prefix, *rest)


class QuantLinear(PackedModule, nn.Linear):
    """`nn.Linear` with frozen 4-bit weights, for inputs in bfloat16 or float16.

    `activation` and `round_weights` are as in `ptxgen.decode`. `out_features` and `weight` are the
    layer's own, so with `swiglu` the result has half as many.
    """

    activation: str | None = None
    round_weights = False

    def __init__(
        self,
        weights: ptxgen.Layer | ptxgen.Weights,
        *,
        device: torch.device | str | None = None,
        batch_invariant: bool = False,
        dtype: torch.dtype = torch.bfloat16,
        activation: str | None = None,
        round_weights: bool = False,
    ) -> None:
        if isinstance(weights, ptxgen.Layer):
            weights = weights.pack()
        super().__init__(weights, device, dtype)
        self.batch_invariant = batch_invariant
        self.activation = activation
        self.round_weights = round_weights

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        return decode_packed(
            x,
            self._buffers["packed"],
            self._layout,
            self.batch_invariant,
            self.activation,
            residual,
            self.round_weights,
        )

    def reset_parameters(self) -> None:
        """It has none."""


def sizes_of(module: Any) -> tuple[int, int] | None:
    """Its outputs and inputs, if it is a linear layer."""
    # The Conv1D of transformers is one with other names for its sizes.
    for outputs, inputs in (("out_features", "in_features"), ("nf", "nx")):
        if hasattr(module, outputs):
            return getattr(module, outputs), getattr(module, inputs)
    return None


def check_sizes(name: str, weights: ptxgen.Weights | ptxgen.Layer, sizes: tuple[int, int]) -> None:
    if sizes != (weights.n, weights.k):
        raise ptxgen.InvalidArgument(
            f"{name} is {sizes[0]} x {sizes[1]} in the model, but its weights are"
            f" {weights.n} x {weights.k}"
        )
