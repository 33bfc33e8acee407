"""The classes that swap() gives to a model's linear layers."""

from collections.abc import Mapping
from typing import Any, TypeGuard

import torch
from torch import Tensor, nn

from ._activations import ActivationName
from ._linear import linear
from ._quantized import quantized_linear
from ._weights import QuantizedWeight


class Layer(nn.Module):
    """One of our layers. Its forward also takes an `activation` and a `residual`."""

    weight: Any
    replaces: type[nn.Module]  # The class that restore() gives back.
    output_dim = 0  # The dimension of `weight` that counts the output's features.


def is_ours(module: object) -> TypeGuard[Layer]:
    """A subclass that was made elsewhere, as by a parametrization, does not count."""
    return isinstance(module, Layer) and type(module).__module__.startswith("ckgemm.")


def our_class_for(kind: type[nn.Module]) -> type[Layer] | None:
    if (kind.__module__, kind.__name__) == ("transformers.pytorch_utils", "Conv1D"):
        from ._conv1d import Conv1D

        return Conv1D
    return Linear if kind is nn.Linear else None


class Linear(Layer, nn.Linear):
    replaces = nn.Linear

    def forward(
        self,
        input: Tensor,
        *,
        activation: ActivationName | None = None,
        residual: Tensor | None = None,
    ) -> Tensor:
        return linear(input, self.weight, self.bias, activation=activation, residual=residual)

    def _get_name(self) -> str:
        return "ckgemm.Linear"


class QuantizedLinear(Layer):
    """It is no nn.Linear, because code that meets one expects its weight to be a tensor."""

    weight: QuantizedWeight
    bias: nn.Parameter | None
    # What restore() puts back. That is empty if the weights came from a checkpoint. The list keeps
    # the parameter out of the model's own.
    original: list[nn.Parameter]
    # An empty tensor that follows the model's changes of type, as the weights would have.
    example: Tensor

    def forward(
        self,
        input: Tensor,
        *,
        activation: ActivationName | None = None,
        residual: Tensor | None = None,
    ) -> Tensor:
        return quantized_linear(
            input, self.weight, self.bias, activation=activation, residual=residual
        )

    def _get_name(self) -> str:
        return "ckgemm.QuantizedLinear"

    def _load_from_state_dict(self, state: Any, prefix: str, *rest: Any) -> None:
        """Once other weights are loaded, restore() must not bring back the old ones."""
        if self.original and _is_replaced(self.weight, state, f"{prefix}weight."):
            self.original = []
        super()._load_from_state_dict(state, prefix, *rest)


def _is_replaced(weight: QuantizedWeight, state: Mapping[str, Tensor], prefix: str) -> bool:
    """Whether a state_dict holds other numbers for it. A load that will fail does not count."""
    own = dict(weight.named_buffers())
    given = {name: state[prefix + name] for name in own if prefix + name in state}
    fits = all(name in given and given[name].shape == own[name].shape for name in own)
    if not fits or given["elements"].dtype != weight.elements.dtype:
        return False
    return weight.elements.is_meta or not all(
        torch.equal(given[name].to(tensor).float(), tensor.float()) for name, tensor in own.items()
    )
