"""Quantises weights by rounding to nearest, in PyTorch's own operators."""

from collections.abc import Callable
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from ._abi import WHOLE
from ._stored import Stored, pack_nibbles

Format = Literal["int4", "int8", "fp8", "block_fp8", "mxfp4"]

_E4M3 = torch.float8_e4m3fn
_E4M3_TOP = 448


def _in_groups(weight: Tensor, size: int) -> Tensor:
    """Splits the last dimension into groups, and fills the last of them with zeros."""
    padded = F.pad(weight.float(), (0, -weight.shape[-1] % size))
    return torch.unflatten(padded, -1, (-1, size))


def _ungrouped(groups: Tensor, weight: Tensor) -> Tensor:
    return groups.flatten(-2)[..., : weight.shape[-1]]


def _rounded_up(scales: Tensor, dtype: torch.dtype) -> Tensor:
    """A scale that was rounded down would clip its largest weight, and 0 cannot divide."""
    rounded = scales.abs().to(dtype)  # The sign of -0 would make the next number negative.
    bits = rounded.view(torch.int32 if dtype == torch.float32 else torch.int16)
    return (bits + ((rounded < scales) | (rounded == 0))).view(dtype)


def _int4(weight: Tensor) -> Stored:
    groups = _in_groups(weight, 128)
    low, high = groups.amin(-1, True).clamp(max=0), groups.amax(-1, True).clamp(min=0)
    scales = _rounded_up((high - low) / 15, weight.dtype)
    zeros = (-low / scales).round()
    codes = ((groups / scales).round() + zeros).clamp(0, 15)
    # A wave reads one group's scales for many rows, so those lie side by side.
    by_group = scales[..., 0].mT.contiguous().mT
    elements = pack_nibbles(_ungrouped(codes, weight))
    return Stored(elements, by_group, pack_nibbles(zeros[..., 0].mT), 1, 128)


def _by_row(weight: Tensor, top: int) -> tuple[Tensor, Tensor]:
    scales = _rounded_up(weight.abs().amax(-1, True).float() / top, weight.dtype)
    return (weight.float() / scales).clamp(-top, top).contiguous(), scales


def _int8(weight: Tensor) -> Stored:
    numbers, scales = _by_row(weight, 127)
    return Stored(numbers.round().to(torch.int8), scales, None, 1, WHOLE)


def _fp8(weight: Tensor) -> Stored:
    numbers, scales = _by_row(weight, _E4M3_TOP)
    return Stored(numbers.to(_E4M3), scales, None, 1, WHOLE)


def _block_fp8(weight: Tensor) -> Stored:
    groups = _in_groups(weight, 128)
    largest = _in_groups(groups.abs().amax(-1).mT, 128).amax(-1).mT
    scales = _rounded_up(largest / _E4M3_TOP, torch.float32).contiguous()
    by_row = scales.repeat_interleave(128, -2)[..., : weight.shape[-2], :, None]
    numbers = _ungrouped((groups / by_row).clamp(-_E4M3_TOP, _E4M3_TOP), weight)
    return Stored(numbers.contiguous().to(_E4M3), scales, None, 128, 128)


def _mxfp4(weight: Tensor) -> Stored:
    groups = _in_groups(weight, 32)
    # OCP's rule gives a group's largest number the exponent of E2M1's largest, which is 2.
    biased = ((groups.abs().amax(-1, True).view(torch.int32) >> 23) - 2).clamp(min=0)
    magnitudes = groups.abs() * torch.exp2(127 - biased.float())
    # This inverts the steps of E2M1's magnitudes. A tie goes to the even code.
    codes = (2 * magnitudes).minimum(magnitudes + 2).minimum(magnitudes / 2 + 4).round()
    codes = codes.clamp(max=7) + 8 * groups.signbit()
    scales = biased[..., 0].to(torch.uint8).contiguous()
    return Stored(pack_nibbles(_ungrouped(codes, weight)), scales, None, 1, 32)


QUANTIZERS: dict[str, Callable[[Tensor], Stored]] = {
    "int4": _int4,
    "int8": _int8,
    "fp8": _fp8,
    "block_fp8": _block_fp8,
    "mxfp4": _mxfp4,
}


def check_format(name: str) -> None:
    if name not in QUANTIZERS:
        raise ValueError(f"the format is {name!r}, but must be one of {', '.join(QUANTIZERS)}")
