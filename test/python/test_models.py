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


def quantised(format: Any) -> nn.Sequential:
    model = nn.Sequential(nn.Linear(256, 16)).to(BF16)
    ckgemm.swap(model, quantize=format)
    return model


@pytest.mark.parametrize("format", ["int4", "fp8"])
def test_restore_follows_a_loaded_state(format: str) -> None:
    source, target = quantised(format), quantised(format)
    state = source.state_dict()
    assert all(tensor.is_contiguous() for tensor in state.values())  # safetensors needs that.
    weight = source.get_submodule("0.weight")
    assert isinstance(weight, ckgemm.QuantizedWeight)
    values = weight.dequantize(BF16)
    for model in source, target:
        model.load_state_dict(state)
        ckgemm.restore(model)
    assert torch.equal(target.get_parameter("0.weight"), values)
    assert not torch.equal(source.get_parameter("0.weight"), values)  # It has its original back.


def test_a_quantised_model_refuses_another_format() -> None:
    model = quantised("int8")
    assert "quantised already" in ckgemm.swap(model, quantize="fp8").left_alone["0"]
    with pytest.raises(RuntimeError, match=r"0\.weight\.elements is torch\.float8_e4m3fn"):
        model.load_state_dict(quantised("fp8").state_dict())
    assert model[0].original  # A load that fails must not cost the original weights.
    ckgemm.restore(model.to("meta"))
    assert model.get_parameter("0.weight").is_meta


SIZES = {"vocab_size": 8, "hidden_size": 64, "num_attention_heads": 8, "num_hidden_layers": 1}


def test_gpt2_gives_the_same_outputs_and_gradients(device: torch.device) -> None:
    library: Any = pytest.importorskip("transformers")
    theirs = library.GPT2Model(library.GPT2Config(**SIZES)).to(device, F64).eval()
    for parameter in theirs.parameters():
        nn.init.normal_(parameter, std=0.2)  # The biases start as zeros.
    ours = copy.deepcopy(theirs)
    report = ckgemm.swap(ours)
    assert (len(report.swapped), report.left_alone, report.fused) == (4, {}, ["h.0.mlp"])
    ours = pickle.loads(pickle.dumps(ours))
    assert isinstance(ours.h[0].mlp.c_fc, library.Conv1D)

    def results(model):
        output = model(torch.arange(5, device=device)[None]).last_hidden_state
        return output, torch.autograd.grad(output.square().sum(), list(model.parameters()))

    with ckgemm.record() as recording:
        torch.testing.assert_close(results(ours), results(theirs))
    assert recording.calls.total() == 4 * 3
    ckgemm.restore(ours)
    assert list(map(type, ours.modules())) == list(map(type, theirs.modules()))


@pytest.mark.parametrize("format", ["int4", "int8", "fp8", "block_fp8", "mxfp4"])
def test_gpt2s_layer_is_quantised_as_its_transpose_is(format: Any) -> None:
    library: Any = pytest.importorskip("transformers")
    plain, layer = nn.Linear(256, 16).to(BF16), library.Conv1D(16, 256).to(BF16)
    layer.load_state_dict({"weight": plain.weight.T, "bias": plain.bias})
    other = library.Conv1D(16, 256).to(BF16)
    for each in plain, layer, other:
        ckgemm.swap(each, quantize=format)
    for name, tensor in plain.state_dict().items():
        assert torch.equal(layer.state_dict()[name].float(), tensor.float())
        assert layer.state_dict()[name].stride() == tensor.stride()

    other.load_state_dict(layer.state_dict())
    numbers = other.weight.dequantize(BF16)
    ckgemm.restore(other)
    assert type(other) is library.Conv1D
    assert torch.equal(other.weight, numbers.T)


def test_t5_keeps_the_layers_whose_weights_it_reads() -> None:
    library: Any = pytest.importorskip("transformers")
    # It calls its last layers, but first looks at the type of their weights.
    t5 = library.T5EncoderModel(library.T5Config(**SIZES, d_ff=64)).to(BF16)
    assert not ckgemm.swap(t5).left_alone
    (name,) = ckgemm.swap(t5, quantize="int4").left_alone
    assert name.endswith(".wo")


class Wrapping(nn.TransformerEncoderLayer):
    def forward(self, *arguments: Any, **options: Any) -> Tensor:
        return super().forward(*arguments, **options)


class Doubling(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return 2 * super().forward(input)


class Experts(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(2, 8, 64))


def test_layers_that_cannot_be_served_are_left_alone_and_listed() -> None:
    model = nn.ModuleDict({name: nn.Linear(64, 8) for name in ("fine", "patched", "tied", "nan")})
    model.update({"own": Doubling(64, 8), "odd": nn.Linear(63, 8), "table": nn.Embedding(8, 64)})
    model.update({"encoder": Wrapping(64, 2, 64), "experts": Experts()})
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
        "encoder.linear1": "Wrapping.forward reads its weight",
        "encoder.linear2": "Wrapping.forward reads its weight",
        "experts": "Experts",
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
    assert len(report.fused) == 12 * 3
    assert recording.calls.total() == 12 * 6 + 1
    torch.testing.assert_close(actual.to_tuple(), expected.to_tuple(), rtol=0, atol=5e-5)
