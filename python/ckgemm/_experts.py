"""ckgemm.experts: a whole layer of routed experts."""

from typing import Any

import torch
from torch import Tensor

from ._abi import GATED_JOINED, ROW_MAJOR, Routes
from ._activations import ActivationName, activation_named
from ._calls import Call, run
from ._devices import Device
from ._gated import gated_gradients, hidden_features
from ._linear import read_epilogue
from ._matmul import gradient_product, matmul
from ._matrices import HALVES, as_rows, in_either_order, in_order, matrix_of
from ._operators import (
    DEVICE_TYPES,
    check_dispatchable,
    check_dtype,
    check_same_device,
    check_shape,
    register_autocast,
    register_gradients,
)
from ._stored import Stored
from ._weights import QuantizedWeight, stored_of


def experts(
    x: Tensor,
    gate_up: Tensor | QuantizedWeight,
    down: Tensor | QuantizedWeight,
    ids: Tensor,
    weights: Tensor,
    *,
    activation: ActivationName = "silu",
) -> Tensor:
    """Sends each token through its experts' gated layers, and adds their weighted results.

    x is [..., K], gate_up [E, 2 N, K] with the gate's rows first, and down [E, K, N]. ids and
    weights are [..., top_k]. An id outside 0 to E - 1 adds nothing.
    """
    first, second = stored_of("gate_up", gate_up), stored_of("down", down)
    check_dispatchable(x=x, gate_up=first.elements, down=second.elements, ids=ids, weights=weights)
    activation_named(activation)
    tensors = (x, ids, weights, *first.tensors(), *second.tensors())
    output: Tensor = _operator(*tensors, *first.block(), *second.block(), activation)
    return output


def _weights(arguments: tuple[Any, ...]) -> tuple[Stored, Stored]:
    """The two weights among the operator's arguments after the router's."""
    return Stored(*arguments[0:3], *arguments[6:8]), Stored(*arguments[3:6], *arguments[8:10])


def _result(x: Tensor, ids: Tensor, weights: Tensor, *rest: Any) -> Tensor:
    gate_up, down = _weights(rest)
    gate_up.check_beside(x, "gate_up", 3)
    down.check_beside(x, "down", 3)
    check_same_device(x=x, ids=ids, weights=weights)
    check_dtype("ids", ids.dtype, [torch.int32, torch.int64])
    check_dtype("weights", weights.dtype, [*HALVES, torch.float32])
    activation_named(rest[-1])
    count, n, k = len(gate_up.elements), hidden_features("gate_up", gate_up), gate_up.features()[1]
    if (given := [len(down.elements), *down.features()]) != [count, k, n]:
        raise ValueError(f"down has the shape {given}, but must have {[count, k, n]}")
    check_shape("x", x, [*x.shape[:-1], k])
    check_shape("ids", ids, [*x.shape[:-1], ids.shape[-1] if ids.dim() else 1])
    check_shape("weights", weights, ids.shape)
    return x.new_empty(x.shape)


