"""ckgemm.matmul, and the products of every backward pass."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from ._abi import COL_MAJOR, ROW_MAJOR
from ._calls import Call, run, run_directly
from ._devices import chip_of
from ._matrices import FP8, HALVES, in_either_order, matrix_of
from ._operators import (
    DEVICE_TYPES,
    check_dispatchable,
    check_dtype,
    check_same_device,
    fragment,
    register_autocast,
    register_gradients,
)

# The outputs of each type of input. The first is the default.
_OUTPUTS: dict[torch.dtype, tuple[torch.dtype, ...]] = {
    **{half: (half, torch.float32) for half in HALVES},
    **{t: (t,) for t in (torch.float32, torch.float64, torch.complex64, torch.complex128)},
    torch.int8: (torch.int32, torch.int8, *HALVES, torch.float32),
    **dict.fromkeys(FP8, (torch.bfloat16, torch.float16, torch.float32)),
}


def matmul(a: Tensor, b: Tensor, *, out_dtype: torch.dtype | None = None) -> Tensor:
    """The product of torch.matmul. By default int8 gives int32, and fp8 gives bfloat16."""
    if (output := run_directly(_describe, (a, b), out_dtype)) is not None:
        return output
    check_dispatchable(a=a, b=b)
    if out_dtype is not None and not isinstance(out_dtype, torch.dtype):
        raise TypeError(f"out_dtype is {out_dtype!r}, but must be a torch.dtype")
    result: Tensor = _operator(a, b, out_dtype)
    return result


def gradient_product(a: Tensor, b: Tensor) -> Tensor:
    """A product of a backward pass."""
    # gfx90a's matrix units flush fp16 subnormals, which are common among gradients. As rocBLAS
    # does for PyTorch, go through bf16, in whose range they are normal numbers.
    if a.dtype == torch.float16 and a.device.type != "meta" and chip_of(a.device) == "gfx90a":
        return matmul(a.bfloat16(), b.bfloat16(), out_dtype=torch.float32).half()
    return matmul(a, b)


def _result(a: Tensor, b: Tensor, out_dtype: torch.dtype | None) -> Tensor:
    check_same_device(a=a, b=b)
    check_dtype("a", a.dtype, _OUTPUTS)
    check_dtype("b", b.dtype, FP8 if a.dtype in FP8 else [a.dtype])
    dtype = out_dtype or _OUTPUTS[a.dtype][0]
    check_dtype("out_dtype", dtype, _OUTPUTS[a.dtype])

    def refusal(reason: str) -> ValueError:
        return ValueError(f"a is {list(a.shape)} and b is {list(b.shape)}, but {reason}")

    if a.dim() == 0 or b.dim() == 0:
        raise refusal("each needs at least one dimension")
    if a.shape[-1] != b.shape[-2 if b.dim() > 1 else 0]:
        raise refusal("their inner sizes differ")
    try:
        batches = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])  # type: ignore[no-untyped-call]
    except RuntimeError:
        raise refusal("their batches do not broadcast") from None
    columns = b.shape[-1:] if b.dim() > 1 else ()
    return a.new_empty((*batches, *a.shape[-2:-1], *columns), dtype=dtype)


def _as_matrices(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    return a.unsqueeze(0) if a.dim() == 1 else a, b.unsqueeze(1) if b.dim() == 1 else b


class _Level(NamedTuple):
    """A dimension of batches."""

    size: int
    a_stride: int
    b_stride: int


def _levels(a: Tensor, b: Tensor) -> list[_Level]:
    """The fewest levels that cover the batches of two broadcast tensors, outermost first."""
    levels: list[_Level] = []
    for size, *strides in zip(a.shape[:-2], a.stride(), b.stride(), strict=False):
        if size == 1:
            continue
        continues = bool(levels) and levels[-1][1:] == (size * strides[0], size * strides[1])
        levels.append(_Level(size * levels.pop().size if continues else size, *strides))
    return levels


def _with_two_levels(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Views with the same batches in at most two dimensions, or else copies."""
    a, b = in_either_order(a, ROW_MAJOR), in_either_order(b, COL_MAJOR)
    batches = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])  # type: ignore[no-untyped-call]
    a, b = a.expand(*batches, -1, -1), b.expand(*batches, -1, -1)
    levels = _levels(a, b)
    (m, k), (row_stride, col_stride) = a.shape[-2:], a.stride()[-2:]

    # Where B serves a whole level and A's rows continue through it, one tall product is faster.
    if levels and levels[-1].b_stride == 0 and (k == 1 or col_stride == 1):
        size, a_stride, _ = levels[-1]
        if a_stride >= k * m and (m == 1 or a_stride == m * row_stride):
            levels.pop()
            m, row_stride = m * size, a_stride // m
    if len(levels) > 2:
        return _with_two_levels(a.flatten(0, -3), b.flatten(0, -3))
    sizes = [level.size for level in levels]
    a_strides = [*(level.a_stride for level in levels), row_stride, col_stride]
    b_strides = [*(level.b_stride for level in levels), *b.stride()[-2:]]
    return a.as_strided((*sizes, m, k), a_strides), b.as_strided((*sizes, *b.shape[-2:]), b_strides)


def _describe(a: Tensor, b: Tensor, out_dtype: torch.dtype | None) -> Call:
    output = _result(a, b, out_dtype)
    call = Call(output)
    if output.numel() > 0:
        a, b = _with_two_levels(*_as_matrices(a, b))
        call.read(call.product.a, "matrix", a, matrix_of(a, ROW_MAJOR))
        call.read(call.product.b, "matrix", b, matrix_of(b, COL_MAJOR))
        call.product.d.matrix = matrix_of(output.view(*a.shape[:-1], b.shape[-1]))
    return call


@torch.library.custom_op("ckgemm::matmul", mutates_args=(), device_types=DEVICE_TYPES)
def _operator(a: Tensor, b: Tensor, out_dtype: torch.dtype | None) -> Tensor:
    return run(_describe, (a, b), out_dtype)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    given_a, given_b = ctx.saved_tensors
    dtype = torch.bfloat16 if given_a.dtype in FP8 else given_a.dtype
    a, b = _as_matrices(given_a.to(dtype), given_b.to(dtype))
    grad = grad.to(dtype)
    grad = grad.unsqueeze(-1) if given_b.dim() == 1 else grad
    grad = grad.unsqueeze(-2) if given_a.dim() == 1 else grad
    grad_a = grad_b = None
    if ctx.needs_input_grad[0]:
        grad_a = gradient_product(grad, b.mH).sum_to_size(a.shape).reshape(given_a.shape)
    if ctx.needs_input_grad[1]:
        if b.dim() == 2:  # The sum over the batches is then part of the product.
            a, grad = a.flatten(0, -2), grad.flatten(0, -2)
        grad_b = gradient_product(a.mH, grad).sum_to_size(b.shape).reshape(given_b.shape)
    return grad_a, grad_b, None


_operator.register_fake(_result)
register_gradients("matmul", _save, _backward)
register_autocast("matmul", 0, 1)
# The kernels conjugate as they load, so PyTorch need not make a conjugated copy.
fragment.impl("matmul", torch.library.fallthrough_kernel, "Conjugate")  # type: ignore[no-untyped-call]
