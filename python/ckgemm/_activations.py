"""The activations, as the library's operations and as PyTorch's functions."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ._abi import Operation

ActivationName = Literal["relu", "gelu", "gelu_tanh", "silu", "sigmoid"]


class Activation(NamedTuple):
    operation: Operation
    forward: Callable[[Tensor], Tensor]
    backward: Callable[[Tensor, Tensor], Tensor]  # It takes the gradient, and then the input.


def _silu_backward(grad: Tensor, x: Tensor) -> Tensor:
    # aten's silu_backward has no derivative of its own.
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    sigmoid = wide.sigmoid()
    return (grad * sigmoid * (1 + wide * (1 - sigmoid))).to(x.dtype)


_aten = torch.ops.aten
_ACTIVATIONS = {
    "relu": Activation(Operation.relu, F.relu, partial(_aten.threshold_backward, threshold=0)),
    "gelu": Activation(Operation.gelu_erf, F.gelu, _aten.gelu_backward),
    "gelu_tanh": Activation(
        Operation.fast_gelu,
        partial(F.gelu, approximate="tanh"),
        partial(_aten.gelu_backward, approximate="tanh"),
    ),
    "silu": Activation(Operation.silu, F.silu, _silu_backward),
    "sigmoid": Activation(
        Operation.sigmoid, torch.sigmoid, lambda grad, x: _aten.sigmoid_backward(grad, x.sigmoid())
    ),
}


def activation_named(name: str) -> Activation:
    if not isinstance(name, str) or name not in _ACTIVATIONS:
        raise ValueError(f"activation is {name!r}, but must be one of {', '.join(_ACTIVATIONS)}")
    return _ACTIVATIONS[name]


def check_activation(name: str | None) -> None:
    if name is not None:
        activation_named(name)
