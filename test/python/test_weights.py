"""Checkpoints are packed here code by code, from their makers' descriptions."""

import copy
from collections.abc import Sequence
from typing import Any

import ckgemm
import pytest
import torch
from ckgemm import QuantizedWeight
from support import BF16, assert_near, randn, weights
from torch import Tensor, nn

N, K, GROUP = 16, 256, 128
E2M1 = [0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6]
Checkpoint = tuple[dict[str, Tensor], dict[str, Any], Tensor]  # The last is N x K.


def words(codes: Tensor, order: Sequence[int] = range(8)) -> Tensor:
    """Packs each eight codes of a row. Bits 4 i to 4 i + 3 of a word hold the code order[i]."""
    word = sum(codes[:, which::8] << 4 * place for place, which in enumerate(order))
    assert isinstance(word, Tensor)
    return torch.where(word < 2**31, word, word - 2**32).int()


def int4_parts(g_idx: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    groups = int(g_idx.max()) + 1
    codes, zeros = torch.randint(16, (K, N)), torch.randint(16, (groups, N))
    scales = (torch.rand(groups, N) / 64 + 1 / 64).to(BF16)
    return codes, zeros, scales, ((codes - zeros[g_idx]) * scales[g_idx].float()).T


def gptq(saved_as: str, desc_act: bool = False, group_size: int = GROUP) -> Checkpoint:
    features = torch.randperm(K) if desc_act else torch.arange(K)
    g_idx = features // (K if group_size == -1 else group_size)
    codes, zeros, scales, values = int4_parts(g_idx)
    qzeros = words(zeros if saved_as == "gptq_v2" else (zeros - 1) % 16)
    tensors = {"qweight": words(codes.T).T.contiguous(), "qzeros": qzeros, "scales": scales}
    config = {"quant_method": "gptq", "bits": 4, "group_size": group_size, "desc_act": desc_act}
    return {**tensors, "g_idx": g_idx.int()}, {**config, "checkpoint_format": saved_as}, values


def awq() -> Checkpoint:
    codes, zeros, scales, values = int4_parts(torch.arange(K) // GROUP)
    order = [0, 2, 4, 6, 1, 3, 5, 7]
    tensors = {"qweight": words(codes, order), "qzeros": words(zeros, order), "scales": scales}
    config = {"quant_method": "awq", "bits": 4, "group_size": GROUP, "version": "GEMM"}
    return tensors, config, values


def block_fp8() -> Checkpoint:
    weight, scales = torch.randn(N, K).to(torch.float8_e4m3fn), torch.tensor([[0.3, 0.007]])
    config = {"quant_method": "fp8", "weight_block_size": [128, 128]}
    values = weight.float() * scales[0, torch.arange(K) // 128]
    return {"weight": weight, "weight_scale_inv": scales}, config, values


def mxfp4(method: str) -> Checkpoint:
    codes, scales = torch.randint(16, (N, K)), torch.randint(120, 130, (N, K // 32)).byte()
    values = torch.tensor(E2M1)[codes] * 2.0 ** (scales[:, torch.arange(K) // 32] - 127.0)
    packed = (codes[:, 0::2] + 16 * codes[:, 1::2]).byte()
    tensors = {"weight": packed, "weight_scale": scales}
    if method == "mxfp4":
        tensors = {"weight_blocks": packed.view(N, K // 32, 16), "weight_scales": scales}
    return tensors, {"quant_method": method}, values


def model_and_state(tensors: dict[str, Tensor]) -> tuple[nn.Sequential, dict[str, Tensor]]:
    model = nn.Sequential(nn.Linear(K, N), nn.Linear(N, 4, bias=False)).to(BF16)
    state = {f"0.{name}": tensor for name, tensor in tensors.items()}
    return model, {**state, "0.bias": torch.randn(N).to(BF16), "1.weight": torch.ones(4, N)}


@pytest.mark.parametrize(
    ("make", "arguments"),
    [
        (gptq, ["gptq"]),
        (gptq, ["gptq_v2"]),
        (gptq, ["gptq", True]),
        (gptq, ["gptq", False, -1]),
        (awq, []),
        (block_fp8, []),
        (mxfp4, ["mxfp4"]),
        (mxfp4, ["quark"]),
    ],
)
def test_checkpoints_load_as_they_are_saved(make: Any, arguments: list[object]) -> None:
    tensors, config, values = make(*arguments)
    model, state = model_and_state(tensors)
    report = ckgemm.load_quantized(model, state, config)
    assert (report.swapped, list(report.left_alone)) == (["0"], ["1"])
    loaded = model.get_submodule("0.weight")
    assert isinstance(loaded, QuantizedWeight)
    assert torch.equal(loaded.dequantize(), values)
    ckgemm.restore(model)
    expected = {"0.weight": values.to(BF16), "0.bias": state["0.bias"]}
    expected["1.weight"] = torch.ones(4, N, dtype=BF16)
    torch.testing.assert_close(dict(model.state_dict()), expected, rtol=0, atol=0)


def test_a_desc_act_checkpoint_runs(device: torch.device) -> None:
    tensors, config, values = gptq("gptq", desc_act=True)
    model, state = model_and_state(tensors)
    ckgemm.load_quantized(model.to(device), state, config)
    x = randn(device, 3, K)
    assert_near(model[0](x).cpu(), x.cpu().float() @ values.T + state["0.bias"], 2)


def test_a_quantised_head_does_not_overwrite_the_embedding_tied_to_it() -> None:
    tensors, config, _ = gptq("gptq")
    model = nn.Sequential(nn.Embedding(N, K), nn.Linear(K, N, bias=False)).to(BF16)
    model[1].weight = model[0].weight
    state = {f"1.{name}": tensor for name, tensor in tensors.items()}
    state["0.weight"] = torch.ones(N, K, dtype=BF16)
    assert ckgemm.load_quantized(model, state, config).swapped == ["1"]
    assert torch.equal(model.get_parameter("0.weight"), state["0.weight"])


def test_a_layer_with_transposed_weights_is_refused() -> None:
    library: Any = pytest.importorskip("transformers")
    tensors, config, _ = block_fp8()
    model, state = model_and_state(tensors)
    model[0] = library.Conv1D(N, K).to(BF16)
    with pytest.raises(TypeError, match="0 is a Conv1D"):
        ckgemm.load_quantized(model, state, config)


def test_an_old_checkpoint_may_hold_buffers_that_models_now_compute() -> None:
    tensors, config, _ = gptq("gptq")
    model, state = model_and_state({**tensors, "rotary_emb.inv_freq": torch.ones(4)})
    model.register_buffer("inv_freq", torch.ones(4), persistent=False)
    assert ckgemm.load_quantized(model, state, config).swapped == ["0"]


@pytest.mark.parametrize(
    ("settings", "changes", "message"),
    [
        ({"bits": 8}, {}, "bits is 8"),
        ({"quant_method": "bitsandbytes"}, {}, "quant_method is 'bitsandbytes'"),
        ({"checkpoint_format": "marlin"}, {}, "checkpoint_format is 'marlin'"),
        ({"group_size": 64}, {}, "g_idx does not give each group 64"),
        ({"desc_act": True}, {"0.g_idx": None}, "lacks 0.g_idx"),
        ({}, {"0.scales": torch.ones(2, 8)}, r"in 0\.\*, scales has the shape \[2, 8\]"),
        ({}, {"0.scales": None}, "scales for no linear layer"),
        ({}, {"1.weight": None}, "lacks 1.weight"),
        ({}, {"1.weight": torch.ones(4, N).to(torch.float8_e4m3fn)}, "no scales for it"),
        ({}, {"2.weight": torch.ones(1)}, "has 2.weight, for which"),
    ],
)
def test_a_checkpoint_that_does_not_fit_changes_nothing(
    settings: dict[str, Any], changes: dict[str, Tensor | None], message: str
) -> None:
    tensors, config, _ = gptq("gptq")
    model, state = model_and_state(tensors)
    changed = {name: t for name, t in {**state, **changes}.items() if t is not None}
    before = copy.deepcopy(model.state_dict())
    with pytest.raises(ValueError, match=message):
        ckgemm.load_quantized(model, changed, {**config, **settings})
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "error"),
    [("int4", 0.11), ("int8", 0.01), ("fp8", 0.03), ("block_fp8", 0.03), ("mxfp4", 0.125)],
)
def test_quantising_errs_no_more_than_its_bits_must(
    name: Any, error: float, device: torch.device
) -> None:
    weight = weights(device, 2, 131, 300)
    weight[0, 0], weight[1, :128, 128:256] = 0, weight[1, :128, 128:256] * 4
    values = QuantizedWeight.quantize(weight, name).dequantize()
    assert (values - weight).norm() < error * weight.float().norm()
    assert not values[0, 0].any()


def test_mxfp4_rounds_ties_to_even_and_saturates() -> None:
    given = torch.tensor([[0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5, 7.5, -0.3, -2.6]]) / 8
    expected = torch.tensor([[0, 1, 1, 2, 2, 4, 4, 6, -0.5, -3]]) / 8
    assert torch.equal(QuantizedWeight.quantize(given, "mxfp4").dequantize(), expected)


@pytest.mark.parametrize("name", ["int4", "int8", "fp8", "block_fp8", "mxfp4"])
def test_quantising_ignores_the_default_type(name: Any) -> None:
    weight = torch.randn(N, K) * 1e-5
    expected = QuantizedWeight.quantize(weight, name).dequantize()
    torch.set_default_dtype(torch.float16)
    try:
        assert torch.equal(QuantizedWeight.quantize(weight, name).dequantize(), expected)
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_change_of_type_leaves_quantised_weights_alone() -> None:
    weight = QuantizedWeight.quantize(torch.randn(N, K), "block_fp8")
    values = weight.dequantize()
    assert torch.equal(weight.to(BF16).dequantize(), values)
    assert weight.elements.dtype == torch.float8_e4m3fn
    assert weight.to("meta", BF16).scales.is_meta
