"""Weights as the operators get them: bare tensors, which are perhaps quantised."""

import ctypes
from typing import NamedTuple

import torch
from torch import Tensor

from ._abi import COL_MAJOR, ROW_MAJOR, WHOLE, Type
from ._calls import Call
from ._matrices import FP8, HALVES, in_either_order, in_order, matrix_of
from ._operators import check_dimensions, check_dtype, check_same_device, check_shape


def unpack_nibbles(packed: Tensor) -> Tensor:
    """Each byte's low half comes first."""
    return torch.stack([packed & 15, packed >> 4], -1).flatten(-2)


def pack_nibbles(codes: Tensor) -> Tensor:
    even = torch.nn.functional.pad(codes.to(torch.uint8), (0, codes.shape[-1] % 2))
    return (even[..., 0::2] | even[..., 1::2] << 4).contiguous()


def blocks_over(size: int, block: int) -> int:
    return 1 if block == WHOLE else (size + block - 1) // block


class Stored(NamedTuple):
    """An N x K matrix, or one for each expert.

    Bytes among the elements are pairs along K: of E2M1 if the scales are bytes, which are then
    E8M0, and otherwise of int4. The scales have a row for each block of N. The zero points have a
    row for each block of K, and are packed along N.
    """

    elements: Tensor
    scales: Tensor | None = None
    zeros: Tensor | None = None
    block_n: int = 0
    block_k: int = 0

    def tensors(self) -> tuple[Tensor, Tensor | None, Tensor | None]:
        return self.elements, self.scales, self.zeros

    def block(self) -> tuple[int, int]:
        return self.block_n, self.block_k

    def packed_type(self) -> Type | None:
        if self.scales is None or self.elements.dtype != torch.uint8:
            return None
        return Type.e2m1 if self.scales.dtype == torch.uint8 else Type.int4

    def features(self) -> tuple[int, int]:
        n, k = self.elements.shape[-2:]
        return n, 2 * k if self.packed_type() else k

    def check(self, name: str, dimensions: int) -> None:
        check_dimensions(name, self.elements, dimensions)
        if self.scales is None:
            return
        check_same_device(**{name: self.elements, "scales": self.scales, "zeros": self.zeros})
        check_dtype(name, self.elements.dtype, (torch.uint8, torch.int8, *FP8))
        check_dtype("scales", self.scales.dtype, (*HALVES, torch.float32, torch.uint8))
        for side, least in (self.block_n, 1), (self.block_k, 32):
            if side != WHOLE and (side < least or side & (side - 1)):
                raise ValueError(f"a group of {side} must be a power of two, of at least {least}")
        experts, (n, k) = self.elements.shape[:-2], self.features()
        groups = blocks_over(k, self.block_k)
        check_shape("scales", self.scales, (*experts, blocks_over(n, self.block_n), groups))
        if self.zeros is not None:
            if self.packed_type() != Type.int4 or self.block_n != 1:
                raise ValueError("only int4 with scales for each row can have zero points")
            check_dtype("zeros", self.zeros.dtype, [torch.uint8])
            check_shape("zeros", self.zeros, (*experts, groups, blocks_over(n, 2)))

    def check_beside(self, x: Tensor, name: str, dimensions: int = 2) -> None:
        """Checks these weights for a product with 16-bit activations."""
        self.check(name, dimensions)
        check_same_device(**{"x": x, name: self.elements})
        check_dtype("x", x.dtype, HALVES)
        if self.scales is None:
            check_dtype(name, self.elements.dtype, [x.dtype])

    def read_into(self, call: Call, operand: ctypes.Structure) -> None:
        """Makes their transpose the B, or the `up`, of a call."""
        packed = self.packed_type()
        b = (in_order if packed else in_either_order)(self.elements.mT, COL_MAJOR)
        call.read(operand, "matrix", b, matrix_of(b, COL_MAJOR, packed))
        if self.scales is None:
            return
        operand.block_rows, operand.block_cols = self.block_k, self.block_n
        scales = in_either_order(self.scales.mT, ROW_MAJOR)
        stored = Type.e8m0 if scales.dtype == torch.uint8 else None
        call.read(operand, "scales", scales, matrix_of(scales, ROW_MAJOR, stored))
        if self.zeros is not None:
            zeros = in_order(self.zeros, ROW_MAJOR)
            call.read(operand, "zeros", zeros, matrix_of(zeros, ROW_MAJOR, Type.int4))
            operand.zeros.cols = self.features()[0]  # The last byte may be half full.

    def values(self, dtype: torch.dtype) -> Tensor:
        """The numbers that they stand for, each rounded once."""
        if self.scales is None:
            return self.elements.to(dtype)
        n, k = self.features()

        def spread(blocks: Tensor) -> Tensor:
            rows = torch.arange(n, device=blocks.device) // self.block_n
            cols = torch.arange(k, device=blocks.device) // self.block_k
            return blocks.index_select(-2, rows).index_select(-1, cols)

        scales = self.scales.float()
        if self.scales.dtype == torch.uint8:
            scales = torch.where(scales == 255, torch.nan, torch.exp2(scales - 127))
        packed = self.packed_type()
        numbers = (unpack_nibbles(self.elements) if packed else self.elements).float()
        if packed == Type.e2m1:
            # The magnitudes step by halves up to 2, by ones up to 4, and then by two.
            code = numbers % 8
            magnitude = (code / 2).maximum(code - 2).maximum(2 * code - 8)
            numbers = torch.where(numbers < 8, magnitude, -magnitude)
        elif packed == Type.int4:
            numbers = numbers - (8 if self.zeros is None else spread(unpack_nibbles(self.zeros).mT))
        return (numbers * spread(scales)).to(dtype)
