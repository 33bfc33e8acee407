from typing import Any

import ckgemm
import pytest
import torch
import torch.nn.functional as F
from support import ACTIVATIONS, BF16, assert_near, assert_same_function, randn, weights
from torch import Tensor
from torch.autograd import gradcheck, gradgradcheck

F64 = torch.float64


def test_linear_fuses_a_bias_an_activation_and_a_residual(device: torch.device) -> None:
    for _ in range(2):  # The second call repeats the first, with other pointers.
        x, weight, bias = randn(device, 2, 5, 64), weights(device, 24, 64), randn(device, 24)
        residual = randn(device, 2, 5, 24, dtype=torch.float32)
        with ckgemm.record() as recording:
            actual = ckgemm.linear(x, weight, bias, activation="gelu", residual=residual)
        exact = F.gelu(F.linear(x.double(), weight.double(), bias.double())) + residual
        # This is closer than GELU's tanh form comes.
        torch.testing.assert_close(actual, exact.float(), rtol=0, atol=2e-5)
        assert len(recording.kernels) == 1


@pytest.mark.parametrize("shape", [(6,), (3, 6), (2, 0, 6), (3, 0), (2, 3, 4, 6)])
def test_linear_takes_any_leading_dimensions(shape: tuple[int, ...], device: torch.device) -> None:
    def reversed_in_memory(*sizes: int) -> Tensor:
        return randn(device, *sizes[::-1], dtype=F64).permute(*reversed(range(len(sizes))))

    x, weight = randn(device, *shape, dtype=F64), randn(device, 5, shape[-1], dtype=F64)
    bias, residual = randn(device, 10, dtype=F64)[::2], reversed_in_memory(*shape[:-1], 5)
    torch.testing.assert_close(ckgemm.linear(x, weight, bias), F.linear(x, weight, bias))
    x = reversed_in_memory(*shape)
    actual = ckgemm.linear(x, weight, residual=residual)
    torch.testing.assert_close(actual, F.linear(x, weight) + residual)


@pytest.mark.parametrize("activation", [name for name in ACTIVATIONS if name])
def test_linear_gradients(activation: Any, device: torch.device) -> None:
    shapes = (2, 3, 4), (5, 4), (5,), (2, 3, 5)
    inputs = [randn(device, *shape, dtype=F64).requires_grad_() for shape in shapes]

    def function(x: Tensor, weight: Tensor, bias: Tensor, residual: Tensor) -> Tensor:
        return ckgemm.linear(x, weight, bias, activation=activation, residual=residual)

    def operator(*tensors: Tensor) -> Any:
        return torch.ops.ckgemm.linear(*tensors, activation)

    expected = ACTIVATIONS[activation](F.linear(*inputs[:3])) + inputs[3]
    for ours in function, operator:
        torch.testing.assert_close(ours(*inputs), expected)
        assert gradcheck(ours, inputs, fast_mode=True)
        assert gradgradcheck(ours, inputs, fast_mode=True)


def gated(x: Tensor, gate: Tensor, up: Tensor, activation: str = "silu") -> Tensor:
    return ACTIVATIONS[activation](x @ gate.T) * (x @ up.T)


def test_gated_linear(device: torch.device) -> None:
    x, both = randn(device, 2, 5, 64), weights(device, 48, 64)
    assert_same_function(ckgemm.gated_linear, lambda x, w: gated(x, *w.chunk(2)), [x, both])
    with_other_strides = weights(device, 24, 80)[:, :64]
    for up in both[24:], with_other_strides:
        assert_same_function(ckgemm.gated_linear, gated, [x, both[:24], up])


def routed(x: Tensor, gate_up: Tensor, down: Tensor, ids: Tensor, factors: Tensor) -> Tensor:
    """Every expert takes every token."""
    total = torch.zeros_like(x)
    for expert, (both, last) in enumerate(zip(gate_up, down, strict=True)):
        gate, up = both.chunk(2)
        share = (factors * (ids == expert)).sum(-1, keepdim=True)
        total = total + share * (gated(x, gate, up, "gelu_tanh") @ last.T)
    return total


