"""Describes PyTorch's tensors as the library's matrices."""

import torch
from torch import Tensor

from ._abi import COL_MAJOR, ROW_MAJOR, Batch, Matrix, Type

HALVES = (torch.float16, torch.bfloat16)
FP8 = (torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz, torch.float8_e5m2fnuz)

TYPES = {
    torch.float16: Type.f16,
    torch.bfloat16: Type.bf16,
    torch.float32: Type.f32,
    torch.float64: Type.f64,
    torch.complex64: Type.c32,
    torch.complex128: Type.c64,
    torch.int8: Type.int8,
    torch.int32: Type.int32,
    torch.int64: Type.int64,
    torch.float8_e4m3fn: Type.e4m3,
    torch.float8_e5m2: Type.e5m2,
    torch.float8_e4m3fnuz: Type.e4m3fnuz,
    torch.float8_e5m2fnuz: Type.e5m2fnuz,
}


def _leading_dimension(tensor: Tensor, order: int) -> int | None:
    """The distance between its lines, or None if its last two dimensions lack that order."""
    across, along = (-2, -1) if order == ROW_MAJOR else (-1, -2)
    lines, length = tensor.shape[across], tensor.shape[along]
    if tensor.numel() == 0:
        return length
    distance = tensor.stride(across) if lines > 1 else length
    # Lines that overlap are refused too, because the library takes a distance of 0 as dense.
    return distance if distance >= length and (length == 1 or tensor.stride(along) == 1) else None


def _other(order: int) -> int:
    return COL_MAJOR if order == ROW_MAJOR else ROW_MAJOR


def in_order(tensor: Tensor, order: int) -> Tensor:
    """The tensor if its matrices have that order, and otherwise a copy in which they do."""
    if _leading_dimension(tensor, order) is not None:
        return tensor
    return tensor.contiguous() if order == ROW_MAJOR else tensor.mT.contiguous().mT


def in_either_order(tensor: Tensor, preferred: int) -> Tensor:
    is_other = _leading_dimension(tensor, _other(preferred)) is not None
    return tensor if is_other else in_order(tensor, preferred)


def matrix_of(tensor: Tensor, order: int = ROW_MAJOR, stored: Type | None = None) -> Matrix:
    """Describes a tensor with up to two dimensions of batches, whose matrices have an order.

    `order` decides for a vector, which has both. `stored` is the type that a tensor of bytes
    holds. Two 4-bit elements share each byte along the lines of `order`.
    """
    if _leading_dimension(tensor, order) is None:
        order = _other(order)
    *counts, rows, cols = tensor.shape
    per_byte = 2 if stored in (Type.int4, Type.e2m1) else 1
    distance = _leading_dimension(tensor, order)
    assert distance is not None
    matrix = Matrix(
        data=tensor.data_ptr(),
        type=stored or TYPES[tensor.dtype],
        order=order,
        rows=rows * per_byte if order == COL_MAJOR else rows,
        cols=cols * per_byte if order == ROW_MAJOR else cols,
        ld=distance * per_byte,
        conjugate=tensor.is_conj(),
        batch_levels=len(counts),
    )
    for level, dimension in enumerate(reversed(range(len(counts)))):
        matrix.batches[level] = Batch(counts[dimension], tensor.stride(dimension) * per_byte)
    return matrix


def as_rows(tensor: Tensor) -> Tensor:
    """Folds all dimensions but the last into one. Unlike -1, the count suits an empty tensor."""
    rows = 1
    for size in tensor.shape[:-1]:
        rows *= size
    return tensor.reshape(rows, tensor.shape[-1])
