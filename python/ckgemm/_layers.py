"""The classes that swap() gives to a model's linear layers."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from ._activations import ActivationName
from ._linear import linear
from ._quantized import quantized_linear
from ._weights import QuantizedWeight


class Linear(nn.Linear):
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


class QuantizedLinear(nn.Module):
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
