"""What all operators share: the checks of their arguments, gradients and autocast."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from ._matrices import HALVES

DEVICE_TYPES = ("cpu", "cuda")

fragment = torch.library.Library("ckgemm", "FRAGMENT")  # type: ignore[no-untyped-call]


def check_dispatchable(optional: Collection[str] = (), **tensors: object) -> None:
    """Names what the dispatcher would refuse obscurely, or would get wrong without a word."""
    if forward_ad._current_level >= 0:
        raise NotImplementedError("ckgemm has no forward-mode derivatives")
    for name, tensor in tensors.items():
        if tensor is None and name in optional:
            continue
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name} is a {type(tensor).__name__}, but must be a Tensor")
        if tensor.layout != torch.strided or tensor.is_nested:
            raise TypeError(f"{name} is sparse or nested, but must be a dense tensor")
        if tensor.device.type not in (*DEVICE_TYPES, "meta"):
            raise ValueError(f"{name} is on {tensor.device}, but must be on cuda or cpu")


def check_same_device(**tensors: Tensor | None) -> None:
    (first, device), *others = ((name, t.device) for name, t in tensors.items() if t is not None)
    for name, other in others:
        if other != device:
            raise ValueError(f"{name} is on {other}, but {first} is on {device}")


def check_dtype(name: str, dtype: torch.dtype, allowed: Collection[torch.dtype]) -> None:
    if dtype not in allowed:
        raise TypeError(f"{name} is {dtype}, but must be {' or '.join(map(str, allowed))}")


def check_shape(name: str, tensor: Tensor, shape: Sequence[int]) -> None:
    if tuple(tensor.shape) != tuple(shape):
        raise ValueError(f"{name} has the shape {list(tensor.shape)}, but must have {list(shape)}")


def check_dimensions(name: str, tensor: Tensor, count: int) -> None:
    if tensor.dim() != count:
        raise ValueError(
            f"{name} has the shape {list(tensor.shape)}, but must have {count} dimensions"
        )


def needs_gradient(*tensors: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in tensors)


def register_gradients(
    name: str,
    save: Callable[..., None],
    backward: Callable[[Any, Tensor], tuple[Tensor | None, ...]],
) -> None:
    def without_autocast(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        # The saved tensors have been cast already, and gradient_product chooses its own type.
        with torch._C._DisableAutocast():
            return backward(ctx, grad)

    torch.library.register_autograd(f"ckgemm::{name}", without_autocast, setup_context=save)


def register_autocast(name: str, *cast: int) -> None:
    """Under autocast, the arguments at these positions take its type, as those of F.linear do.

    torch.library.register_autocast would fix one type, and would cast scales and residuals too.
    """
    operator: Callable[..., Tensor] = getattr(torch.ops.ckgemm, name).default

    def kernel(device_type: str, *arguments: object) -> Tensor:
        dtype = torch.get_autocast_dtype(device_type)
        given = list(arguments)
        for position in cast:
            tensor = given[position]
            if isinstance(tensor, Tensor) and tensor.dtype in (torch.float32, *HALVES):
                given[position] = tensor.to(dtype) if tensor.device.type == device_type else tensor
        with torch.autocast(device_type, enabled=False):
            return operator(*given)

    for device_type in DEVICE_TYPES:
        key = f"Autocast{device_type.upper()}"
        fragment.impl(name, partial(kernel, device_type), key)  # type: ignore[no-untyped-call]
