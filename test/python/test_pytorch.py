"""The operators among the rest of PyTorch."""

import os
import subprocess
import sys
from typing import Any

import ckgemm
import pytest
import torch
import torch.nn.functional as F
from support import BF16, assert_near, randn, weights
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

F32, F64 = torch.float32, torch.float64
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def arguments_of(name: str, device: torch.device) -> tuple[object, ...]:
    def trained(*shape: int, dtype: torch.dtype = BF16) -> Tensor:
        return (randn(device, *shape, dtype=dtype) / 4).requires_grad_()

    if name == "matmul":
        return trained(2, 1, 3, 4, dtype=F64), trained(2, 4, 5, dtype=F64), None
    if name == "linear":
        shapes = (2, 3, 4), (5, 4), (5,), (2, 3, 5)
        return *(trained(*shape, dtype=F64) for shape in shapes), "silu"
    x = trained(3, 64)
    if name == "quantized_linear":
        w = ckgemm.QuantizedWeight.quantize(weights(device, 16, 64), "int4")
        return x, w.elements, w.scales, w.zeros, trained(16), None, *w.block, None, False
    if name == "gated_linear":
        return x, trained(16, 64), None, None, trained(16, 64), None, None, 0, 0, "silu"
    router = torch.tensor([[0, 1], [1, 0], [1, -1]], device=device), trained(3, 2)
    both = trained(2, 64, 64), None, None, trained(2, 64, 32), None, None
    return x, *router, *both, 0, 0, 0, 0, "gelu_tanh"


@pytest.mark.parametrize(
    "name", ["matmul", "linear", "quantized_linear", "gated_linear", "experts"]
)
def test_opcheck(name: str, device: torch.device) -> None:
    torch.library.opcheck(getattr(torch.ops.ckgemm, name).default, arguments_of(name, device))