def test_experts(device: torch.device) -> None:
    x, gate_up, down = (
        randn(device, 2, 3, 64),
        weights(device, 4, 64, 64),
        weights(device, 4, 64, 32),
    )
    # Expert 2 is empty, one token chooses an expert twice, and -1 and 4 choose none.
    ids = torch.tensor([[[0, 1], [3, 3], [1, -1]], [[4, -1], [3, 0], [1, 0]]], device=device)
    assert_same_function(
        lambda x, a, b, factors: ckgemm.experts(x, a, b, ids, factors, activation="gelu_tanh"),
        lambda x, a, b, factors: routed(x, a, b, ids, factors),
        [x, gate_up, down, randn(device, 2, 3, 2)],
    )
    none = ckgemm.experts(x[:0], gate_up, down, ids[:0], randn(device, 0, 3, 2))
    assert none.shape == (0, 3, 64)


def test_experts_with_quantised_weights(device: torch.device) -> None:
    x, gate_up, factors = randn(device, 5, 64), weights(device, 3, 320, 64), randn(device, 5, 2)
    down = ckgemm.QuantizedWeight.quantize(weights(device, 3, 64, 160), "int4")
    ids = torch.randint(3, (5, 2), dtype=torch.int32, device=device)
    assert_same_function(
        lambda x: ckgemm.experts(x, gate_up, down, ids, factors, activation="gelu_tanh"),
        lambda x: routed(x, gate_up.double(), down.dequantize(F64), ids, factors),
        [x],
    )


def test_gated_linear_with_quantised_weights(device: torch.device) -> None:
    x = randn(device, 5, 256)
    gate, up = (ckgemm.QuantizedWeight.quantize(weights(device, 24, 256), "int4") for _ in range(2))
    up.zeros = None  # One of a checkpoint's two matrices may have only zero points of 8.
    values = gate.dequantize(F64), up.dequantize(F64)
    assert_same_function(
        lambda x: ckgemm.gated_linear(x, gate, up), lambda x: gated(x, *values), [x]
    )


@pytest.mark.parametrize("activation", [None, "relu"])
def test_quantized_linear(activation: Any, device: torch.device) -> None:
    # K is no whole number of groups, and the zero points end in half a byte.
    weight = ckgemm.QuantizedWeight.quantize(weights(device, 131, 160), "int4")
    assert_same_function(
        lambda x, bias: ckgemm.quantized_linear(x, weight, bias, activation=activation),
        lambda x, bias: ACTIVATIONS[activation](F.linear(x, weight.dequantize(F64), bias)),
        [randn(device, 2, 3, 160), randn(device, 131)],
    )


@pytest.mark.parametrize(("name", "activation"), [("int8", "silu"), ("mxfp4", "sigmoid")])
def test_other_formats_and_activations(name: Any, activation: Any, device: torch.device) -> None:
    for _ in range(2):
        x = randn(device, 3, 160)
        weight = ckgemm.QuantizedWeight.quantize(weights(device, 131, 160), name)
        exact = ACTIVATIONS[activation](x.double() @ weight.dequantize(F64).T)
        assert_near(ckgemm.quantized_linear(x, weight, activation=activation), exact, 2)


def test_quantized_linear_can_round_its_input_to_fp8(device: torch.device) -> None:
    weight = ckgemm.QuantizedWeight.quantize(weights(device, 136, 256), "block_fp8")
    for _ in range(2):
        x, residual = randn(device, 2, 3, 256), randn(device, 2, 3, 136)
        blocks = x.float().view(2, 3, 2, 128)
        scales = blocks.abs().amax(-1, keepdim=True) / 448
        rounded = ((blocks / scales).to(torch.float8_e4m3fn).double() * scales).flatten(-2)
        actual = ckgemm.quantized_linear(x, weight, residual=residual, quantize_input=True)
        assert actual.dtype == BF16
        assert_near(actual, rounded @ weight.dequantize(F64).T + residual, 2)
