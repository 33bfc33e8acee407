"""ckgemm.quantized_linear."""

from typing import Any

import torch
from torch import Tensor

from ._abi import COL_MAJOR, ROW_MAJOR, Operand
from ._activations import ActivationName, activation_named, check_activation
from ._calls import Call, run, run_directly
from ._devices import Device
from ._linear import layer_result, read_epilogue, read_input
from ._matmul import gradient_product
from ._matrices import FP8, as_rows, in_order, matrix_of
from ._operators import DEVICE_TYPES, check_dispatchable, register_autocast, register_gradients
from ._stored import Stored, blocks_over
from ._weights import QuantizedWeight

_INPUT_BLOCK = 128


def quantized_linear(
    x: Tensor,
    weight: QuantizedWeight,
    bias: Tensor | None = None,
    *,
    activation: ActivationName | None = None,
    residual: Tensor | None = None,
    quantize_input: bool = False,
) -> Tensor:
    """As ckgemm.linear, for fp16 or bf16 activations. The weight gets no gradient.

    With `quantize_input`, x is first rounded to fp8 in blocks of 128, to meet block_fp8 weights on
    the fp8 matrix units.
    """
    if not isinstance(weight, QuantizedWeight):
        raise TypeError(f"weight is a {type(weight).__name__}, but must be a QuantizedWeight")
    elements, scales, zeros, block_n, block_k = weight.stored()
    x, tensors = weight.ordered(x), (elements, scales, zeros, bias, residual)
    if not quantize_input:
        output = run_directly(_describe, (x, None, *tensors), block_n, block_k, activation, None)
        if output is not None:
            return output
    check_dispatchable(("bias", "residual"), x=x, bias=bias, residual=residual)
    check_activation(activation)
    result: Tensor = _operator(x, *tensors, block_n, block_k, activation, quantize_input)
    return result


def _result(
    x: Tensor,
    elements: Tensor,
    scales: Tensor,
    zeros: Tensor | None,
    bias: Tensor | None,
    residual: Tensor | None,
    block_n: int,
    block_k: int,
    activation: str | None,
    quantize_input: bool = False,
) -> Tensor:
    weight = Stored(elements, scales, zeros, block_n, block_k)
    weight.check_beside(x, "weight")
    if quantize_input and (elements.dtype not in FP8 or block_k != _INPUT_BLOCK):
        raise ValueError("quantize_input needs block_fp8 weights")
    return layer_result(x, weight.features(), bias, residual, activation)


def _describe(x: Tensor, x_scales: Tensor | None, *rest: Any) -> Call:
    """With scales, x has been rounded to fp8, and `dtype` is the type that it had before."""
    elements, scales, zeros, bias, residual, block_n, block_k, activation, dtype = rest
    unrounded = x if x_scales is None else torch.empty_like(x, dtype=dtype)
    output = _result(
        unrounded, elements, scales, zeros, bias, residual, block_n, block_k, activation
    )
    call = Call(output)
    if output.numel() > 0:
        read_input(call, x)
        if x_scales is not None:
            call.read(call.product.a, "scales", x_scales, matrix_of(x_scales, COL_MAJOR))
            call.product.a.block_rows, call.product.a.block_cols = 1, _INPUT_BLOCK
        Stored(elements, scales, zeros, block_n, block_k).read_into(call, call.product.b)
        read_epilogue(call, bias, residual, activation)
    return call


def _quantize_input(x: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    rows = in_order(as_rows(x), ROW_MAJOR)
    m, k = rows.shape
    elements = x.new_empty(x.shape, dtype=dtype)
    scales = x.new_empty((blocks_over(k, _INPUT_BLOCK), m), dtype=torch.float32).T
    output = Operand(
        matrix=matrix_of(as_rows(elements)),
        scales=matrix_of(scales, COL_MAJOR),
        block_rows=1,
        block_cols=_INPUT_BLOCK,
    )
    device = Device(x.device)
    device.call(device.library.ckgemm_quantize, matrix_of(rows), output, False, device.stream())
    return elements, scales


@torch.library.custom_op("ckgemm::quantized_linear", mutates_args=(), device_types=DEVICE_TYPES)
def _operator(
    x: Tensor,
    elements: Tensor,
    scales: Tensor,
    zeros: Tensor | None,
    bias: Tensor | None,
    residual: Tensor | None,
    block_n: int,
    block_k: int,
    activation: str | None,
    quantize_input: bool,
) -> Tensor:
    tensors, options = (elements, scales, zeros, bias, residual), (block_n, block_k, activation)
    if quantize_input and _result(x, *tensors, *options, quantize_input).numel() > 0:
        rounded = _quantize_input(x, elements.dtype)
        return run(_describe, (*rounded, *tensors), *options, x.dtype)
    return run(_describe, (x, None, *tensors), *options, None)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:5])
    ctx.block, (ctx.activation, ctx.quantize_input) = inputs[6:8], inputs[8:]


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    x, *stored, bias = ctx.saved_tensors
    for_x, _, _, _, for_bias, for_residual = ctx.needs_input_grad[:6]
    rows = as_rows(grad).to(x.dtype)
    if ctx.activation is not None and (for_x or for_bias):
        sums = _operator(x, *stored, bias, None, *ctx.block, None, ctx.quantize_input)
        rows = activation_named(ctx.activation).backward(rows, as_rows(sums))
    grad_x = None
    if for_x:
        values = Stored(*stored, *ctx.block).values(x.dtype)
        grad_x = gradient_product(rows, values).view(x.shape)
    grad_bias, grad_residual = rows.sum(0) if for_bias else None, grad if for_residual else None
    return grad_x, None, None, None, grad_bias, grad_residual, None, None, None, None


_operator.register_fake(_result)
register_gradients("quantized_linear", _save, _backward)
register_autocast("quantized_linear", 0, 4)
