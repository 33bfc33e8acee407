"""What several files of tests share."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

BF16 = torch.bfloat16

ACTIVATIONS: dict[str | None, Callable[[Tensor], Tensor]] = {
    None: lambda x: x,
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "silu": F.silu,
    "sigmoid": torch.sigmoid,
}


def randn(device: torch.device, *shape: int, dtype: torch.dtype = BF16) -> Tensor:
    return torch.randn(shape, dtype=dtype, device=device)


def weights(device: torch.device, *shape: int) -> Tensor:
    """They keep the size of a layer's input, so that an activation's curve matters."""
    return randn(device, *shape) * float(shape[-1] ** -0.5)


def assert_near(actual: Tensor, exact: Tensor, roundings: int = 1) -> None:
    """Allows so many roundings to bf16 of the largest number."""
    tolerance = roundings * 2**-8 * float(exact.detach().abs().max())
    torch.testing.assert_close(actual.double(), exact.double(), rtol=0, atol=tolerance)


def assert_same_function(
    ours: Callable[..., Tensor], exact: Callable[..., Tensor], inputs: Sequence[Tensor]
) -> None:
    """Compares results and gradients in bf16 with those of PyTorch in fp64.

    Ours runs in a checkpoint, which lets a backward pass unpack its saved tensors only once.
    """
    narrow = [each.detach().requires_grad_() for each in inputs]
    wide = [each.detach().double().requires_grad_() for each in inputs]
    actual, expected = checkpoint(ours, *narrow, use_reentrant=False), exact(*wide)
    assert_near(actual, expected, 2)
    grad = torch.randn_like(actual)
    of_ours = torch.autograd.grad(actual, narrow, grad)
    for one, other in zip(of_ours, torch.autograd.grad(expected, wide, grad.double()), strict=True):
        assert_near(one, other, 6)
