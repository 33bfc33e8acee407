"""ckgemm.gated_linear."""

from typing import Any

import torch
from torch import Tensor

from ._abi import GATED_APART, GATED_JOINED
from ._activations import ActivationName, activation_named
from ._calls import Call, run, run_directly
from ._linear import layer_result, read_epilogue, read_input
from ._matmul import gradient_product, matmul
from ._matrices import as_rows
from ._operators import (
    DEVICE_TYPES,
    check_dispatchable,
    check_shape,
    register_autocast,
    register_gradients,
)
from ._stored import Stored
from ._weights import QuantizedWeight, stored_of

_ZERO_POINTS_OF_8 = 0x88


def gated_linear(
    x: Tensor,
    gate: Tensor | QuantizedWeight,
    up: Tensor | QuantizedWeight | None = None,
    *,
    activation: ActivationName = "silu",
) -> Tensor:
    """activation(x @ gate.T) * (x @ up.T), in one kernel, for fp16 or bf16 activations.

    Without `up`, the first half of gate's rows are the gate's, and the others are up's.
    """
    first = stored_of("gate", gate)
    second = None if up is None else stored_of("up", up)
    if second is not None and second.block() != first.block():
        raise ValueError("gate and up must be quantised in the same way")
    tensors = (x, *first.tensors(), *((None, None, None) if second is None else second.tensors()))
    options = (*first.block(), activation)
    if (output := run_directly(_describe, tensors, *options)) is not None:
        return output
    check_dispatchable(["up"], x=x, gate=tensors[1], up=tensors[4])
    activation_named(activation)
    result: Tensor = _operator(*tensors, *options)
    return result


def hidden_features(name: str, joined: Stored) -> int:
    rows = joined.features()[0]
    if rows % 2:
        raise ValueError(f"{name} has {rows} rows, but must hold two matrices of one shape")
    return rows // 2


def gated_gradients(grad: Tensor, gate_sums: Tensor, up_sums: Tensor, activation: str) -> Tensor:
    """The gradients of the gate's sums and of up's, side by side."""
    _, forward, backward = activation_named(activation)
    return torch.cat([backward(grad * up_sums, gate_sums), grad * forward(gate_sums)], -1)


def _weights(arguments: tuple[Any, ...]) -> list[Stored]:
    """The one or two weights among the operator's arguments after x."""
    triples = (arguments[0:3], arguments[3:6])
    return [Stored(*triple, *arguments[6:8]) for triple in triples if triple[0] is not None]


def _result(x: Tensor, *rest: Any) -> Tensor:
    gate, *others = _weights(rest)
    gate.check_beside(x, "gate")
    for up in others:
        up.check_beside(x, "up")
        check_shape("up", up.elements, gate.elements.shape)
    n, k = gate.features()
    activation_named(rest[-1])
    return layer_result(x, (n if others else hidden_features("gate", gate), k))


def _with_same_strides(gate: Stored, up: Stored) -> tuple[Stored, Stored]:
    """The library addresses both with one set of strides, and needs zero points in both or none."""
    if gate.zeros is None and up.zeros is not None:
        gate = gate._replace(zeros=torch.full_like(up.zeros, _ZERO_POINTS_OF_8))
    if up.zeros is None and gate.zeros is not None:
        up = up._replace(zeros=torch.full_like(gate.zeros, _ZERO_POINTS_OF_8))
    for name in "elements", "scales", "zeros":
        first, second = getattr(gate, name), getattr(up, name)
        if first is not None and first.stride() != second.stride():
            gate = gate._replace(**{name: first.contiguous()})
            up = up._replace(**{name: second.contiguous()})
    return gate, up


def _describe(x: Tensor, *rest: Any) -> Call:
    output = _result(x, *rest)
    call = Call(output)
    if output.numel() > 0:
        read_input(call, x)
        weights = _weights(rest)
        call.product.gating = GATED_APART if len(weights) == 2 else GATED_JOINED
        if len(weights) == 2:
            weights[:] = _with_same_strides(*weights)
        for weight, operand in zip(weights, (call.product.b, call.product.up), strict=False):
            weight.read_into(call, operand)
        read_epilogue(call, None, None, rest[-1])
    return call


@torch.library.custom_op("ckgemm::gated_linear", mutates_args=(), device_types=DEVICE_TYPES)
def _operator(
    x: Tensor,
    gate: Tensor,
    gate_scales: Tensor | None,
    gate_zeros: Tensor | None,
    up: Tensor | None,
    up_scales: Tensor | None,
    up_zeros: Tensor | None,
    block_n: int,
    block_k: int,
    activation: str,
) -> Tensor:
    tensors = (x, gate, gate_scales, gate_zeros, up, up_scales, up_zeros)
    return run(_describe, tensors, block_n, block_k, activation)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:7])
    ctx.block, ctx.activation = inputs[7:9], inputs[9]


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    x, *tensors = ctx.saved_tensors
    weights = [weight.values(x.dtype) for weight in _weights((*tensors, *ctx.block))]
    both = torch.cat(weights) if len(weights) == 2 else weights[0]
    gate_sums, up_sums = matmul(as_rows(x), both.T).tensor_split(2, -1)
    rows = gated_gradients(as_rows(grad), gate_sums, up_sums, ctx.activation)
    grads: list[Tensor | None] = [None] * len(ctx.needs_input_grad)
    if ctx.needs_input_grad[0]:
        grads[0] = gradient_product(rows, both).view(x.shape)
    for position, part in zip((1, 4), rows.tensor_split(len(weights), -1), strict=False):
        if ctx.needs_input_grad[position]:
            grads[position] = gradient_product(part.T, as_rows(x))
    return tuple(grads)


_operator.register_fake(_result)
register_gradients("gated_linear", _save, _backward)
register_autocast("gated_linear", 0, 1, 4)