def test_compiles_into_one_graph_for_any_number_of_tokens(device: torch.device) -> None:
    gate, square, bias = weights(device, 128, 64), weights(device, 64, 64), randn(device, 64)
    quantised = ckgemm.QuantizedWeight.quantize(square, "int4")
    gate_up, down = weights(device, 2, 64, 64), weights(device, 2, 64, 32)

    def model(x: Tensor, ids: Tensor, factors: Tensor) -> Tensor:
        x = ckgemm.gated_linear(ckgemm.linear(x, square), gate)
        x = ckgemm.quantized_linear(ckgemm.matmul(x, square.T), quantised, bias)
        return ckgemm.experts(x, gate_up, down, ids, factors, activation="gelu_tanh")

    compiled = torch.compile(model, fullgraph=True, dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for tokens in 3, 7:
            ids = torch.randint(2, (tokens, 2), device=device)
            inputs = randn(device, tokens, 64), ids, randn(device, tokens, 2)
            assert torch.equal(compiled(*inputs), model(*inputs))


def test_autocast_casts_as_for_torchs_own_linear(device: torch.device) -> None:
    shapes = (5, 64), (24, 64), (24,), (5, 24)
    x, weight, bias, residual = (randn(device, *shape, dtype=F32) for shape in shapes)

    def layer() -> Tensor:
        return ckgemm.linear(x, weight, bias, activation="gelu", residual=residual)

    expected = F.gelu(F.linear(*(t.to(BF16).double() for t in (x, weight, bias)))) + residual
    ckgemm.linear(x, weight, bias)  # This call is now prepared, and must not be repeated as it is.
    with torch.autocast(device.type, BF16):
        for ours in layer, torch.compile(layer, fullgraph=True, backend="aot_eager"):
            torch.testing.assert_close(ours(), expected.float(), rtol=0, atol=1e-4)
        assert ckgemm.linear(x[:0], weight, bias).dtype == BF16
        assert ckgemm.matmul(x.double(), weight.double().T).dtype == F64
        assert ckgemm.gated_linear(x, weight).dtype == BF16
        quantised = ckgemm.QuantizedWeight.quantize(weight.to(BF16), "int4")
        assert ckgemm.quantized_linear(x, quantised, bias).dtype == BF16
        product = ckgemm.matmul(x, weight.requires_grad_().T)
    assert product.dtype == BF16
    (grad,) = torch.autograd.grad(product, weight, residual.to(BF16))
    assert grad.dtype == F32
    assert_near(grad, residual.T @ x, 3)


def test_a_prepared_call_still_reaches_modes_and_autograd(device: torch.device) -> None:
    seen = []

    class Watcher(TorchDispatchMode):  # type: ignore[no-untyped-call]
        def __torch_dispatch__(
            self, func: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            seen.append(str(func))
            return func(*args, **(kwargs or {}))

    class Subclass(Tensor):
        pass

    x, weight = randn(device, 3, 8, dtype=F64), randn(device, 5, 8, dtype=F64)
    expected = ckgemm.linear(x, weight)
    with Watcher():  # type: ignore[no-untyped-call]
        ckgemm.linear(x, weight)
    assert seen == ["ckgemm.linear.default"]
    assert type(ckgemm.linear(x.as_subclass(Subclass), weight)) is Subclass
    batched = torch.vmap(ckgemm.linear, (0, None))(x.expand(2, 3, 8), weight)
    torch.testing.assert_close(batched, expected.expand(2, 3, 5))
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(lambda x: ckgemm.linear(x, weight), (x,), (x,))
    assert ckgemm.linear(x.to("meta"), weight.to("meta")).shape == (3, 5)
    assert ckgemm.linear(x, weight.requires_grad_()).requires_grad


def test_tf32_follows_pytorchs_setting(device: torch.device) -> None:
    x, weight, bias = (randn(device, *shape, dtype=F32) for shape in [(64, 256), (64, 256), (64,)])
    types = []
    for precision in "highest", "high", "highest":
        torch.set_float32_matmul_precision(precision)
        with ckgemm.record() as recording:
            ckgemm.linear(x, weight, bias)
        types += [row.a_type for row in recording.calls]
    assert types == ["f32", "tf32", "f32"]


def test_fp16_gradients_keep_their_subnormals_on_gfx90a() -> None:
    program = """
import ckgemm, torch
x = torch.full((2, 16), 2.0**-20, dtype=torch.float16, requires_grad=True)
y = ckgemm.linear(x, torch.ones(16, 16, dtype=torch.float16))
assert not y.any(), "this chip does not flush subnormals"
y.backward(x.detach())
assert (x.grad == 2.0**-16).all(), x.grad
"""
    environment = {**os.environ, "CK_EMU_TARGET": "gfx90a"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)


def layer_with_a_long_k(device: torch.device) -> tuple[Tensor, Tensor]:
    """It has too few tiles for a GPU, so it may split K in a workspace."""
    return randn(device, 8, 16384), weights(device, 64, 16384)


@needs_gpu
def test_runs_on_the_current_stream(device: torch.device) -> None:
    x, weight = layer_with_a_long_k(device)
    expected, late = ckgemm.linear(x, weight), torch.zeros_like(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):  # type: ignore[no-untyped-call]
        torch.cuda._sleep(100_000_000)  # type: ignore[no-untyped-call]
        actual = ckgemm.linear(late.copy_(x), weight)
    torch.cuda.synchronize()
    assert torch.equal(actual, expected)


@needs_gpu
def test_a_graph_replays_with_new_inputs_and_routes(device: torch.device) -> None:
    x, weight = layer_with_a_long_k(device)
    gate_up, down = weights(device, 4, 64, 64), weights(device, 4, 64, 32)
    ids, factors = torch.randint(4, (8, 2), device=device), randn(device, 8, 2)

    def model() -> Tensor:
        tokens = ckgemm.linear(x, weight)
        return ckgemm.experts(tokens, gate_up, down, ids, factors, activation="gelu_tanh")

    model()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = model()
    x.normal_()
    ids.random_(4)
    graph.replay()
    assert torch.equal(output, model())


@needs_gpu
def test_a_capture_may_use_the_vendors_blas_after_a_swap() -> None:
    program = """
import ckgemm, torch
torch.set_grad_enabled(False)
layer = torch.nn.Linear(64, 64, device="cuda", dtype=torch.float16)
x = torch.randn_like(layer.weight)
ckgemm.swap(layer)
layer(x)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    output = layer(x) @ x
graph.replay()
torch.testing.assert_close(output, layer(x) @ x)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="there are not two GPUs")
def test_runs_on_the_tensors_device() -> None:
    x, weight = layer_with_a_long_k(torch.device("cuda", 1))
    assert_near(ckgemm.linear(x, weight), x.double() @ weight.double().T)
    assert torch.cuda.current_device() == 0
