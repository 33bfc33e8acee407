"""ckgemm.linear, and its epilogue, which the quantised layer shares."""

from typing import Any

import torch
from torch import Tensor

from ._abi import COL_MAJOR, ROW_MAJOR, Operation
from ._activations import ActivationName, activation_named, check_activation
from ._calls import Call, run, run_directly
from ._matmul import gradient_product
from ._matrices import HALVES, as_rows, in_either_order, in_order, matrix_of
from ._operators import (
    DEVICE_TYPES,
    check_dimensions,
    check_dispatchable,
    check_dtype,
    check_same_device,
    check_shape,
    needs_gradient,
    register_autocast,
    register_gradients,
)

DTYPES = (*HALVES, torch.float32, torch.float64, torch.complex64, torch.complex128)


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    activation: ActivationName | None = None,
    residual: Tensor | None = None,
) -> Tensor:
    """activation(x @ weight.T + bias) + residual, in one kernel."""
    if (output := run_directly(_describe, (x, weight, bias, residual), activation)) is not None:
        return output
    check_dispatchable(("bias", "residual"), x=x, weight=weight, bias=bias, residual=residual)
    check_activation(activation)
    # Autograd keeps the activation's input if it sees it. The operator must compute that again.
    if activation is not None and needs_gradient(x, weight, bias):
        return _finish(_operator(x, weight, bias, None, None), residual, activation)
    result: Tensor = _operator(x, weight, bias, residual, activation)
    return result


def _check_epilogue(sums: Tensor, residual: Tensor | None, activation: str | None) -> None:
    check_activation(activation)
    if activation is not None and sums.is_complex():
        raise TypeError(f"x is {sums.dtype}, but an activation needs real numbers")
    if residual is not None:
        check_same_device(x=sums, residual=residual)
        wider = [torch.float32] if sums.dtype in HALVES else []
        check_dtype("residual", residual.dtype, [sums.dtype, *wider])
        check_shape("residual", residual, sums.shape)


def _finish(sums: Tensor, residual: Tensor | None, activation: str) -> Tensor:
    """The rest of the epilogue, in PyTorch's own operators."""
    _check_epilogue(sums, residual, activation)
    output = activation_named(activation).forward(sums)
    return output if residual is None else output + residual


def layer_result(
    x: Tensor,
    features: tuple[int, int],
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    activation: str | None = None,
) -> Tensor:
    """Checks a layer with so many output and input features, and returns an empty result."""
    n, k = features
    if x.dim() == 0 or x.shape[-1] != k:
        raise ValueError(f"x has the shape {list(x.shape)}, but the weight takes {k} features")
    if bias is not None:
        check_same_device(x=x, bias=bias)
        check_dtype("bias", bias.dtype, [x.dtype])
        check_shape("bias", bias, [n])
    output = x.new_empty((*x.shape[:-1], n))
    _check_epilogue(output, residual, activation)
    return output if residual is None else torch.empty_like(output, dtype=residual.dtype)


def read_input(call: Call, x: Tensor) -> None:
    rows = in_either_order(as_rows(x), ROW_MAJOR)
    call.read(call.product.a, "matrix", rows, matrix_of(rows))


def read_epilogue(
    call: Call, bias: Tensor | None, residual: Tensor | None, activation: str | None
) -> None:
    steps = iter(call.product.epilogue)

    def add(tensor: Tensor) -> None:
        step, rows = next(steps), in_either_order(as_rows(tensor), ROW_MAJOR)
        step.operation = Operation.plus
        call.read(step, "tensor", rows, matrix_of(rows))

    if bias is not None:
        add(bias)
    if activation is not None:
        next(steps).operation = activation_named(activation).operation
    if residual is not None and (bias is not None or activation is not None):
        add(residual)
    elif residual is not None:  # As C, it needs no kernels but those of a plain product.
        rows = in_order(as_rows(residual), ROW_MAJOR)
        call.read(call.product, "c", rows, matrix_of(rows))


def _result(
    x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None, activation: str | None
) -> Tensor:
    check_same_device(x=x, weight=weight)
    check_dtype("x", x.dtype, DTYPES)
    check_dtype("weight", weight.dtype, [x.dtype])
    check_dimensions("weight", weight, 2)
    return layer_result(x, (weight.shape[0], weight.shape[1]), bias, residual, activation)


def _describe(
    x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None, activation: str | None
) -> Call:
    output = _result(x, weight, bias, residual, activation)
    call = Call(output)
    if output.numel() > 0:
        read_input(call, x)
        b = in_either_order(weight.T, COL_MAJOR)
        call.read(call.product.b, "matrix", b, matrix_of(b, COL_MAJOR))
        read_epilogue(call, bias, residual, activation)
    return call


@torch.library.custom_op("ckgemm::linear", mutates_args=(), device_types=DEVICE_TYPES)
def _operator(
    x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None, activation: str | None
) -> Tensor:
    # The library computes its activations in fp32.
    if x.dtype == torch.float64 and activation is not None:
        return _finish(run(_describe, (x, weight, bias, None), None), residual, activation)
    return run(_describe, (x, weight, bias, residual), activation)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, weight, bias, _, ctx.activation = inputs
    ctx.save_for_backward(x, weight, bias)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    x, weight, bias = ctx.saved_tensors
    for_x, for_weight, for_bias, for_residual = ctx.needs_input_grad[:4]
    rows = as_rows(grad).to(x.dtype)
    if ctx.activation is not None and (for_x or for_weight or for_bias):
        sums = _operator(x, weight, bias, None, None)
        rows = activation_named(ctx.activation).backward(rows, as_rows(sums))
    return (
        gradient_product(rows, weight.conj()).view(x.shape) if for_x else None,
        gradient_product(rows.T, as_rows(x).conj()) if for_weight else None,
        rows.sum(0) if for_bias else None,
        grad if for_residual else None,
        None,
    )


_operator.register_fake(_result)
register_gradients("linear", _save, _backward)
register_autocast("linear", 0, 1, 2)