def _describe(a: Tensor, row_indices: Tensor | None, expert_rows: Tensor, *rest: Any) -> Call:
    """Each expert's rows times its weights. The first product gathers its rows, and is gated."""
    *stored, activation = rest
    weight = Stored(*stored)
    n = weight.features()[0]
    call = Call(a.new_empty((len(a), n) if row_indices is None else (len(row_indices), n // 2)))
    call.read(call.product.a, "matrix", a, matrix_of(a))
    if row_indices is not None:
        call.read(call.product, "row_indices", row_indices, row_indices.data_ptr())
        call.product.gating = GATED_JOINED
    call.read(call.product, "expert_rows", expert_rows, expert_rows.data_ptr())
    weight.read_into(call, call.product.b)
    read_epilogue(call, None, None, activation)
    return call


def _route(device: Device, ids: Tensor, count: int) -> tuple[Routes, Tensor, Tensor]:
    """The routes, and as views of their memory each row's token and each expert's count."""
    library = device.library
    routes = Routes(*ids.shape, count)
    routes.memory_bytes = library.ckgemm_routes_bytes(routes)
    memory = ids.new_empty((routes.memory_bytes + 3) // 4, dtype=torch.int32)
    routes.memory = memory.data_ptr()
    device.call(library.ckgemm_route, matrix_of(ids), routes, device.stream())

    def array(address: int, length: int) -> Tensor:
        return memory.narrow(0, (address - memory.data_ptr()) // 4, length)

    row_indices = array(library.ckgemm_routes_row_indices(routes), ids.numel())
    return routes, row_indices, array(library.ckgemm_routes_expert_rows(routes), count)


@torch.library.custom_op("ckgemm::experts", mutates_args=(), device_types=DEVICE_TYPES)
def _operator(
    x: Tensor,
    ids: Tensor,
    weights: Tensor,
    gate_up: Tensor,
    gate_up_scales: Tensor | None,
    gate_up_zeros: Tensor | None,
    down: Tensor,
    down_scales: Tensor | None,
    down_zeros: Tensor | None,
    gate_up_block_n: int,
    gate_up_block_k: int,
    down_block_n: int,
    down_block_k: int,
    activation: str,
) -> Tensor:
    first = Stored(gate_up, gate_up_scales, gate_up_zeros, gate_up_block_n, gate_up_block_k)
    second = Stored(down, down_scales, down_zeros, down_block_n, down_block_k)
    output = _result(
        x,
        ids,
        weights,
        *first.tensors(),
        *second.tensors(),
        *first.block(),
        *second.block(),
        activation,
    )
    if ids.numel() == 0 or gate_up.numel() == 0:
        return output.zero_()
    device = Device(x.device)
    routes, row_indices, counts = _route(device, in_order(as_rows(ids), ROW_MAJOR), len(gate_up))
    tokens = in_order(as_rows(x), ROW_MAJOR)
    hidden = run(
        _describe, (tokens, row_indices, counts, *first.tensors()), *first.block(), activation
    )
    rows = run(_describe, (hidden, None, counts, *second.tensors()), *second.block(), None)
    factors = in_either_order(as_rows(weights), ROW_MAJOR)
    matrices = (matrix_of(rows), matrix_of(factors), routes, matrix_of(as_rows(output)))
    device.call(device.library.ckgemm_combine, *matrices, device.stream())
    return output


@torch.library.custom_op("ckgemm::experts_backward", mutates_args=(), device_types=DEVICE_TYPES)
def _gradients(
    grad: Tensor,
    x: Tensor,
    ids: Tensor,
    weights: Tensor,
    gate_up: Tensor,
    down: Tensor,
    activation: str,
    trains_experts: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The gradients of x, weights, gate_up and down. The last two are empty unless they are wanted.

    It takes one expert at a time, so the host waits for the ids. Being an operator hides that from
    torch.compile.
    """
    grad_x = x.new_zeros(x.shape, dtype=torch.float32)
    grad_weights = weights.new_zeros(weights.shape)
    grad_gate_up, grad_down = (
        w.new_zeros(w.shape if trains_experts else 0) for w in (gate_up, down)
    )
    for expert in range(len(gate_up)):
        tokens, choices = (ids == expert).nonzero(as_tuple=True)
        inputs, grad_rows, factors = x[tokens], grad[tokens], weights[tokens, choices, None].float()
        gate_sums, up_sums = matmul(inputs, gate_up[expert].T).tensor_split(2, -1)
        hidden = activation_named(activation).forward(gate_sums) * up_sums
        unweighted = gradient_product(grad_rows, down[expert])
        grad_weights[tokens, choices] = (unweighted.float() * hidden).sum(-1).to(weights.dtype)
        grad_hidden = (unweighted * factors).to(x.dtype)
        grad_sums = gated_gradients(grad_hidden, gate_sums, up_sums, activation)
        grad_x.index_add_(0, tokens, gradient_product(grad_sums, gate_up[expert]).float())
        if trains_experts:
            grad_gate_up[expert] = gradient_product(grad_sums.T, inputs)
            grad_down[expert] = gradient_product(grad_rows.T, (hidden * factors).to(x.dtype))
    return grad_x.to(x.dtype), grad_weights, grad_gate_up, grad_down


@_gradients.register_fake
def _empty_gradients(*arguments: Any) -> tuple[Tensor, ...]:
    _, x, _, weights, gate_up, down, _, trains_experts = arguments
    of_experts = (w.new_empty(w.shape if trains_experts else 0) for w in (gate_up, down))
    return x.new_empty(x.shape), weights.new_empty(weights.shape), *of_experts


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:9])
    ctx.blocks, ctx.activation = inputs[9:13], inputs[13]


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    x, ids, weights, *tensors = ctx.saved_tensors
    needs = ctx.needs_input_grad
    values = [weight.values(x.dtype) for weight in _weights((*tensors, *ctx.blocks))]
    rows = map(as_rows, (grad, x, ids, weights))
    grad_x, grad_weights, *rest = _gradients(*rows, *values, ctx.activation, needs[3] or needs[6])
    grads = {0: grad_x.view(x.shape), 2: grad_weights.view(weights.shape)}
    grads.update(zip((3, 6), rest, strict=True))
    return tuple(grads.get(place) if needed else None for place, needed in enumerate(needs))


_operator.register_fake(_result)
register_gradients("experts", _save, _backward)
register_autocast("experts", 0, 3, 6)
