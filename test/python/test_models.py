import copy
import pickle
from typing import Any

import ckgemm
import pytest
import torch
from support import BF16, assert_near, randn
from torch import Tensor, nn

F64 = torch.float64


def test_a_swapped_model_trains_as_before(device: torch.device) -> None:
    theirs = nn.Sequential(nn.Linear(6, 6), nn.Tanh(), nn.Linear(6, 6, bias=False)).to(device, F64)
    theirs[2].weight = theirs[0].weight
    ours = copy.deepcopy(theirs)
    optimizers = [torch.optim.SGD(model.parameters(), lr=0.1) for model in (theirs, ours)]
    hooked: list[object] = []
    ours[0].register_forward_hook(lambda *arguments: hooked.append(arguments))
    assert ckgemm.swap(ours).swapped == ["0", "2"]

    x = randn(device, 4, 6, dtype=F64)
    with ckgemm.record() as recording:
        for model, optimizer in zip((theirs, ours), optimizers, strict=True):
            model(x).square().sum().backward()
            optimizer.step()
    assert (recording.calls.total(), len(hooked)) == (5, 1)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())

    ckgemm.restore(ours)
    with ckgemm.record() as recording:
        torch.testing.assert_close(ours(x), theirs(x))
    assert not recording.calls


def test_a_quantised_swap_is_undone_exactly(device: torch.device) -> None:
    model = nn.Sequential(nn.Linear(256, 16)).to(device, BF16)
    before, parameters = copy.deepcopy(model.state_dict()), list(model.parameters())
    values = ckgemm.QuantizedWeight.quantize(before["0.weight"], "int4").dequantize()
    assert ckgemm.swap(model, quantize="int4").swapped == ["0"]
    assert parameters[0].is_cpu
    assert [name for name, _ in model.named_parameters()] == ["0.bias"]
    x = randn(device, 3, 256)
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    for each in model, compiled, pickle.loads(pickle.dumps(model)):
        assert_near(each(x), x.float() @ values.T + before["0.bias"], 2)

    ckgemm.restore(model)
    assert type(model[0]) is nn.Linear
    assert list(map(id, model.parameters())) == list(map(id, parameters))
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


class Doubling(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return 2 * super().forward(input)


def test_layers_that_cannot_be_served_are_left_alone_and_listed() -> None:
    model = nn.ModuleDict({name: nn.Linear(64, 8) for name in ("fine", "patched", "tied", "nan")})
    model.update({"own": Doubling(64, 8), "odd": nn.Linear(63, 8), "table": nn.Embedding(8, 64)})
    model["encoder"] = nn.TransformerEncoderLayer(64, 2, 64)
    model.to(BF16)["wide"] = nn.Linear(64, 8)
    model["patched"].forward = model["own"].forward
    model["tied"].weight = model["table"].weight
    nn.init.constant_(model.get_parameter("nan.weight"), torch.nan)
    classes = {name: type(module) for name, module in model.named_modules()}

    report = ckgemm.swap(model, quantize="int4")
    reasons = {
        "patched": "forward has been replaced",
        "tied": "tied",
        "nan": "finite",
        "own": "Doubling",
        "odd": "63 columns",
        "encoder.self_attn.out_proj": "MultiheadAttention.forward reads its weight",
        "encoder.linear1": "TransformerEncoderLayer.forward reads its weight",
        "encoder.linear2": "TransformerEncoderLayer.forward reads its weight",
        "wide": "torch.float32",
    }
    assert report.swapped == ["fine"]
    assert report.left_alone.keys() == reasons.keys()
    for name, reason in reasons.items():
        assert reason in report.left_alone[name]
        assert f"{name}: {report.left_alone[name]}" in str(report)
        assert type(model.get_submodule(name)) is classes[name]


def test_bert_gives_pytorchs_own_outputs(device: torch.device) -> None:
    name = "google-bert/bert-base-uncased"
    transformers: Any = pytest.importorskip("transformers")
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModel.from_pretrained(name).to(device)
    except OSError as error:
        pytest.skip(f"{name} cannot be had: {error}")
    inputs = tokenizer("The capital of France is Paris.", return_tensors="pt").to(device)
    with torch.inference_mode():
        expected = model(**inputs)
        report = ckgemm.swap(model)
        with ckgemm.record() as recording:
            actual = model(**inputs)
    assert not report.left_alone
    assert recording.calls.total() == 12 * 6 + 1
    torch.testing.assert_close(actual.to_tuple(), expected.to_tuple(), rtol=0, atol=5e-5)
